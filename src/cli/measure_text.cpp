#include <algorithm>
#include <array>
#include <format>
#include <utility>

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "cli/infer_report.h"
#include "cli/measure_report.h"
#include "cli/terminal.h"
#include "tuning/bench.h"
#include "tuning/settings_edit.h"

namespace portico::cli {
namespace {

using tuning::Attempt;
using tuning::describe_number;
using tuning::describe_time;
using tuning::Measurement;
using tuning::Verdict;

auto line(std::string_view text) -> std::string { return escape_controls(text) + '\n'; }

auto paragraph(const std::string& lines) -> std::string { return lines.empty() ? "" : '\n' + lines; }

auto row_of(const Measurement& step) -> TableRow {
  const tuning::Latencies& times = step.latencies;
  TableRow row{describe_load(step.load), describe_number(step.throughput())};
  for (const unsigned percent : {50, 90, 99, 100}) {
    row.push_back(times.count() == 0 ? "-" : describe_time(times.percentile(percent)));
  }
  row.append_range(TableRow{std::to_string(times.count()), std::to_string(step.failed)});
  if (step.fell_behind) row.emplace_back("fell behind");
  return row;
}

auto troubles_of(const Measurement& step) -> std::string {
  const std::string load = describe_load(step.load);
  std::string text;
  if (step.fell_behind) {
    text = std::format("At {} the server did not keep up, with at most {} in flight (--concurrency). {}\n", load,
                       step.load.concurrency,
                       step.unsent == 0 ? "Its latency grows with the run."
                                        : std::format("{} requests were never sent.", step.unsent));
  }
  if (step.failure)
    text += line(std::format("At {}, {} failed. One said: {}", load, step.failed, step.failure->message));
  return text;
}

auto cells_of(const tuning::Score& score) -> TableRow {
  return {std::to_string(score.concurrency), describe_number(score.throughput), describe_time(score.p50),
          describe_time(score.p99) + (score.is_within_limit ? "" : " over")};
}

auto row_of(const Attempt& attempt) -> TableRow {
  constexpr std::array verdicts{"better", "no better", "narrows", "differs", "fails"};
  const auto& duel = attempt.duel;
  TableRow row = duel ? cells_of(duel->challenger) : TableRow(4, "-");
  row.append_range(TableRow{duel ? std::format("{:.2f}x", duel->ratio) : "-",
                            duel ? std::format("{}/{}", duel->rounds_won, duel->rounds) : "-",
                            attempt.error ? std::format("{:.1g}", *attempt.error) : "-",
                            verdicts.at(std::to_underlying(attempt.verdict)),
                            escape_controls(tuning::describe_settings(attempt.settings))});
  return row;
}

auto explain(const Attempt& attempt) -> std::string {
  const std::string settings = tuning::describe_settings(attempt.settings);
  if (attempt.verdict == Verdict::narrows) {
    return line(std::format("Faster, but only with --allow-narrowing: {}. Then {}.", settings, attempt.reason));
  }
  if (attempt.verdict != Verdict::differs && attempt.verdict != Verdict::fails) return "";
  return line(std::format("Ruled out: {}. Then {}", settings, attempt.reason));
}

auto describe_goal(const tuning::DuelRules& rules) -> std::string {
  const std::string callers = tuning::describe_load({.concurrency = rules.concurrency});
  if (rules.max_p99 == Duration::max()) return "the most throughput with " + callers;
  return std::format("the most throughput with up to {} and a p99 within {}", callers, describe_time(rules.max_p99));
}

auto describe_winner(const TuneReport& report) -> std::string {
  const tuning::Tuning& tuning = report.tuning;
  const tuning::Duel& duel = *tuning.final_round->duel;
  std::string text =
      std::format("The winner has {:.2f}x the throughput of the current settings in fresh rounds", duel.ratio);
  text += std::format(": {}/s against {}/s.\n", describe_number(duel.challenger.throughput),
                      describe_number(duel.holder.throughput));
  if (const auto& lone = tuning.lone_caller) {
    text += std::format("A lone caller waits {}, against {}.\n", describe_time(lone->challenger.p50),
                        describe_time(lone->holder.p50));
  }
  text += std::format("Its largest relative error is {:.2g}{}.\n\n", *tuning.final_round->error,
                      report.has_made_up_inputs ? ", on made-up inputs; real ones make a better check" : "");
  const std::string yaml = tuning::with_settings("", tuning.winner).value_or("");
  for (const std::string_view entry : absl::StrSplit(yaml, '\n', absl::SkipEmpty())) text += "  " + line(entry);
  text += '\n';
  for (const std::string& caution : tuning.cautions) text += line("Caution: " + caution);
  return text + (report.written ? line("Written to " + report.written->native())
                                : "Nothing was written; --write puts it in portico.yaml.\n");
}

auto describe_outcome(const TuneReport& report) -> std::string {
  const tuning::Tuning& tuning = report.tuning;
  if (!tuning.winner.empty()) return describe_winner(report);
  const std::string setback = tuning.final_round ? explain(*tuning.final_round) : "";
  if (!tuning.meets_limit) return setback + "Nothing that may be chosen keeps to --max-p99, even with one caller.\n";
  if (tuning.final_round)
    return setback + "The best did not win again in fresh rounds, so the current settings stay.\n";
  return "Nothing that may be chosen clearly beats the current settings, so they stay.\n";
}

}  // namespace

auto as_text(const BenchReport& report) -> std::string {
  std::vector<TableRow> rows{{"load", "replies/s", "p50", "p90", "p99", "max", "succeeded", "failed"}};
  std::string troubles;
  for (const Measurement& step : report.steps) {
    rows.push_back(row_of(step));
    troubles += troubles_of(step);
  }
  return line(std::format("{} on {}", report.model, report.server)) +
         line(std::format("Sent as {}: {}", report.encoding, report.inputs)) +
         paragraph(format_table(rows, rows.front().size())) + paragraph(troubles);
}

auto as_text(const TuneReport& report) -> std::string {
  const tuning::Tuning& tuning = report.tuning;
  std::vector<TableRow> rows{{"callers", "replies/s", "p50", "p99", "ratio", "won", "error", "verdict", "settings"},
                             cells_of(tuning.own)};
  rows.back().append_range(TableRow{"", "", "", "", std::format("(current, on {})", report.engine)});
  std::string remarks;
  for (const Attempt& attempt : tuning.attempts) {
    rows.push_back(row_of(attempt));
    remarks += explain(attempt);
  }
  for (const std::string& note : tuning.notes) remarks += line("Note: " + note);
  return line(std::format("{} with --threads {}, for {}", report.model, report.options.cores,
                          describe_goal(report.options.rules))) +
         line("Sent: " + report.inputs) + paragraph(format_table(rows, 7)) +
         (tuning.attempts.empty() ? "" : "\nEach took turns with the best above it.\n") + remarks +
         paragraph(describe_outcome(report));
}

}  // namespace portico::cli
