#include "server/server.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/resources.h"
#include "base/text.h"
#include "protocols/admin/admin.h"
#include "protocols/kserve/kserve.h"
#include "repository/labels.h"
#include "repository/source.h"
#include "serving/loader.h"

namespace portico {
namespace {

auto version_of(const FoundModel& found) -> std::int64_t { return found.spec ? found.spec->version : 1; }

auto apply(const ModelOverrides& overrides, std::size_t model_count, ModelSpec& spec) -> Result<void> {
  spec.engine = overrides.engine.value_or(spec.engine);
  spec.device = overrides.device.value_or(spec.device);
  if ((overrides.image || overrides.labels) && model_count > 1) {
    return invalid("--image and --labels need a single model, but there are {}; put them in each one's portico.yaml",
                   model_count);
  }
  if (overrides.image) {
    PORTICO_ASSIGN(spec.forced_image, image_preset(*overrides.image));
  }
  if (overrides.labels) {
    PORTICO_ASSIGN(spec.forced_labels, read_labels(*overrides.labels));
  }
  return {};
}

}  // namespace

Server::Server(ServerSettings settings)
    : settings_{std::move(settings)},
      budget_{settings_.max_buffered_size.value_or(usable_memory() / 4)},
      workers_{settings_.threads.value_or(usable_cpus())} {
  kserve::add_rest_routes(router_, catalog_, decoding_);
  kserve::add_grpc_methods(router_, catalog_, decoding_);
  admin::add_grpc_health(router_, catalog_);
  admin::add_grpc_reflection(router_);
}

auto Server::listen(const std::string& host, std::uint16_t port) -> Result<transport::Address> {
  if (!transport_) {
    // As many as there are workers, since tiny models run on them. Whichever have nothing to do sleep.
    transport_ = std::make_unique<transport::Transport>(
        transport::Services{router_, budget_, decoding_, settings_.limits}, workers_.size());
  }
  return transport_->listen(host, port);
}

auto Server::load_models(const std::stop_token& give_up) -> std::vector<LoadReport> {
  std::vector<LoadReport> reports;
  std::vector<FoundModel> wanted;
  std::set<std::string> names;
  for (const std::string& source : settings_.sources) {
    for (FoundModel& found : read_source(source)) {
      if (!names.insert(found.name).second) {
        reports.push_back(
            {found.name, invalid("an earlier source has this name; name {} with NAME=PATH", quote(source))});
        continue;
      }
      catalog_.set(found.name, version_of(found), fail(Errc::unavailable, "it is still loading"));
      wanted.push_back(std::move(found));
    }
  }

  for (const FoundModel& found : wanted) {
    if (give_up.stop_requested()) return reports;
    auto model = found.spec.and_then([&](const ModelSpec& spec) { return load(spec, wanted.size()); });
    catalog_.set(found.name, version_of(found),
                 model.transform_error([](const Error& error) { return error.within("it failed to load"); }));
    reports.push_back({found.name, std::move(model)});
  }
  if (std::ranges::any_of(reports, [](const LoadReport& report) { return report.model.has_value(); }))
    catalog_.mark_ready();
  return reports;
}

auto Server::load(ModelSpec spec, std::size_t model_count) -> Result<ModelHandle> {
  PORTICO_TRY(apply(settings_.overrides, model_count, spec));
  PORTICO_ASSIGN(Engine * engine, engines_.choose(spec));
  return load_model(std::move(spec), *engine,
                    {.queues = {workers_, alarms_, workers_.size(), settings_.max_queue},
                     .budget = budget_,
                     .limits = {settings_.max_pixels, settings_.limits.max_request_size}});
}

void Server::stop(TimePoint deadline) {
  if (transport_) transport_->drain(deadline);
  workers_.finish();
  alarms_.stop();
}

}  // namespace portico
