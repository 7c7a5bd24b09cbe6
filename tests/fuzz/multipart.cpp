// The input is a Content-Type, a line feed, and a body.

#include "transport/multipart.h"

#include <string>

#include "base/text.h"
#include "fuzzer.h"
#include "lines.h"

namespace portico::fuzzing {

void try_input(Bytes input) {
  constexpr std::size_t most_parts = 8;
  std::string_view body = as_text(input);
  const std::string content_type{take_until(body, '\n')};  // Apart, so that reading past its end is noticed.
  const auto parts = transport::parse_multipart_form(content_type, body, most_parts);
  if (!parts) {
    PORTICO_CHECK(parts.error().code == Errc::invalid_argument && is_utf8(parts.error().message));
    return;
  }
  PORTICO_CHECK(parts->size() <= most_parts);
  const auto* read = body.begin();
  for (const auto& [name, content] : *parts) {
    PORTICO_CHECK(name.empty() || (read <= name.begin() && name.end() <= content.begin()));
    PORTICO_CHECK(read <= content.begin() && content.end() <= body.end());
    read = content.end();
    PORTICO_CHECK(std::string_view(read, body.end()).starts_with("\r\n--"));
  }
}

}  // namespace portico::fuzzing
