// Blocking calls through libportico in a loop. It takes the flags of bare_engine, for a model with one FP32 input.

#include <cstdint>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "portico/portico.h"
#include "timed_loop.h"

namespace {

struct Options {
  std::string model;
  std::string input_file;
  std::vector<std::int64_t> shape;
  std::string output_file;
  int warm_up = 1;
  int runs = 1;
};

void check(portico_error* error) {
  if (error) throw std::runtime_error{portico_error_message(error)};
}

auto read_floats(const std::string& path) -> std::vector<float> {
  std::vector<float> values(std::filesystem::file_size(path) / sizeof(float));
  std::ifstream file{path, std::ios::binary};
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(values.size() * sizeof(float)));
  return values;
}

void write_outputs(const portico_response* response, const std::string& path) {
  std::ofstream file{path, std::ios::binary};
  file.exceptions(std::ios::failbit | std::ios::badbit);
  for (std::size_t position = 0; position < portico_response_output_count(response); ++position) {
    const portico_tensor* tensor = nullptr;
    check(portico_response_output(response, position, &tensor));
    file.write(static_cast<const char*>(portico_tensor_data(tensor)),
               static_cast<std::streamsize>(portico_tensor_size(tensor)));
  }
}

auto make_request(const portico_server* server, const Options& options, const std::vector<float>& values)
    -> portico_request* {
  portico_metadata* metadata = nullptr;
  const portico_spec* input = nullptr;
  portico_request* request = nullptr;
  check(portico_server_metadata(server, "model", nullptr, &metadata));
  check(portico_metadata_input(metadata, 0, &input));
  check(portico_request_new("model", nullptr, &request));
  check(portico_request_set_input(request, portico_spec_name(input), PORTICO_TYPE_FP32, options.shape.data(),
                                  options.shape.size(), values.data(), values.size() * sizeof(float)));
  portico_metadata_free(metadata);
  return request;
}

void measure(const Options& options) {
  portico_server* server = nullptr;
  check(portico_server_new(nullptr, &server));
  check(portico_server_add_source(server, ("model=" + options.model).c_str()));
  const std::vector<float> values = read_floats(options.input_file);
  portico_request* request = make_request(server, options, values);
  portico_response* response = nullptr;
  const auto run = [&](int count) {
    for (int done = 0; done < count; ++done) {
      portico_response_free(response);
      check(portico_infer(server, request, &response));
    }
  };

  portico::bench::time_loop(run, options.warm_up, options.runs);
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
