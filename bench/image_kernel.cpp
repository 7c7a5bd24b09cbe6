// Converts one picture to a normalised 224 x 224 FP32 tensor over and over, and prints the CPU seconds each took.

#include <array>
#include <cstdio>
#include <ctime>
#include <exception>
#include <fstream>
#include <print>
#include <sstream>
#include <stdexcept>
#include <string>

#include <CLI/CLI.hpp>

#include "media/image_input.h"

namespace portico {
namespace {

struct Options {
  std::string picture;
  std::string tensor;
  int repeats = 1;
  bool exact_decode = false;
};

auto measure(const Options& options) -> Result<double> {
  std::ostringstream file;
  file << std::ifstream{options.picture, std::ios::binary}.rdbuf();
  const std::array batch{file.view()};
  PORTICO_ASSIGN(ImageSettings settings, image_preset("imagenet"));
  settings.exact_decode = options.exact_decode;
  PORTICO_ASSIGN(const ImageInput input, ImageInput::plan({.shape = Shape{1, 3, 224, 224}}, settings));

  PORTICO_ASSIGN(const Tensor first, input.convert(batch, {}));
  std::ofstream{options.tensor, std::ios::binary} << as_text(first.data.view);
  const std::clock_t start = std::clock();
  for (int i = 0; i < options.repeats; ++i) PORTICO_TRY(input.convert(batch, {}));
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / options.repeats;
}

}  // namespace
}  // namespace portico

auto main(int argc, char** argv) -> int try {
  portico::Options options;
  CLI::App app{"Times the preset `imagenet` on one picture"};
  app.add_option("picture", options.picture)->required()->check(CLI::ExistingFile);
  app.add_option("tensor", options.tensor, "Where to write the values, for checking")->required();
  app.add_option("--repeats", options.repeats)->check(CLI::PositiveNumber);
  app.add_flag("--exact-decode", options.exact_decode);
  CLI11_PARSE(app, argc, argv);

  const auto seconds = portico::measure(options);
  if (!seconds) throw std::runtime_error{seconds.error().message};
  std::println("{}", *seconds);
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
