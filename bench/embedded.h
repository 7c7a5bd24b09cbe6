#pragma once

// What the programs that call libportico share. Its errors become exceptions.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "portico/portico.h"

namespace portico::bench {

inline void check(portico_error* error) {
  if (error) throw std::runtime_error{portico_error_message(error)};
}

inline auto read_floats(const std::string& path) -> std::vector<float> {
  std::vector<float> values(std::filesystem::file_size(path) / sizeof(float));
  std::ifstream file{path, std::ios::binary};
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.read(reinterpret_cast<char*>(values.data()), static_cast<std::streamsize>(values.size() * sizeof(float)));
  return values;
}

inline void write_outputs(const portico_response* response, const std::string& path) {
  std::ofstream file{path, std::ios::binary};
  file.exceptions(std::ios::failbit | std::ios::badbit);
  for (std::size_t position = 0; position < portico_response_output_count(response); ++position) {
    const portico_tensor* tensor = nullptr;
    check(portico_response_output(response, position, &tensor));
    file.write(static_cast<const char*>(portico_tensor_data(tensor)),
               static_cast<std::streamsize>(portico_tensor_size(tensor)));
  }
}

/// For a model with one FP32 input.
inline auto make_request(const portico_server* server, const char* model, const std::vector<std::int64_t>& shape,
                         const std::vector<float>& values) -> portico_request* {
  portico_metadata* metadata = nullptr;
  const portico_spec* input = nullptr;
  portico_request* request = nullptr;
  check(portico_server_metadata(server, model, nullptr, &metadata));
  check(portico_metadata_input(metadata, 0, &input));
  check(portico_request_new(model, nullptr, &request));
  check(portico_request_set_input(request, portico_spec_name(input), PORTICO_TYPE_FP32, shape.data(), shape.size(),
                                  values.data(), values.size() * sizeof(float)));
  portico_metadata_free(metadata);
  return request;
}

}  // namespace portico::bench
