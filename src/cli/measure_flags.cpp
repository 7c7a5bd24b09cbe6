#include <map>

#include "cli/measure_commands.h"
#include "cli/port_flags.h"
#include "cli/shared_flags.h"

namespace portico::cli {
namespace {

using tuning::Aspect;
using tuning::Encoding;

constexpr int most_callers = 1024;  // Each is a thread.

auto within(auto least, auto most) -> CLI::Validator { return CLI::Range{least, most}.description(""); }

auto as_list(CLI::Option* option, const std::string& item) -> CLI::Option* {
  return option->type_name(item + "[,...]")->delimiter(',')->allow_extra_args(false);
}

void add_subject(CLI::App& app, Subject& subject, const std::string& source_type, const std::string& source_help) {
  app.add_option("source", subject.source, source_help)->type_name(source_type)->required();
  app.add_option("input", subject.inputs, "As for infer. Without any, inputs are made up")->type_name("[NAME=]VALUE");
  const auto read_shapes = [&subject](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const auto shape = tuning::parse_shape(text);
      if (!shape) throw CLI::ValidationError{"--shape", shape.error().message};
      subject.shapes.push_back(*shape);
    }
  };
  app.add_option_function<std::vector<std::string>>("--shape", read_shapes, "Of a made-up input, such as 1,3,224,224")
      ->type_name("[NAME=]SIZES")
      ->allow_extra_args(false);
  app.add_option("--model", subject.model, "Which one, where there are several")->type_name("NAME");
}

}  // namespace

auto add_bench(CLI::App& app, BenchCommand& command) -> CLI::App* {
  tuning::BenchOptions& options = command.options;
  CLI::App* bench = app.add_subcommand("bench", "Measure the throughput and latency of a local model or a server");
  add_subject(*bench, command.subject, "PATH|URL", "As for serve, or http[s]://HOST:PORT[/v2/models/NAME]");
  as_list(bench->add_option("--concurrency", options.concurrencies,
                            "Callers at once, a step for each [1,2,4,8,16]. With --rate, the most in flight [64]"),
          "N")
      ->check(within(1, most_callers));
  as_list(bench->add_option("--rate", options.rates, "Requests a second, a step for each, whatever the server does"),
          "N");
  add_duration_flag(*bench, "--duration", options.duration, "Of each step [2s, or 1h with --requests]")
      ->check(within(1e-3, 86'400.0));
  bench->add_option("--requests", options.requests, "The most in each step")
      ->type_name("N")
      ->check(within(1, 1'000'000'000));
  add_duration_flag(*bench, "--warm-up", options.warm_up, "Untimed load before each step [500ms]")
      ->check(within(0.0, 86'400.0));
  add_duration_flag(*bench, "--timeout", command.client.timeouts.answer, "A request fails after this long [60s]")
      ->check(within(1e-3, 86'400.0));
  const auto set_encoding = [&command](const std::string& name) {
    command.encoding = name == "json" ? Encoding::json : Encoding::binary;
  };
  bench->add_option_function<std::string>("--encoding", set_encoding, "Of tensors [binary, if the server takes it]")
      ->type_name("")
      ->check(CLI::IsMember({"binary", "json"}));
  bench->add_flag("--json", command.json, "Print JSON");
  bench->add_option("--svg", command.svg, "Draw latency against throughput")->type_name("FILE");
  add_client_flags(*bench, command.client);
  return bench;
}

auto add_tune(CLI::App& app, TuneCommand& command) -> CLI::App* {
  static const std::map<std::string, Aspect> aspects{
      {"engine", Aspect::engine}, {"shape", Aspect::shape}, {"cores", Aspect::cores}, {"batching", Aspect::batching}};
  tuning::TuneOptions& options = command.options;
  CLI::App* tune = app.add_subcommand("tune", "Find the fastest settings for a model on this machine");
  add_subject(*tune, command.subject, "PATH", "As for serve");
  tune->add_flag("--write", command.writes, "Put the winner in the model's portico.yaml");
  tune->add_option("--concurrency", command.concurrency, "Callers at once; 1 tunes for latency [4 a core, at least 16]")
      ->type_name("N")
      ->check(within(1, most_callers));
  add_duration_flag(*tune, "--max-p99", options.rules.max_p99,
                    "Count only throughput at which 99% of replies are this quick")
      ->check(within(1e-6, 86'400.0));
  const auto set_aspects = [&options](const std::vector<std::string>& names) {
    options.aspects.clear();
    for (const std::string& name : names) options.aspects.insert(aspects.at(name));
  };
  as_list(tune->add_option_function<std::vector<std::string>>("--vary", set_aspects,
                                                              "What to try [engine,shape,cores,batching]"),
          "NAME")
      ->check(CLI::IsMember(&aspects).description(""));
  tune->add_flag("--allow-narrowing", options.allows_narrowing,
                 "The winner may refuse requests that the model now takes, as fixed shapes do");
  tune->add_flag("--allow-bf16", command.allows_bf16, "Try BF16 too, which changes answers a little");
  tune->add_option("--tolerance", options.tolerance, "The largest relative error in an output [0.001; 0.05 for BF16]")
      ->type_name("SHARE")
      ->check(within(0.0, 1.0));
  add_duration_flag(*tune, "--duration", options.rules.turn, "Of a contender's turn [500ms]")
      ->check(within(1e-3, 3600.0));
  tune->add_option("--rounds", options.rules.rounds, "Turns for each contender [5]")
      ->type_name("N")
      ->check(within(3, 100));
  tune->add_flag("--json", command.json, "Print JSON");
  return tune;
}

}  // namespace portico::cli
