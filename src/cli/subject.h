#pragma once

// What the commands that call a model make of their arguments.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "client/url.h"
#include "tuning/workload.h"

namespace portico::cli {

/// Any other URL names a repository.
auto names_server(std::string_view source) -> bool;

/// `model` is the value of --model.
auto url_of_model(std::string_view source, const std::optional<std::string>& model) -> Result<client::ModelUrl>;

auto read_workload(std::span<const std::string> inputs, std::span<const tuning::WantedShape> shapes,
                   const client::ModelMetadata& metadata) -> Result<tuning::Workload>;

}  // namespace portico::cli
