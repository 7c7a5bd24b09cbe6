// Blocking calls through libportico in a loop. It takes the flags of bare_engine, for a model with one FP32 input.

#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "embedded.h"
#include "timed_loop.h"

namespace {

using namespace portico::bench;

struct Options {
  std::string model;
  std::string input_file;
  std::vector<std::int64_t> shape;
  std::string output_file;
  int warm_up = 1;
  int runs = 1;
};

void measure(const Options& options) {
  portico_server* server = nullptr;
  check(portico_server_new(nullptr, &server));
  check(portico_server_add_source(server, ("model=" + options.model).c_str()));
  const std::vector<float> values = read_floats(options.input_file);
  portico_request* request = make_request(server, "model", options.shape, values);
  portico_response* response = nullptr;
  const auto run = [&](int count) {
    for (int done = 0; done < count; ++done) {
      portico_response_free(response);
      check(portico_infer(server, request, &response));
    }
  };

  time_loop(run, options.warm_up, options.runs);
  write_outputs(response, options.output_file);
  portico_response_free(response);
  portico_request_free(request);
  check(portico_server_free(server));
}

}  // namespace

auto main(int argc, char** argv) -> int try {
  Options options;
  CLI::App app{"Calls a model through libportico in a loop, then prints the loop's CPU and wall time in nanoseconds."};
  app.add_option("--model", options.model, "The model's file")->required();
  app.add_option("--input", options.input_file, "A file of raw values")->required();
  app.add_option("--shape", options.shape, "The dimensions of the input");
  app.add_option("--output", options.output_file, "Receives the raw values of the last call's outputs")->required();
  app.add_option("--warm-up", options.warm_up, "Calls before the timing starts");
  app.add_option("--runs", options.runs, "Calls to time")->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  measure(options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
