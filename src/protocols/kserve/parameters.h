#pragma once

// The parameters that the protocol defines for an inference, its inputs and its outputs.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "protocols/kserve/inference.h"

namespace portico::kserve {

auto parameter_as_count(const Parameter& parameter) -> Result<std::uint64_t>;

/// Those that the protocol does not use up go to the model.
auto apply_request_parameter(Parameter parameter, Inference& inference) -> Result<void>;

/// A response's, as a member of a JSON object with its comma, if there are any.
void append_parameters(std::string& text, std::span<const Parameter> parameters);

/// Gathers the parameters that put a tensor in shared memory, and passes over others.
class WindowParameters {
 public:
  static constexpr std::string_view region_key = "shared_memory_region";

  auto apply(const Parameter& parameter) -> Result<void>;
  auto is_given() const -> bool { return region_ || size_ || offset_; }
  auto find(const Regions& regions) const -> Result<Window>;

 private:
  std::optional<std::string> region_;
  std::optional<std::uint64_t> size_;
  std::optional<std::uint64_t> offset_;
};

/// Gathers the parameters of one requested output.
class OutputParameters {
 public:
  auto apply(const Parameter& parameter) -> Result<void>;
  auto form(const Regions& regions) const -> Result<OutputForm>;

 private:
  std::optional<bool> binary_;
  std::size_t classes_ = 0;
  WindowParameters place_;
};

}  // namespace portico::kserve
