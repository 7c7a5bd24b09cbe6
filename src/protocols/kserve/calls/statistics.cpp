#include <chrono>
#include <ranges>
#include <string>
#include <utility>

#include "base/text.h"
#include "protocols/kserve/calls/calls.h"

namespace portico::kserve {
namespace {

using Reply = wire::ModelStatisticsResponse;

void describe_tally(const Tally& tally, wire::StatisticDuration& duration) {
  duration.set_count(tally.count);
  duration.set_ns(std::chrono::nanoseconds{tally.total}.count());
}

/// Clients divide each of three phases by its own count. A run is timed whole, as the middle one.
void describe_computing(const Tally& tally, auto& phases) {
  describe_tally({.count = tally.count}, *phases.mutable_compute_input());
  describe_tally(tally, *phases.mutable_compute_infer());
  describe_tally({.count = tally.count}, *phases.mutable_compute_output());
}

void describe_version(const ModelVersion& model, wire::ModelStatistics& entry) {
  const Statistics statistics = model.statistics();
  entry.set_name(as_utf8(model.spec.name));
  entry.set_version(std::to_string(model.spec.version));
  entry.set_last_inference(
      std::chrono::floor<std::chrono::milliseconds>(statistics.last_request.time_since_epoch()).count());
  entry.set_inference_count(statistics.rows);

  auto& requests = *entry.mutable_inference_stats();
  describe_tally(statistics.succeeded, *requests.mutable_success());
  describe_tally(statistics.failed, *requests.mutable_fail());
  describe_tally(statistics.queued, *requests.mutable_queue());
  describe_computing(statistics.computed, requests);
  // There is no cache, but clients read these without looking.
  describe_tally({}, *requests.mutable_cache_hit());
  describe_tally({}, *requests.mutable_cache_miss());

  for (const auto& [rows, runs] : statistics.runs) {
    auto& batch = *entry.add_batch_stats();
    batch.set_batch_size(rows);
    describe_computing(runs, batch);
    entry.set_execution_count(entry.execution_count() + runs.count);
  }
}

void describe_model(const ModelStatus& model, Reply& reply) {
  for (const VersionStatus& version : std::views::values(model.versions)) {
    if (version.state == VersionState::serving) describe_version(*version.model, *reply.add_model_stats());
  }
}

auto of_one_model(const CatalogView& catalog, const wire::ModelStatisticsRequest& request) -> Result<Reply> {
  PORTICO_ASSIGN(const ModelHandle found, catalog.find(request.name(), request.version()));
  Reply reply;
  if (!request.version().empty()) {
    describe_version(*found, *reply.add_model_stats());
  } else if (const auto model = catalog.status_of(request.name())) {
    describe_model(*model, reply);
  }
  return reply;
}

auto of_all_models(const CatalogView& catalog) -> Reply {
  Reply reply;
  for (const ModelStatus& model : std::views::values(catalog.statuses())) describe_model(model, reply);
  return reply;
}

}  // namespace

void model_statistics(const Context& context, const wire::ModelStatisticsRequest& request, Answer<Reply> answer) {
  if (!request.name().empty()) {
    answer(of_one_model(context.catalog, request));
    return;
  }
  context.workers.post([context, answer = std::move(answer)] mutable { answer(of_all_models(context.catalog)); });
}

}  // namespace portico::kserve
