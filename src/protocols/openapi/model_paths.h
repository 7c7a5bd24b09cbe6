#pragma once

#include <optional>

#include <boost/json/object.hpp>

#include "serving/example.h"
#include "serving/model_version.h"

namespace portico::openapi {

struct DescribedModel {
  ModelHandle version;
  std::optional<Example> example;
};

/// Adds the routes that have the model's name in their path, with its default signature.
void add_model_paths(boost::json::object& paths, const DescribedModel& model);

}  // namespace portico::openapi
