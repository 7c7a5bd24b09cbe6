#include "metrics/reporter.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "metrics/ovms_names.h"
#include "metrics/own_names.h"
#include "metrics/triton_names.h"
#include "serving/catalog_view.h"
#include "transport/router.h"

namespace portico::metrics {
namespace {

using transport::HttpRequest;
using transport::HttpResponder;

constexpr std::string_view text_format = "text/plain; version=0.0.4; charset=utf-8";

/// A time is counted once, in buckets fine enough for every family that shows it.
auto bounds_for(const Settings& settings) -> std::vector<Duration> {
  std::vector bounds{std::from_range, own_bounds()};
  if (settings.peer == Peer::ovms) bounds.append_range(ovms_bounds());
  return bounds;
}

/// The `usual` codes are there from the start: a rate misses the increase by which a series first appears.
auto read_errors(std::span<const std::atomic<std::uint64_t>> counters, std::initializer_list<int> usual)
    -> std::map<int, std::uint64_t> {
  std::map<int, std::uint64_t> counts;
  for (int code = 0; const std::uint64_t count : counters) {
    if (count > 0 || std::ranges::contains(usual, code)) counts[code] = count;
    ++code;
  }
  return counts;
}

auto how_to_turn_on(Peer peer) -> std::string_view {
  if (peer == Peer::ovms) return "with --metrics_enable, or with 'monitoring' in config.json";
  return peer == Peer::triton ? "with --allow-metrics=true" : "without the flag or setting that turns them off";
}

}  // namespace

Reporter::Reporter(Settings settings, Subjects subjects)
    : settings_{std::move(settings)}, subjects_{std::move(subjects)}, registry_{bounds_for(settings_)} {}

void Reporter::track(const Load& load) {
  if (settings_.is_on) registry_.track(load, Clock::now());
}

void Reporter::on_outcome(const transport::Outcome& outcome) {
  const bool is_grpc = outcome.carrier == transport::Carrier::grpc;
  if (outcome.status < (is_grpc ? 1 : 400)) return;
  const auto counters = is_grpc ? std::span<std::atomic<std::uint64_t>>{grpc_errors_} : http_errors_;
  if (outcome.status < std::ssize(counters)) counters[outcome.status].fetch_add(1, std::memory_order_relaxed);
}

void Reporter::add_routes(transport::Router& router) {
  const auto handler = [this](const HttpRequest& /*request*/, HttpResponder responder) {
    if (!settings_.is_on) {
      responder.respond(transport::error_response(
          invalid("metrics are off; start the server {}", how_to_turn_on(settings_.peer)).error()));
      return;
    }
    scraper_.post([this, responder = std::move(responder)] {
      if (responder.cancellation().stop_requested()) return;
      responder.respond({.content_type = text_format, .body = ByteQueue{scrape(responder.caller().grant())}});
    });
  };
  for (const std::string& path : std::set{Settings{}.path, settings_.path}) {
    router.add(Need::inference, {"GET", path, handler});
  }
}

auto Reporter::describe_models(const Grant& grant) -> std::string {
  std::vector<Series> all = registry_.read([&](std::string_view model) { return grant.covers(model); }, Clock::now());
  ModelStatuses statuses = CatalogView{subjects_.catalog, Caller{grant}}.statuses();

  // Until a request is decoded, its version may be unknown.
  for (Series& series : all) {
    const auto status = statuses.find(series.model);
    if (status == statuses.end() || status->second.default_version != series.version) continue;
    series.undecoded = static_cast<std::int64_t>(subjects_.decoding.waiting_in(series.model));
  }

  std::string text;
  write_states(text, statuses);
  statuses.clear();  // They keep their versions loaded.
  write_models(text, all, registry_.buckets());
  if (settings_.peer == Peer::ovms) write_ovms(text, settings_, all, registry_.buckets());
  if (settings_.peer == Peer::triton) write_triton(text, settings_, all, registry_.buckets());
  return text;
}

auto Reporter::scrape(const Grant& grant) -> std::string {
  std::string text = describe_models(grant);
  if (!grant.all_models) return text;  // The rest would tell of other models' clients.

  write_server(text, {.is_ready = subjects_.catalog.is_ready(),
                      .open_connections = subjects_.count_connections(),
                      .buffered_bytes = subjects_.budget.used(),
                      .most_buffered_bytes = subjects_.budget.capacity(),
                      .http_errors = read_errors(http_errors_, {400, 401, 403, 404, 413, 499, 500, 503, 504}),
                      .grpc_errors = read_errors(grpc_errors_, {1, 3, 4, 5, 7, 8, 13, 14, 16})});
  if (settings_.peer == Peer::triton) write_triton(text, settings_, machine_.read(Clock::now()));
  return text;
}

}  // namespace portico::metrics
