#include "repository/remote.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <format>
#include <system_error>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "base/cache_home.h"

namespace portico::remote {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view hub_prefix = "hf:";
constexpr std::size_t longest_name = 200;

auto variable(const char* name) -> std::string_view {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): Portico sets none.
  return value ? value : "";
}

auto cache_folder() -> fs::path { return cache_home().value_or(".cache/portico"); }

/// One bucket's name means other files at another endpoint.
auto identity_of(std::string_view address) -> std::string {
  std::string identity = normal(address);
  if (!address.starts_with("s3://")) return identity;
  for (const char* name : {"S3_ENDPOINT", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}) {
    if (const auto endpoint = variable(name); !endpoint.empty()) return std::format("{} {}", identity, endpoint);
  }
  return identity;
}

/// FNV-1a, since the libraries' hashes may change between releases.
auto lasting_hash(std::string_view text) -> std::uint64_t {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace

auto is_on_hub(std::string_view source) -> bool { return source.starts_with(hub_prefix); }

auto is_url(std::string_view source) -> bool {
  const std::string_view scheme = source.substr(0, source.find("://"));
  const auto is_allowed = [](char each) {
    return absl::ascii_isalnum(static_cast<unsigned char>(each)) || each == '+';
  };
  return !scheme.empty() && scheme.size() < source.size() && std::ranges::all_of(scheme, is_allowed);
}

auto normal(std::string_view address) -> std::string {
  address = absl::StripAsciiWhitespace(address);
  while (address.ends_with('/') && !address.ends_with("://")) address.remove_suffix(1);
  return absl::ConsumePrefix(&address, "hf://") ? std::format("{}{}", hub_prefix, address) : std::string{address};
}

auto name_of(std::string_view address) -> std::string {
  std::string name = normal(address);
  if (is_on_hub(name)) {
    name.erase(0, name.contains('/') ? name.find('/') + 1 : hub_prefix.size());
    name = name.substr(0, name.find_first_of("@/"));
  } else {
    name.erase(0, name.rfind('/') + 1);
  }
  return name.empty() || name.starts_with('.') || name.size() > longest_name ? "model" : name;
}

auto folder_of(std::string_view address) -> fs::path {
  const std::string name = name_of(address);
  std::error_code ignored;
  return fs::absolute(cache_folder(), ignored) / std::format("{}-{:016x}", name, lasting_hash(identity_of(address))) /
         name;
}

auto with_remote_entries(Source source) -> Source {
  source.remotes = [list = source.list] {
    std::vector<std::string> addresses;
    for (const ModelEntry& entry : list().value_or({})) {
      if (!entry.remote.empty()) addresses.push_back(entry.remote);
    }
    return addresses;
  };
  return source;
}

}  // namespace portico::remote
