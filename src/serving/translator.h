#pragma once

#include <memory>

#include "serving/declared_view.h"
#include "serving/stage.h"

namespace portico {

/// Turns requests that fit the client's side of a view into the model's, and responses back, copying no elements.
/// If the sides differ in nothing that a request shows, this is `model` itself.
auto make_translator(std::shared_ptr<Stage> model, const DeclaredView& view) -> std::shared_ptr<Stage>;

}  // namespace portico
