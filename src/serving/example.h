#pragma once

// A request to show people, which the model is known to answer.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "serving/model_version.h"

namespace portico {

/// A tensor whose elements are all alike.
struct ExampleInput {
  std::string name;
  DType type = DType::f32;
  Shape shape;
  std::string_view element;  ///< Of `bytes`: a text or a picture's file, which is a literal. Other types hold zeros.

  auto tensor() const -> Tensor;
  auto operator==(const ExampleInput&) const -> bool = default;
};

struct Example {
  std::vector<ExampleInput> inputs;
  bool is_tried = false;  ///< Otherwise it only fits the signature.

  auto element_count() const -> std::size_t;
};

inline constexpr std::string_view example_text = "Hello, world";

/// Tries a few requests on the default signature, uncounted, and calls `done` on any thread with the first that is
/// answered. It fails with `unavailable` if the model is too busy to tell. A model that may run its owner's code must
/// not see requests that nobody sent, so its example is not tried. Never blocks.
void find_example(const ModelHandle& model, std::move_only_function<void(Result<Example>)> done);

}  // namespace portico
