#pragma once

// The request that a measurement repeats.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "client/messages.h"

namespace portico::tuning {

enum class Encoding { binary, json };

struct WantedShape {
  std::string input;  ///< Empty for every input that it fits.
  Shape shape;
};

/// Reads `[NAME=]SIZE,SIZE...`.
auto parse_shape(std::string_view text) -> Result<WantedShape>;

struct Workload {
  std::vector<NamedTensor> given;
  std::vector<NamedTensor> made_up;
  std::optional<std::string> written;  ///< A whole request as JSON, in place of tensors.

  auto tensors() const -> std::vector<NamedTensor>;
  auto request(Encoding encoding) const -> client::Body;

  /// The same with other made-up values, a few times over. Empty if none are made up.
  auto redraws() const -> std::vector<Workload>;

  /// One request with the rows of both. `other` is this or a redraw, and is not `written`.
  auto followed_by(const Workload& other) const -> client::Body;

  /// "x: FP32 [1, 4], made up".
  auto describe() const -> std::string;

  /// The refusal of its request, with the remedy if its values may be to blame.
  auto explain(const Error& refusal) const -> Error;
};

/// Makes up the inputs that `shapes` name or, if none is given, all of them. A free first axis gets one row. Other free
/// sizes are never guessed, since they decide what is measured.
auto make_up_inputs(Workload workload, std::span<const client::TensorMetadata> inputs,
                    std::span<const WantedShape> shapes) -> Result<Workload>;

}  // namespace portico::tuning
