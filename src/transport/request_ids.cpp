#include "transport/request_ids.h"

#include <algorithm>
#include <format>
#include <random>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

namespace portico::transport {
namespace {

auto is_hex(std::string_view text, std::size_t digits) -> bool {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

auto is_id(std::string_view text, std::size_t digits) -> bool {
  return is_hex(text, digits) && text.find_first_not_of('0') != std::string_view::npos;
}

auto seeded_generator() -> std::mt19937_64 {
  std::random_device device;
  std::seed_seq seed{device(), device(), device(), device()};
  return std::mt19937_64{seed};
}

}  // namespace

auto request_id_of(const Headers& headers) -> std::string_view {
  constexpr std::size_t longest = 200;
  const std::string_view id = headers.find(request_id_header).value_or("");
  return id.size() <= longest && std::ranges::all_of(id, absl::ascii_isprint) ? id : std::string_view{};
}

auto make_request_id() -> std::string {
  thread_local std::mt19937_64 generator = seeded_generator();
  return std::format("{:016x}{:016x}", generator(), generator());
}

auto parse_trace_parent(std::string_view header) -> TraceParent {
  const std::vector<std::string_view> parts = absl::StrSplit(header, absl::MaxSplits('-', 4));
  if (parts.size() < 4 || !is_hex(parts[0], 2) || parts[0] == "ff") return {};
  if (parts[0] == "00" && parts.size() > 4) return {};  // Only later versions may add fields.
  if (!is_id(parts[1], 32) || !is_id(parts[2], 16) || !is_hex(parts[3], 2)) return {};
  return {parts[1], parts[2]};
}

}  // namespace portico::transport
