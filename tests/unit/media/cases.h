#pragma once

#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "media/image_input.h"
#include "support/results.h"

namespace portico::testing {

/// A file that make_cases.py wrote.
inline auto case_file(const std::string& name) -> std::string {
  const std::ifstream file{std::filesystem::path{IMAGE_CASES} / name, std::ios::binary};
  if (!file) throw std::runtime_error{"there is no case " + name};
  std::ostringstream contents;
  contents << file.rdbuf();
  return contents.str();
}

inline auto convert_one(std::string_view file, DType type, Shape shape, const ImageSettings& settings = {},
                        const ImageLimits& limits = {}) -> Result<Tensor> {
  return must(ImageInput::plan({.type = type, .shape = std::move(shape)}, settings)).convert(std::array{file}, limits);
}

}  // namespace portico::testing
