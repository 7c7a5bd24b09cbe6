#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace portico::transport {

/// A request's header fields or gRPC metadata, kept in one allocation.
class Headers {
 public:
  /// Neither part may hold a line feed, which both HTTP parsers refuse.
  void add(std::string_view name, std::string_view value);

  /// The first field called `name`, which must be in lower case.
  auto find(std::string_view name) const -> std::optional<std::string_view>;

  auto size_in_bytes() const -> std::size_t { return lines_.size(); }

 private:
  std::string lines_;  // "name\nvalue\n" for each field.
};

}  // namespace portico::transport
