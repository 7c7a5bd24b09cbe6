#pragma once

// The parts of records that are JSON. A request or a response with nothing but tensors has none.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backend/hosted.h"

namespace portico::python {

auto write_settings(std::string_view runner, const std::filesystem::path& file, const HostOptions& options)
    -> std::string;
auto write_request(const Request& request) -> std::string;
auto write_parameters(std::span<const Parameter> parameters) -> std::string;
auto write_error(const Error& error) -> std::string;

/// A worker's call, without its inputs.
struct Errand {
  ModelCaller::Target target;
  Request request;
};

struct Control {
  std::string action;
  ModelCaller::Target target;
};

// These fail on what no working worker sends.
auto read_facts(std::string_view details) -> Result<HostedFacts>;
auto read_errand(std::string_view details) -> Result<Errand>;
auto read_control(std::string_view details) -> Result<Control>;
auto read_parameters(std::string_view details) -> Result<std::vector<Parameter>>;
auto read_error(std::string_view details) -> Error;

}  // namespace portico::python
