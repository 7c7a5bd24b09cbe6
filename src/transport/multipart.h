#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace portico::transport {

/// Views into the body.
struct FormPart {
  std::string_view name;
  std::string_view content;

  auto operator==(const FormPart&) const -> bool = default;
};

auto is_multipart_form(std::string_view content_type) -> bool;

/// The parts of a multipart/form-data body, of which there may be `most_parts`.
auto parse_multipart_form(std::string_view content_type, std::string_view body, std::size_t most_parts)
    -> Result<std::vector<FormPart>>;

}  // namespace portico::transport
