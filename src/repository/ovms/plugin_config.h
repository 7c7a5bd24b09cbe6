#pragma once

#include "base/result.h"
#include "repository/yaml.h"
#include "serving/model_spec.h"

namespace portico::ovms {

/// Precision, and the streams and threads of a CPU, become the spec's own fields; the rest goes to OpenVINO.
/// The spec's device and replicas must have been read.
auto read_plugin_config(const yaml::Value& value, ModelSpec& spec) -> Result<void>;

/// Whether that left the precision to OpenVINO, which would have lowered it on this machine.
auto would_use_bf16(const ModelSpec& spec) -> bool;

}  // namespace portico::ovms
