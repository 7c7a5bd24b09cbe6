#include "server/server.h"

#include <functional>
#include <utility>

#include "base/log.h"
#include "base/resources.h"
#include "metrics/reporter.h"
#include "pipeline/loader.h"
#include "protocols/admin/admin.h"
#include "protocols/console/console.h"
#include "protocols/kserve/kserve.h"
#include "protocols/mindspore/mindspore.h"
#include "protocols/openai/openai.h"
#include "protocols/openapi/openapi.h"
#include "protocols/tfserving/tfserving.h"
#include "pull/puller.h"
#include "repository/labels.h"
#include "repository/model_entry.h"
#include "rollout/deployment.h"
#include "server/key_file.h"
#include "server/servable_loader.h"
#include "serving/adapter.h"
#include "serving/catalog_caller.h"
#include "transport/loopback.h"

namespace portico {
namespace {

auto apply(const ModelOverrides& overrides, std::size_t model_count, ModelSpec& spec) -> Result<void> {
  if ((overrides.image || overrides.labels) && model_count > 1) {
    return invalid("--image and --labels need a single model, but there are {}; put them in each one's portico.yaml",
                   model_count);
  }
  if (overrides.image) {
    PORTICO_ASSIGN(spec.forced_image, image_preset(*overrides.image));
  }
  return {};
}

/// Labels are read as a part of the source, so that a change to their file is seen.
auto with_labels(Source source, const std::optional<std::filesystem::path>& file) -> Source {
  if (!file) return source;
  source.list = [list = source.list, file = *file] -> Result<std::vector<ModelEntry>> {
    PORTICO_ASSIGN(auto entries, list());
    for (ModelEntry& entry : entries) {
      entry.watched.push_back(file);
      entry = with_amendment(std::move(entry), [file](ModelSpec& spec) {
        return read_labels(file).transform([&](Labels labels) { spec.forced_labels = std::move(labels); });
      });
    }
    return entries;
  };
  return source;
}

}  // namespace

Server::Server(ServerSettings settings)
    : settings_{std::move(settings)},
      engines_{settings_.compile_cache},
      budget_{settings_.max_buffered_size.value_or(usable_memory() / 4)},
      second_copies_{usable_memory() / 8},
      workers_{settings_.threads.value_or(usable_cpus())} {
  puller_ = std::make_unique<Puller>(settings_.pulling, settings_.overrides.python);
  for (Source& source : settings_.sources) {
    source = with_labels(puller_->adopt(std::move(source)), settings_.overrides.labels);
  }
  deployment_ = std::make_unique<Deployment>(std::move(settings_.sources), settings_.rollout, catalog_,
                                             [this](ModelSpec spec) { return load(std::move(spec)); });
  reporter_ = std::make_unique<metrics::Reporter>(
      settings_.metrics,
      metrics::Subjects{catalog_, budget_, decoding_, [this] { return transport_->open_connections(); }});
  reporter_->add_routes(scrape_router_);
  if (settings_.metrics.is_on) observers_.push_back(reporter_.get());

  ServingApi api{catalog_, *deployment_, settings_.permissions, decoding_};
  api.times_requests = settings_.metrics.is_on;
  console::add_routes(router_, api);
  kserve::add_routes(router_, api);
  tfserving::add_routes(router_, api, settings_.tfserving, settings_.limits);
  openai::add_routes(router_, api);
  openapi::add_routes(router_, api, {.needs_key = settings_.api_keys_file.has_value()});
  mindspore::add_routes(router_, api, {settings_.max_queue, settings_.predicts_on_any_path});
  reporter_->add_routes(router_);
  admin::add_grpc_health(router_, catalog_);
  admin::add_grpc_reflection(router_);
  for (const transport::HttpRoute& route : router_.routes()) {
    if (route.pattern.starts_with("/v2/health/")) probe_router_.add(route);
  }
}

Server::~Server() { stop(Clock::now()); }

auto Server::listen(const transport::Address& address) -> Result<transport::Address> {
  return open_port(address, nullptr);
}

auto Server::listen_for_scrapes(const transport::Address& address) -> Result<transport::Address> {
  return open_port(address, &scrape_router_);
}

auto Server::listen_for_probes(const transport::Address& address) -> Result<transport::Address> {
  return open_port(address, &probe_router_);
}

auto Server::open_port(const transport::Address& address, const transport::Router* routes)
    -> Result<transport::Address> {
  if (!transport_) {
    PORTICO_ASSIGN(const transport::Services services, transport_services());
    // As many as there are workers, since tiny models run on them. Whichever have nothing to do sleep.
    transport_ = std::make_unique<transport::Transport>(services, workers_.size());
  }
  PORTICO_ASSIGN(transport::Address bound, transport_->listen(address, routes));
  if (!routes && !key_file_ && !transport::is_local(bound)) {
    log::warning("anyone who can reach port {} on {} may use this server; to ask for API keys, give --api-keys-file",
                 bound.port, bound.host);
  }
  return bound;
}

auto Server::transport_services() -> Result<transport::Services> {
  if (settings_.api_keys_file) {
    PORTICO_ASSIGN(key_file_, KeyFile::open(*settings_.api_keys_file));
  }
  return transport::Services{.router = router_,
                             .budget = budget_,
                             .workers = decoding_,
                             .limits = settings_.limits,
                             .keys = key_file_ ? &key_file_->keys() : nullptr,
                             .cors = settings_.cors,
                             .observers = observers_,
                             .access_log = settings_.access_log};
}

auto Server::load_models(const std::stop_token& give_up) -> Result<void> {
  // A model's own code may load for ever.
  const std::stop_callback cut_short{give_up, [this] { stopping_.request_stop(); }};
  puller_->pull_all(give_up);
  PORTICO_TRY(deployment_->start(give_up));
  const Duration poll_interval = settings_.rollout.poll_interval;
  const Permissions& clients = settings_.permissions;
  if (poll_interval > Duration::zero() || clients.load_models || clients.reload) puller_->follow(poll_interval);
  return {};
}

auto Server::control() -> ModelControl& { return *deployment_; }

void Server::add_source(Source source, ModelControl::Done done) {
  deployment_->add_source(with_labels(puller_->explaining(std::move(source)), settings_.overrides.labels),
                          std::move(done));
}

auto Server::load(ModelSpec spec) -> Result<ModelHandle> {
  PORTICO_TRY(apply(settings_.overrides, catalog_.size(), spec));
  const TimePoint start = Clock::now();
  const auto depth = queue_depths_.for_new_version(spec.name);
  PORTICO_ASSIGN(ModelHandle model, load_unlisted(depth, std::move(spec)));
  reporter_->track({model, depth, Clock::now() - start});
  return model;
}

/// Loads a pipeline's parts too, to which only the flags about where models run apply. Their queues count as its own.
auto Server::load_unlisted(const std::shared_ptr<QueueDepth>& depth, ModelSpec spec) -> Result<ModelHandle> {
  const ModelOverrides& overrides = settings_.overrides;
  spec.engine = overrides.engine.value_or(spec.engine);
  spec.device = overrides.device.value_or(spec.device);
  spec.python = overrides.python.value_or(spec.python);

  const ServingResources resources{
      .queues = {workers_, alarms_, workers_.size(), settings_.max_queue, stopping_.get_token(), &budget_, depth},
      .budget = budget_,
      .limits = {settings_.max_pixels, settings_.limits.max_request_size},
      .idle_cores = settings_.loads_second_copies ? &idle_cores_ : nullptr};
  const PipelineServices for_pipelines{catalog_, resources, std::bind_front(&Server::load_unlisted, this, depth)};
  if (spec.file.format == Format::pipeline) return load_pipeline(std::move(spec), for_pipelines);
  if (spec.file.format == Format::servable_config) return load_servable(spec, engines_, for_pipelines);
  return engines_.load(std::move(spec), resources,
                       make_catalog_caller({catalog_, *deployment_, settings_.permissions, decoding_}));
}

void Server::drain(TimePoint deadline) {
  stopping_.request_stop();
  deployment_->request_stop();
  if (transport_) transport_->drain(deadline);
}

void Server::stop(TimePoint deadline) {
  drain(deadline);
  reporter_->stop();
  engines_.stop();
  deployment_->stop();
  workers_.finish();
  alarms_.stop();
}

}  // namespace portico
