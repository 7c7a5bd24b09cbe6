#include "tuning/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <utility>
#include <vector>

#include <absl/strings/str_replace.h>

#include "tuning/bench.h"

namespace portico::tuning {
namespace {

// The edges of the plot, within a picture of 760 by 460.
constexpr double left = 80;
constexpr double right = 730;
constexpr double top = 100;
constexpr double bottom = 400;

struct Series {
  unsigned percent;
  std::string_view colour;  // These can be told apart with any colour vision.
};
constexpr std::array all_series{Series{50, "#0072b2"}, Series{90, "#009e73"}, Series{99, "#d55e00"}};

/// Shortened to `width`. The debug format escapes what XML cannot hold at all.
auto as_xml(std::string_view text, std::size_t width) -> std::string {
  const std::string quoted = std::format("{:?}", text);
  const std::string whole = quoted.substr(1, quoted.size() - 2);
  const std::string shown = std::format("{:.{}}", whole, width);
  return absl::StrReplaceAll(shown == whole ? shown : shown + "...",
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {R"(\")", R"(")"}, {R"(\\)", R"(\)"}});
}

/// The numbers 1, 2, 5, 10, 20... by their place, of which 1 has place 0.
auto round_number(int place) -> double {
  const int decade = static_cast<int>(std::floor(place / 3.0));
  return std::array{1, 2, 5}.at(place - 3 * decade) * std::pow(10.0, decade);
}

auto place_at_least(double number) -> int {
  int place = 3 * static_cast<int>(std::floor(std::log10(number)));
  while (round_number(place) < number) ++place;
  return place;
}

auto nanoseconds_of(const Measurement& step, unsigned percent) -> double {
  return std::max(1.0, static_cast<double>(step.latencies.percentile(percent).count()));
}

auto time_label(double nanoseconds) -> std::string {
  if (nanoseconds >= 1e9) return std::format("{:g} s", nanoseconds / 1e9);
  return nanoseconds >= 1e6 ? std::format("{:g} ms", nanoseconds / 1e6) : std::format("{:g} µs", nanoseconds / 1e3);
}

auto label(double x, double y, std::string_view anchor, std::string_view text) -> std::string {
  return std::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor, text);
}

auto grid_line(double x1, double y1, double x2, double y2) -> std::string {
  return std::format("<path d=\"M{:.1f} {:.1f}L{:.1f} {:.1f}\" stroke=\"#e2e2e2\"/>\n", x1, y1, x2, y2);
}

auto dot(double x, double y, std::string_view colour, bool is_filled) -> std::string {
  return std::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3.5\" stroke=\"{}\" stroke-width=\"1.5\" fill=\"{}\"/>\n",
                     x, y, colour, is_filled ? colour : "#fff");
}

class Plot {
 public:
  /// There must be a step, and each must have a success.
  explicit Plot(std::vector<Measurement> steps) : steps_{std::move(steps)} {
    double most = 0;
    double quickest = HUGE_VAL;
    double slowest = 0;
    for (const Measurement& step : steps_) {
      most = std::max(most, step.throughput());
      quickest = std::min(quickest, nanoseconds_of(step, all_series.front().percent));
      slowest = std::max(slowest, nanoseconds_of(step, all_series.back().percent));
    }
    column_width_ = round_number(place_at_least(std::max(most, 1e-6) / 7));
    columns_ = static_cast<int>(most / column_width_) + 1;
    lowest_ = place_at_least(quickest) - 1;
    highest_ = place_at_least(slowest * 1.1);
  }

  auto draw() const -> std::string {
    std::string svg = grid();
    for (const Series& series : all_series) svg += curve(series);
    return svg + step_labels();
  }

 private:
  auto x_of(double rate) const -> double { return std::lerp(left, right, rate / (column_width_ * columns_)); }

  auto y_of(double nanoseconds) const -> double {
    const double least = round_number(lowest_);
    return std::lerp(bottom, top, std::log(nanoseconds / least) / std::log(round_number(highest_) / least));
  }

