#include "base/grant.h"

#include "base/text.h"

namespace portico {

constinit const Grant Grant::full{.inference = true, .administration = true, .all_models = true};
constinit const Grant Grant::none{};

auto Grant::check(Need need) const -> Result<void> {
  if (need == Need::nothing) return {};
  const bool administers = need == Need::administration || need == Need::administration_of_all_models;
  if (!(administers ? administration : inference)) {
    return fail(Errc::permission_denied, "this call needs an API key with the scope '{}'",
                administers ? "admin" : "inference");
  }
  if (all_models || need == Need::inference || need == Need::administration) return {};
  return fail(Errc::permission_denied, "this call concerns all models, but the API key is only for {}",
              quote_all(models));
}

auto Grant::check_covers(std::string_view model) const -> Result<void> {
  if (covers(model)) return {};
  return fail(Errc::permission_denied, "the API key is not for model {}; it is for {}", quote(model),
              quote_all(models));
}

}  // namespace portico
