#include "engines/openvino/cache/digest.h"

namespace portico::vino {

auto Digest::add(std::string_view text) -> Digest& {
  const std::size_t size = text.size();
  hash_.update(&size, sizeof size);
  hash_.update(text.data(), size);
  return *this;
}

auto Digest::finish() -> std::string { return to_string(hash_.result()); }

}  // namespace portico::vino
