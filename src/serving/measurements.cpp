#include "serving/measurements.h"

#include <algorithm>
#include <ranges>

namespace portico {
namespace {

void add(Statistics& sum, const Statistics& more) {
  sum.last_request = std::max(sum.last_request, more.last_request);
  for (const auto tally : {&Statistics::succeeded, &Statistics::failed, &Statistics::queued, &Statistics::computed}) {
    sum.*tally += more.*tally;
  }
  sum.rows += more.rows;
  for (const auto& [rows, runs] : more.runs) sum.runs[rows] += runs;
}

}  // namespace

void Traffic::operator+=(const Traffic& other) {
  succeeded += other.succeeded;
  failed += other.failed;
  success_times += other.success_times;
  failure_times += other.failure_times;
}

void Measurements::operator+=(const Measurements& other) {
  add(statistics, other.statistics);
  admitted += other.admitted;
  for (const auto& [cause, count] : other.failures) failures[cause] += count;
  for (const auto& [endpoint, more] : other.traffic) traffic[endpoint] += more;
  rows_run += other.rows_run;
  for (const auto stage : {&Measurements::decoding, &Measurements::preparing, &Measurements::queueing,
                           &Measurements::running, &Measurements::encoding}) {
    this->*stage += other.*stage;
  }
}

auto Measurements::all_traffic() const -> Traffic {
  Traffic all;
  for (const Traffic& some : std::views::values(traffic)) all += some;
  return all;
}

auto Measurements::in_flight() const -> std::uint64_t {
  const Traffic all = all_traffic();
  return admitted - all.success_times.count() - all.failure_times.count();
}

}  // namespace portico