  auto grid() const -> std::string {
    std::string svg;
    for (int column = 0; column <= columns_; ++column) {
      const double rate = column * column_width_;
      svg += grid_line(x_of(rate), top, x_of(rate), bottom);
      svg += label(x_of(rate), bottom + 18, "middle", std::format("{:.9g}", rate));
    }
    const bool has_only_decades = highest_ - lowest_ > 12;
    for (int place = lowest_; place <= highest_; ++place) {
      if (has_only_decades && place % 3 != 0) continue;
      const double y = y_of(round_number(place));
      svg += grid_line(left, y, right, y) + label(left - 8, y + 4, "end", time_label(round_number(place)));
    }
    return svg;
  }

  auto curve(const Series& series) const -> std::string {
    std::string points;
    std::string dots;
    for (const Measurement& step : steps_) {
      const double x = x_of(step.throughput());
      const double y = y_of(nanoseconds_of(step, series.percent));
      points += std::format("{:.1f},{:.1f} ", x, y);
      dots += dot(x, y, series.colour, step.is_sound());
    }
    return std::format("<polyline points=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"2\"/>\n{}", points,
                       series.colour, dots);
  }

  /// One that would cover another is left out.
  auto step_labels() const -> std::string {
    std::string svg = "<g stroke=\"#fff\" stroke-width=\"3\" paint-order=\"stroke\">\n";
    std::vector<std::pair<double, double>> taken;
    for (const Measurement& step : steps_) {
      const double x = x_of(step.throughput());
      const double y = y_of(nanoseconds_of(step, all_series.back().percent)) - 8;
      const auto is_near = [&](auto at) { return std::abs(at.first - x) < 64 && std::abs(at.second - y) < 12; };
      if (std::ranges::any_of(taken, is_near)) continue;
      taken.emplace_back(x, y);
      const bool is_by_the_axis = x < left + 70;
      svg += label(is_by_the_axis ? x : x - 6, y, is_by_the_axis ? "start" : "end", describe_load(step.load));
    }
    return svg + "</g>\n";
  }

  std::vector<Measurement> steps_;
  double column_width_ = 1;
  int columns_ = 1;
  int lowest_ = 0;  // The places of the round numbers at the ends of the latency axis.
  int highest_ = 0;
};

auto legend(bool has_unsound_steps) -> std::string {
  constexpr double y = top - 24;
  std::string svg;
  double x = left + 4;
  for (const auto& [percent, colour] : all_series) {
    svg += dot(x, y, colour, true) + label(x + 9, y + 4, "start", std::format("p{}", percent));
    x += 60;
  }
  if (!has_unsound_steps) return svg;
  return svg + dot(x, y, "#444", false) + label(x + 9, y + 4, "start", "fell behind, or had failures");
}

}  // namespace

auto draw_chart(std::string_view title, std::string_view subtitle, std::span<const Measurement> steps) -> std::string {
  std::vector<Measurement> timed{steps.begin(), steps.end()};
  std::erase_if(timed, [](const Measurement& step) { return step.latencies.count() == 0; });
  std::ranges::stable_sort(timed, {}, [](const auto& step) { return step.load.rate.value_or(step.load.concurrency); });

  constexpr double middle = (left + right) / 2;
  std::string svg = std::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" width="760" height="460" viewBox="0 0 760 460" role="img"
 font-family="sans-serif" font-size="12" fill="#444">
<title>Latency against throughput: {0}</title>
<rect width="760" height="460" fill="#fff"/>
<text x="{1}" y="32" font-size="17" font-weight="bold" fill="#111">{0}</text>
<text transform="rotate(-90)" x="-{2}" y="20" text-anchor="middle">Latency</text>
)svg",
      as_xml(title, 60), left, (top + bottom) / 2);
  svg += label(left, 52, "start", as_xml(subtitle, 100));
  svg += label(middle, bottom + 42, "middle", "Successful requests a second");
  svg += legend(!std::ranges::all_of(timed, &Measurement::is_sound));
  svg += timed.empty() ? label(middle, (top + bottom) / 2, "middle", "No request succeeded") : Plot{timed}.draw();
  return svg + "</svg>\n";
}

}  // namespace portico::tuning
