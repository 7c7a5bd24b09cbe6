#include "serving/decoding.h"

namespace portico {

auto check_room(const CatalogView& catalog, std::string_view model, std::string_view version, Arrival arrival)
    -> Result<void> {
  const auto found = catalog.find(model, version);
  if (!found) return {};
  return (*found)->default_stage().check_room().transform_error(
      [&](const Error& full) { return refusal(**found, full, arrival); });
}

auto queue_for_decoding(const ServingApi& api, const Caller& caller, Undecoded request, std::stop_token cancellation,
                        Task task) -> Result<void> {
  // Names that the caller may not use, or has made up, share one line, and so cannot crowd out a model's.
  const auto model = api.catalog_for(caller).find(request.model, "");
  const std::string_view line = model ? (*model)->spec.name : std::string_view{};
  return api.workers.try_post({line, request.size, std::move(cancellation)}, std::move(task))
      .transform_error([&](const Error& full) { return model ? refusal(**model, full, request.arrival) : full; });
}

}  // namespace portico
