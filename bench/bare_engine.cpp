// ONNX Runtime in a loop on one thread: what a model costs with no server around it.
// It shares no code with Portico, so that a slow adapter cannot hide in the limit that it is measured against.

#include <cstdint>
#include <exception>
#include <fstream>
#include <iostream>
#include <ranges>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>
#include <core/session/onnxruntime_cxx_api.h>

#include "timed_loop.h"

namespace {

struct Options {
  std::string model;
  std::vector<std::string> input_files;
  std::vector<std::vector<std::int64_t>> shapes;
  std::string output_file;
  int warm_up = 1;
  int runs = 1;
};

auto c_strings(const std::vector<std::string>& names) -> std::vector<const char*> {
  return names | std::views::transform([](const auto& name) { return name.c_str(); }) | std::ranges::to<std::vector>();
}

auto read_inputs(const Ort::Session& session, const Options& options) -> std::vector<Ort::Value> {
  const Ort::AllocatorWithDefaultOptions allocator;
  std::vector<Ort::Value> inputs;
  for (std::size_t index = 0; index < session.GetInputCount(); ++index) {
    const auto& shape = options.shapes.at(index);
    const auto type = session.GetInputTypeInfo(index).GetTensorTypeAndShapeInfo().GetElementType();
    auto& input = inputs.emplace_back(Ort::Value::CreateTensor(allocator, shape.data(), shape.size(), type));
    std::ifstream file{options.input_files.at(index), std::ios::binary};
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.read(input.GetTensorMutableData<char>(), static_cast<std::streamsize>(input.GetTensorSizeInBytes()));
  }
  return inputs;
}

void write_outputs(const std::vector<Ort::Value>& outputs, const std::string& path) {
  std::ofstream file{path, std::ios::binary};
  file.exceptions(std::ios::failbit | std::ios::badbit);
  for (const auto& output : outputs)
    file.write(output.GetTensorData<char>(), static_cast<std::streamsize>(output.GetTensorSizeInBytes()));
}

void measure(const Options& options) {
  const Ort::Env environment{ORT_LOGGING_LEVEL_ERROR};
  Ort::SessionOptions settings;
  settings.SetIntraOpNumThreads(1).SetInterOpNumThreads(1);
  Ort::Session session{environment, options.model.c_str(), settings};

  const auto input_names = session.GetInputNames();
  const auto output_names = session.GetOutputNames();
  const auto input_keys = c_strings(input_names);
  const auto output_keys = c_strings(output_names);
  const auto inputs = read_inputs(session, options);
  // The first run allocates the outputs, and the others write over them.
  std::vector<Ort::Value> outputs(output_names.size());
  const Ort::RunOptions run_options;
  const auto run = [&](int count) {
    for (int done = 0; done < count; ++done)
      session.Run(run_options, input_keys.data(), inputs.data(), inputs.size(), output_keys.data(), outputs.data(),
                  outputs.size());
  };

  portico::bench::time_loop(run, options.warm_up, options.runs);
  write_outputs(outputs, options.output_file);
}

}  // namespace

auto main(int argc, char** argv) -> int try {
  Options options;
  CLI::App app{"Runs an ONNX model in a loop, then prints the loop's CPU time and wall time in nanoseconds."};
  app.add_option("--model", options.model, "The ONNX file")->required();
  app.add_option("--input", options.input_files, "A file of raw values; once per input, in the model's order");
  app.add_option("--shape", options.shapes, "The dimensions of an input; once per input");
  app.add_option("--output", options.output_file, "Receives the raw values of the last run's outputs")->required();
  app.add_option("--warm-up", options.warm_up, "Runs before the timing starts");
  app.add_option("--runs", options.runs, "Runs to time")->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  measure(options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
