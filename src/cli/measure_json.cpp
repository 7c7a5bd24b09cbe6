#include <array>
#include <cmath>
#include <utility>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "base/text.h"
#include "cli/measure_report.h"

namespace portico::cli {
namespace {

namespace json = boost::json;

template <class T>
auto or_null(const std::optional<T>& value, auto convert) -> json::value {
  return value ? json::value(convert(*value)) : json::value();
}

auto array_of(const auto& items, auto convert) -> json::array {
  json::array array;
  for (const auto& item : items) array.emplace_back(convert(item));
  return array;
}

auto milliseconds(Duration time) -> double { return std::chrono::duration<double, std::milli>{time}.count(); }

auto latencies_json(const tuning::Latencies& times) -> json::value {
  if (times.count() == 0) return nullptr;
  return json::object{{"mean", milliseconds(times.mean())},
                      {"p50", milliseconds(times.percentile(50))},
                      {"p90", milliseconds(times.percentile(90))},
                      {"p99", milliseconds(times.percentile(99))},
                      {"max", milliseconds(times.longest())}};
}

auto step_json(const tuning::Measurement& step) -> json::object {
  return {{"concurrency", step.load.concurrency},
          {"rate", or_null(step.load.rate, std::identity{})},
          {"elapsed_ms", milliseconds(step.elapsed)},
          {"succeeded", step.latencies.count()},
          {"failed", step.failed},
          {"unsent", step.unsent},
          {"fell_behind", step.fell_behind},
          {"throughput", step.throughput()},
          {"latency_ms", latencies_json(step.latencies)},
          {"error", or_null(step.failure, [](const Error& error) { return as_utf8(error.message); })}};
}

/// Numbers and shapes read the same in JSON as in YAML. The rest are words.
auto setting_json(const std::string& yaml) -> json::value {
  boost::system::error_code error;
  json::value parsed = json::parse(yaml, error);
  return error ? json::value(yaml) : parsed;
}

auto settings_json(const tuning::Settings& settings) -> json::value {
  json::value root = json::object{};
  for (const auto& [keys, value] : settings) {
    json::value* place = &root;
    for (const std::string& key : keys)
      place = &(place->is_object() ? place->get_object() : place->emplace_object())[as_utf8(key)];
    *place = setting_json(value);
  }
  return root;
}

auto score_json(const tuning::Score& score) -> json::object {
  return {{"concurrency", score.concurrency},
          {"throughput", score.throughput},
          {"latency_ms", json::object{{"p50", milliseconds(score.p50)}, {"p99", milliseconds(score.p99)}}},
          {"meets_limit", score.is_within_limit}};
}

auto duel_json(const tuning::Duel& duel) -> json::object {
  return {{"contender", score_json(duel.challenger)},
          {"opponent", score_json(duel.holder)},
          {"ratio", duel.ratio},
          {"rounds", duel.rounds},
          {"rounds_won", duel.rounds_won}};
}

auto attempt_json(const tuning::Attempt& attempt) -> json::object {
  constexpr std::array verdicts{"better", "no_better", "narrows", "differs", "fails"};
  return {
      {"settings", settings_json(attempt.settings)},
      {"verdict", verdicts.at(std::to_underlying(attempt.verdict))},
      {"reason", attempt.reason.empty() ? json::value() : json::value(as_utf8(attempt.reason))},
      {"relative_error", attempt.error && std::isfinite(*attempt.error) ? json::value(*attempt.error) : json::value()},
      {"comparison", or_null(attempt.duel, duel_json)}};
}

}  // namespace

auto as_json(const BenchReport& report) -> std::string {
  return json::serialize(json::object{{"model", as_utf8(report.model)},
                                      {"server", as_utf8(report.server)},
                                      {"inputs", as_utf8(report.inputs)},
                                      {"encoding", report.encoding},
                                      {"steps", array_of(report.steps, step_json)}}) +
         '\n';
}

auto as_json(const TuneReport& report) -> std::string {
  const tuning::Tuning& tuning = report.tuning;
  const auto path_text = [](const std::filesystem::path& path) { return as_utf8(path.native()); };
  return json::serialize(json::object{{"model", as_utf8(report.model)},
                                      {"engine", report.engine},
                                      {"cores", report.options.cores},
                                      {"inputs", as_utf8(report.inputs)},
                                      {"current", score_json(tuning.own)},
                                      {"contenders", array_of(tuning.attempts, attempt_json)},
                                      {"final", or_null(tuning.final_round, attempt_json)},
                                      {"lone_caller", or_null(tuning.lone_caller, duel_json)},
                                      {"winner", settings_json(tuning.winner)},
                                      {"cautions", array_of(tuning.cautions, as_utf8)},
                                      {"notes", array_of(tuning.notes, as_utf8)},
                                      {"meets_limit", tuning.meets_limit},
                                      {"written", or_null(report.written, path_text)}}) +
         '\n';
}

}  // namespace portico::cli
