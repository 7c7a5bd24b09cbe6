#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/inlined_vector.h>

namespace portico::transport {

/// A request's header fields or gRPC metadata, usually in one allocation.
class Headers {
 public:
  void add(std::string_view name, std::string_view value);

  /// The first field called `name`, in any case.
  auto find(std::string_view name) const -> std::optional<std::string_view>;

 private:
  struct Sizes {
    std::uint32_t name;
    std::uint32_t value;
  };

  std::string text_;  // Each name, then its value.
  absl::InlinedVector<Sizes, 10> sizes_;
};

}  // namespace portico::transport
