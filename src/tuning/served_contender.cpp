#include "tuning/served_contender.h"

#include <ranges>
#include <utility>

#include "repository/settings_file.h"
#include "tuning/settings_edit.h"

namespace portico::tuning {

auto ServedContender::enter(const LocalModel& model, const Settings& settings)
    -> Result<std::unique_ptr<ServedContender>> {
  PORTICO_ASSIGN(const std::string text, with_settings("", settings));
  PORTICO_ASSIGN(auto served, model.serve([text](ModelSpec& spec) { return apply_settings_text(text, spec); }));
  return std::make_unique<ServedContender>(model.name(), std::move(served));
}

ServedContender::ServedContender(const std::string& name, LocalModel::Served served)
    : served_{std::move(served)},
      loaded_{served_.version->spec,
              served_.version->batching,
              served_.version->default_signature(),
              {std::from_range, std::views::keys(served_.version->servables)}},
      endpoint_{{served_.address.host, served_.address.port, name}} {}

auto ServedContender::answer(const client::Body& request) -> Result<std::vector<NamedTensor>> {
  return endpoint_.answer(request);
}

auto ServedContender::measure(const client::Body& request, const Load& load) -> Measurement {
  return run_load(load, endpoint_.sender(request));
}

}  // namespace portico::tuning
