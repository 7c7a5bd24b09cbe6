#pragma once

// What a model that takes text is good for.

#include "serving/model_version.h"

namespace portico {

/// Whether it turns a text into a vector.
auto embeds(const ModelVersion& model) -> bool;

/// Whether it gives a pair of texts one score. One with two classes is as likely to judge sentiment as relevance.
auto reranks(const ModelVersion& model) -> bool;

}  // namespace portico
