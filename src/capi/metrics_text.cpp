#include "capi/metrics_text.h"

#include <array>
#include <chrono>
#include <format>
#include <ranges>
#include <string_view>
#include <vector>

#include <absl/strings/str_replace.h>

#include "base/text.h"

namespace portico {
namespace {

struct Series {
  std::string labels;
  Statistics statistics;
};

/// Writes the samples of one version in one family.
struct Samples {
  void add(std::string_view suffix, auto value, std::string_view more_labels = "") const {
    text += std::format("{}{}{{{}{}}} {}\n", family, suffix, labels, more_labels, value);
  }

  void add(const Tally& tally, std::string_view more_labels = "") const {
    add("_sum", std::chrono::duration<double>{tally.total}.count(), more_labels);
    add("_count", tally.count, more_labels);
  }

  std::string& text;
  std::string_view family;
  std::string_view labels;
};

struct Family {
  std::string_view name;
  std::string_view type;
  std::string_view help;
  void (*write)(const Samples&, const Statistics&);
};

auto all_runs(const Statistics& statistics) -> Tally {
  Tally all;
  for (const Tally& runs : std::views::values(statistics.runs)) all = {all.count + runs.count, all.total + runs.total};
  return all;
}

constexpr std::array families{
    Family{"portico_request_duration_seconds", "summary", "Requests, and the time from their arrival to their answer.",
           [](const Samples& samples, const Statistics& statistics) {
             samples.add(statistics.succeeded, R"(,outcome="success")");
             samples.add(statistics.failed, R"(,outcome="failure")");
           }},
    Family{"portico_queue_duration_seconds", "summary", "The time that requests waited for their run.",
           [](const Samples& samples, const Statistics& statistics) { samples.add(statistics.queued); }},
    Family{"portico_run_duration_seconds", "summary", "The engine's runs. Requests that share a batch share a run.",
           [](const Samples& samples, const Statistics& statistics) { samples.add(all_runs(statistics)); }},
    Family{"portico_rows_total", "counter", "The rows of the requests that succeeded.",
           [](const Samples& samples, const Statistics& statistics) { samples.add("", statistics.rows); }},
};

auto escape(std::string_view label) -> std::string {
  return absl::StrReplaceAll(as_utf8(label), {{"\\", R"(\\)"}, {"\"", R"(\")"}, {"\n", R"(\n)"}});
}

auto read_series(const Catalog& catalog) -> std::vector<Series> {
  std::vector<Series> series;
  for (const auto& [name, model] : catalog.statuses()) {
    for (const auto& [number, version] : model.versions) {
      if (!version.model) continue;
      series.push_back({std::format(R"(model="{}",version="{}")", escape(name), number), version.model->statistics()});
    }
  }
  return series;
}

}  // namespace

auto metrics_text(const Catalog& catalog) -> std::string {
  const std::vector<Series> series = read_series(catalog);
  std::string text;
  for (const Family& family : families) {
    text += std::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family.name, family.help, family.type);
    for (const auto& [labels, statistics] : series) family.write({text, family.name, labels}, statistics);
  }
  return text;
}

}  // namespace portico
