#pragma once

#include <memory>

#include "media/text_encoder.h"
#include "serving/adapter.h"

namespace portico {

/// How a client gives its texts.
enum class TextForm { strings, token_ids };

/// The first stage of a model that takes text. It turns a request's texts into `TokenRow`s on a worker, for which they
/// wait in the given `order`, and tells the client how many tokens they had.
auto make_text_stage(TextForm form, std::shared_ptr<const TextEncoder> encoder, std::shared_ptr<Stage> model,
                     const QueueSpec& order, const ServingResources& resources) -> std::shared_ptr<Stage>;

}  // namespace portico
