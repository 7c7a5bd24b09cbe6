#include "capi/settings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "base/text.h"
#include "capi/error.h"
#include "server/compile_cache.h"

namespace portico::capi {
namespace {

struct TextKey {
  std::string_view name;
  void (*set)(ServerSettings&, const char*);
};

constexpr std::array text_keys{
    TextKey{"engine", [](auto& to, const char* value) { to.overrides.engine = value; }},
    TextKey{"device", [](auto& to, const char* value) { to.overrides.device = value; }},
    TextKey{"image", [](auto& to, const char* value) { to.overrides.image = value; }},
    TextKey{"labels",
            [](auto& to, const char* value) { to.overrides.labels = std::filesystem::current_path() / value; }},
    TextKey{"compile-cache", [](auto& to, const char* value) { to.compile_cache = compile_cache_named(value); }},
};

struct Range {
  double least;
  double most;
  bool is_whole;
};

constexpr Range amounts{1, 1e18, true};
constexpr Range flags{0, 1, true};

struct NumberKey {
  std::string_view name;
  Range range;
  void (*set)(portico_settings&, double);
};

auto as_size(double value) -> std::size_t { return static_cast<std::size_t>(value); }
auto as_duration(double seconds) -> Duration {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>{seconds});
}

constexpr std::array number_keys{
    NumberKey{"threads", {1, 4096, true}, [](auto& to, double n) { to.server.threads = static_cast<unsigned>(n); }},
    NumberKey{"max-queue", amounts, [](auto& to, double n) { to.server.max_queue = as_size(n); }},
    NumberKey{"max-pixels", amounts, [](auto& to, double n) { to.server.max_pixels = as_size(n); }},
    NumberKey{"max-request-size", amounts, [](auto& to, double n) { to.server.limits.max_request_size = as_size(n); }},
    NumberKey{"max-buffered-size", amounts, [](auto& to, double n) { to.server.max_buffered_size = as_size(n); }},
    NumberKey{"poll-interval", {0, 1e9}, [](auto& to, double n) { to.server.rollout.poll_interval = as_duration(n); }},
    NumberKey{"read-timeout", {1e-3, 1e9}, [](auto& to, double n) { to.server.limits.read_timeout = as_duration(n); }},
    NumberKey{"allow-admin", flags, [](auto& to, double n) { to.allows_admin = n != 0; }},
    NumberKey{"allow-reload", flags, [](auto& to, double n) { to.allows_reload = n != 0; }},
    NumberKey{"allow-client-shm", flags, [](auto& to, double n) { to.allows_shared_memory = n != 0; }},
};

auto no_such_key(std::string_view name, std::string_view kind) -> Failure {
  return invalid("there is no {} setting {}; the text settings are {}, and the number settings {}", kind, quote(name),
                 quote_all(text_keys, &TextKey::name), quote_all(number_keys, &NumberKey::name));
}

auto check_range(const NumberKey& key, double value) -> Result<void> {
  const auto [least, most, is_whole] = key.range;
  if (value >= least && value <= most && (!is_whole || value == std::floor(value))) return {};
  return invalid("setting {} is {}, expected a {}number from {} to {}", quote(key.name), value,
                 is_whole ? "whole " : "", least, most);
}

}  // namespace
}  // namespace portico::capi

using namespace portico;
using namespace portico::capi;

auto portico_settings::assemble() const -> ServerSettings {
  ServerSettings whole = server;
  if (allows_admin) whole.permissions.load_models = {};
  if (allows_admin || allows_reload) whole.permissions.reload = {};
  if (allows_shared_memory) whole.permissions.shared_memory = {};
  return whole;
}

auto portico_settings_new(portico_settings** settings) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE_PLACE(settings);
    *settings = new portico_settings;
    return {};
  });
}

auto portico_settings_set_text(portico_settings* settings, const char* name, const char* value) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(settings);
    PORTICO_REQUIRE(name);
    PORTICO_REQUIRE(value);
    const auto* key = std::ranges::find(text_keys, std::string_view{name}, &TextKey::name);
    if (key == text_keys.end()) return no_such_key(name, "text");
    key->set(settings->server, value);
    return {};
  });
}

auto portico_settings_set_number(portico_settings* settings, const char* name, double value) -> portico_error* {
  return guarded([&] -> Outcome<> {
    PORTICO_REQUIRE(settings);
    PORTICO_REQUIRE(name);
    const auto* key = std::ranges::find(number_keys, std::string_view{name}, &NumberKey::name);
    if (key == number_keys.end()) return no_such_key(name, "number");
    PORTICO_TRY(check_range(*key, value));
    key->set(*settings, value);
    return {};
  });
}

void portico_settings_free(portico_settings* settings) { delete settings; }
