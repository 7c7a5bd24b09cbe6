#pragma once

// Prometheus's text format, version 0.0.4.

#include <chrono>
#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "metrics/registry.h"

namespace portico::metrics {

/// How a histogram of times is shown.
struct Scale {
  Duration unit;
  std::span<const Duration> bounds;  ///< Sorted, and all among those of the histogram's buckets.
};

inline auto in_seconds(Duration time) -> double { return std::chrono::duration<double>{time}.count(); }

/// Appends samples of one family that have some labels in common.
class Samples {
 public:
  Samples(std::string& text, std::string_view family, std::string labels = {})
      : text_{text}, family_{family}, labels_{std::move(labels)} {}

  /// The same, with one more label, whose value may hold any bytes.
  auto with(std::string_view name, std::string_view value) const -> Samples;

  void add(double value, std::string_view suffix = "") const;
  void add(std::integral auto value, std::string_view suffix = "") const { write(suffix, std::to_string(value)); }
  void add(const Histogram& times, const Buckets& buckets, const Scale& scale) const;

  /// A line of a histogram: how many values were no larger than `bound`.
  void add_bucket(double bound, std::uint64_t count) const;

  /// The lines that end a histogram.
  void add_totals(double sum, std::uint64_t count) const;

 private:
  void write(std::string_view suffix, std::string_view value) const;

  std::string& text_;
  std::string_view family_;
  std::string labels_;
};

struct Heading {
  std::string_view name;
  std::string_view type;
  std::string_view help;
};

/// Starts a family. All its samples must come before the next.
auto begin_family(std::string& text, const Heading& heading) -> Samples;

/// A family with samples for each version of each model.
struct ModelFamily {
  Heading heading;
  void (*write)(const Samples&, const Series&, const Buckets&);
};

/// `model_label` is the name of the label that holds the model's.
void write_family(std::string& text, const ModelFamily& family, std::string_view model_label,
                  std::span<const Series> all, const Buckets& buckets);

}  // namespace portico::metrics
