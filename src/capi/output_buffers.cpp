#include "capi/output_buffers.h"

#include <algorithm>
#include <cstdint>
#include <format>
#include <functional>
#include <span>
#include <string_view>

#include "base/text.h"

namespace portico::capi {
namespace {

auto overlap(Bytes a, Bytes b) -> bool {
  constexpr std::less before;
  return !a.empty() && !b.empty() && before(a.data(), std::to_address(b.end())) &&
         before(b.data(), std::to_address(a.end()));
}

/// An engine would read what it had just written, and give a wrong answer with no complaint.
auto check_apart(const portico_request& request) -> Result<void> {
  const auto clash = [](const auto& buffer, std::string_view what, std::string_view name) {
    return invalid("the buffer of output {} overlaps {} {}; give it memory of its own", quote(buffer.name), what,
                   quote(name));
  };
  for (const auto& buffer : request.buffers) {
    for (const auto& input : request.inputs) {
      if (overlap(buffer.bytes, input.data.view)) return clash(buffer, "input", input.name);
    }
    for (const auto& earlier : std::span{request.buffers.data(), &buffer}) {
      if (overlap(buffer.bytes, earlier.bytes)) return clash(buffer, "that of output", earlier.name);
    }
  }
  return {};
}

auto suits_an_engine(std::string_view name, Bytes buffer, const Signature& signature) -> bool {
  const auto position = index_of(signature.outputs, name);
  const std::size_t width = position ? width_of(signature.outputs[*position].type) : 0;
  return width > 0 && reinterpret_cast<std::uintptr_t>(buffer.data()) % width == 0;
}

auto too_small(const std::string& name, std::size_t needed_size, std::size_t capacity) -> portico_error {
  portico_error error{PORTICO_BUFFER_TOO_SMALL,
                      std::format("output {} needs {} bytes, but its buffer holds {}; give it a larger one, or none",
                                  quote(name), needed_size, capacity)};
  error.output = name;
  error.needed_size = needed_size;
  return error;
}

}  // namespace

auto OutputBuffers::plan(const portico_request& request, const Signature& signature)
    -> Result<std::vector<WantedOutput>> {
  std::vector<WantedOutput> wanted;
  wanted.reserve(request.selected.size());
  for (const std::string& name : request.selected) wanted.push_back({name});
  if (request.buffers.empty()) return wanted;

  PORTICO_TRY(check_apart(request));
  if (wanted.empty()) {
    wanted.reserve(signature.outputs.size());
    for (const TensorSpec& output : signature.outputs) wanted.push_back({output.name});
  }
  buffers_.assign(request.buffers.begin(), request.buffers.end());
  for (const auto& [name, bytes] : request.buffers) {
    auto output = std::ranges::find(wanted, name, &WantedOutput::name);
    if (output == wanted.end()) output = wanted.insert(output, {name});
    if (suits_an_engine(name, bytes, signature)) output->buffer = bytes;
  }
  return wanted;
}

auto OutputBuffers::fill(Response& response) const -> Outcome<> {
  for (const auto& [name, bytes] : buffers_) {
    const auto output = std::ranges::find(response.outputs, name, &NamedTensor::name);
    if (output == response.outputs.end()) continue;
    SharedBytes& data = output->tensor.data;
    if (data.view.data() == bytes.data()) continue;
    if (data.view.size() > bytes.size()) return Refusal{too_small(name, data.view.size(), bytes.size())};
    std::ranges::copy(data.view, bytes.begin());
    data = {bytes.first(data.view.size())};
  }
  return {};
}

}  // namespace portico::capi
