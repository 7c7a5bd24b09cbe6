#include "metrics/exposition.h"

#include <format>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "base/text.h"

namespace portico::metrics {

namespace {

auto label(std::string_view name, std::string_view value) -> std::string {
  const std::string escaped = absl::StrReplaceAll(as_utf8(value), {{"\\", R"(\\)"}, {"\"", R"(\")"}, {"\n", R"(\n)"}});
  return absl::StrCat(name, "=\"", escaped, "\"");
}

}  // namespace

auto Samples::with(std::string_view name, std::string_view value) const -> Samples {
  return {text_, family_, absl::StrCat(labels_, labels_.empty() ? "" : ",", label(name, value))};
}

void Samples::add(double value, std::string_view suffix) const { write(suffix, std::format("{}", value)); }

void Samples::add(const Histogram& times, const Buckets& buckets, const Scale& scale) const {
  const auto in_units = [&](Duration time) {
    return std::chrono::duration<double, Duration::period>{time} / scale.unit;
  };
  for (const Duration bound : scale.bounds) add_bucket(in_units(bound), times.count_up_to(bound, buckets));
  add_totals(in_units(times.total()), times.count());
}

void Samples::add_bucket(double bound, std::uint64_t count) const {
  with("le", std::format("{:.15g}", bound)).add(count, "_bucket");
}

void Samples::add_totals(double sum, std::uint64_t count) const {
  with("le", "+Inf").add(count, "_bucket");
  add(sum, "_sum");
  add(count, "_count");
}

void Samples::write(std::string_view suffix, std::string_view value) const {
  absl::StrAppend(&text_, family_, suffix);
  if (!labels_.empty()) absl::StrAppend(&text_, "{", labels_, "}");
  absl::StrAppend(&text_, " ", value, "\n");
}

auto begin_family(std::string& text, const Heading& heading) -> Samples {
  text += std::format("# HELP {0} {1}\n# TYPE {0} {2}\n", heading.name, heading.help, heading.type);
  return {text, heading.name};
}

void write_family(std::string& text, const ModelFamily& family, std::string_view model_label,
                  std::span<const Series> all, const Buckets& buckets) {
  const Samples samples = begin_family(text, family.heading);
  for (const Series& series : all) {
    family.write(samples.with(model_label, series.model).with("version", std::to_string(series.version)), series,
                 buckets);
  }
}

}  // namespace portico::metrics
