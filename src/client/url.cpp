#include "client/url.h"

#include <algorithm>
#include <format>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "base/text.h"

namespace portico::client {
namespace {

auto is_unreserved(char letter) -> bool {
  return absl::ascii_isalnum(letter) || std::string_view{"-._~"}.contains(letter);
}

auto url_decode(std::string_view text) -> Result<std::string> {
  std::string decoded;
  for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%')) {
    std::string byte;
    if (!absl::HexStringToBytes(text.substr(at + 1, 2), &byte) || byte.empty()) {
      return invalid("a % must be followed by two hexadecimal digits");
    }
    decoded.append(text.substr(0, at)).append(byte);
    text.remove_prefix(at + 3);
  }
  return decoded.append(text);
}

auto read_authority(std::string_view host, ModelUrl& url) -> Result<void> {
  if (host.contains('@')) return fail(Errc::unsupported, "a user name or password is not supported");
  if (const std::size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    const std::string_view port = host.substr(colon + 1);
    url.port = parse_number<std::uint16_t>(port).value_or(0);
    if (url.port == 0) return invalid("the port is {}, expected a number from 1 to 65535", quote(port));
    host = host.substr(0, colon);
  }
  const bool is_ipv6 = host.starts_with('[') && host.ends_with(']');
  url.host = is_ipv6 ? host.substr(1, host.size() - 2) : host;
  const auto is_allowed = [&](char letter) { return is_unreserved(letter) || (is_ipv6 && letter == ':'); };
  if (!url.host.empty() && std::ranges::all_of(url.host, is_allowed)) return {};
  return invalid("the host is {}, expected a name, an IPv4 address, or an IPv6 address in brackets", quote(host));
}

auto read_path(std::string_view path, ModelUrl& url) -> Result<void> {
  if (path.contains('?') || path.contains('#')) return invalid("a query or fragment is not supported");
  std::vector<std::string_view> parts = absl::StrSplit(path, '/', absl::SkipEmpty{});
  if (parts.empty()) return {};
  if (parts.size() % 2 == 0 && parts.back() == "infer") parts.pop_back();
  const bool has_version = parts.size() == 5 && parts[3] == "versions";
  if ((parts.size() != 3 && !has_version) || parts[0] != "v2" || parts[1] != "models") {
    return invalid("the path is {}, expected none or /v2/models/NAME[/versions/N][/infer]", quote(path));
  }
  PORTICO_ASSIGN(url.name, url_decode(parts[2]));
  PORTICO_ASSIGN(url.version, url_decode(has_version ? parts[4] : ""));
  return {};
}

}  // namespace

auto ModelUrl::authority() const -> std::string {
  return host.contains(':') ? std::format("[{}]:{}", host, port) : std::format("{}:{}", host, port);
}

auto ModelUrl::path() const -> std::string {
  return "/v2/models/" + url_encode(name) + (version.empty() ? "" : "/versions/" + url_encode(version));
}

auto is_url(std::string_view text) -> bool {
  const std::size_t end = text.find("://");
  return end != std::string_view::npos && std::ranges::all_of(text.substr(0, end), absl::ascii_isalnum);
}

auto parse_url(std::string_view text) -> Result<ModelUrl> {
  const bool uses_tls = absl::StartsWithIgnoreCase(text, "https://");
  const std::string_view scheme = uses_tls ? "https://" : "http://";
  if (!absl::StartsWithIgnoreCase(text, scheme)) {
    return fail(Errc::unsupported, "{} URLs are not supported; give one that starts with http:// or https://",
                quote(text.substr(0, text.find(':'))));
  }
  text.remove_prefix(scheme.size());
  const std::string_view authority = text.substr(0, text.find_first_of("/?#"));
  ModelUrl url{.port = static_cast<std::uint16_t>(uses_tls ? 443 : 80), .uses_tls = uses_tls};
  const auto read =
      read_authority(authority, url).and_then([&] { return read_path(text.substr(authority.size()), url); });
  if (!read) return Failure{read.error().within("in the URL")};
  return url;
}

auto url_encode(std::string_view text) -> std::string {
  std::string encoded;
  for (const char letter : text) {
    encoded += is_unreserved(letter) ? std::string{letter} : std::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return encoded;
}

}  // namespace portico::client
