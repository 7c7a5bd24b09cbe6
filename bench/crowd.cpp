// Threads that call models through libportico for a while. Each model has one FP32 input, and all take the same.

#include <chrono>
#include <cstdint>
#include <exception>
#include <format>
#include <future>
#include <iostream>
#include <ranges>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "embedded.h"

namespace {

using namespace portico::bench;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Options {
  std::vector<std::string> models;
  std::string input_file;
  std::vector<std::int64_t> shape;
  std::string output_folder;
  int callers = 1;
  double seconds = 1;
};

/// Calls that end from `start` to `end` count.
struct Period {
  Clock::time_point start;
  Clock::time_point end;
};

/// Returns its calls a second, over the whole calls within the period, so that a slow model's are not rounded.
auto call_in_a_loop(portico_server* server, portico_request* request, Period period, const std::string& output_file)
    -> double {
  portico_response* response = nullptr;
  const auto call = [&] {
    portico_response_free(response);
    check(portico_infer(server, request, &response));
    return Clock::now();
  };
  Clock::time_point first = call();
  while (first < period.start) first = call();
  Clock::time_point last = first;
  std::int64_t calls = 0;
  for (; calls == 0 || last < period.end; ++calls) last = call();

  write_outputs(response, output_file);
  portico_response_free(response);
  portico_request_free(request);
  return static_cast<double>(calls) / Seconds{last - first}.count();
}

void measure(const Options& options) {
  portico_server* server = nullptr;
  check(portico_server_new(nullptr, &server));
  for (const auto& [number, source] : std::views::enumerate(options.models)) {
    check(portico_server_add_source(server, std::format("model{}={}", number, source).c_str()));
  }
  const std::vector<float> values = read_floats(options.input_file);
  const auto length = std::chrono::duration_cast<Clock::duration>(Seconds{options.seconds});
  const Clock::time_point warm = Clock::now() + length / 4;

  std::vector<std::vector<std::future<double>>> rates(options.models.size());
  for (auto [number, callers] : std::views::enumerate(rates)) {
    for (int caller = 0; caller < options.callers; ++caller) {
      portico_request* request = make_request(server, std::format("model{}", number).c_str(), options.shape, values);
      callers.push_back(std::async(std::launch::async, call_in_a_loop, server, request, Period{warm, warm + length},
                                   std::format("{}/{}-{}", options.output_folder, number, caller)));
    }
  }
  for (auto& callers : rates) {
    double rate = 0;
    for (auto& caller : callers) rate += caller.get();
    std::cout << rate << '\n';
  }
  check(portico_server_free(server));
}

}  // namespace

auto main(int argc, char** argv) -> int try {
  Options options;
  CLI::App app{"Calls models through libportico from several threads, then prints each model's calls a second."};
  app.add_option("--models", options.models, "Their files or folders")->required();
  app.add_option("--input", options.input_file, "A file of raw values")->required();
  app.add_option("--shape", options.shape, "The dimensions of the input");
  app.add_option("--outputs", options.output_folder, "A folder for each thread's last outputs, as MODEL-CALLER")
      ->required();
  app.add_option("--callers", options.callers, "Threads for each model")->check(CLI::PositiveNumber);
  app.add_option("--seconds", options.seconds, "How long to time, after a warm-up")->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  measure(options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
