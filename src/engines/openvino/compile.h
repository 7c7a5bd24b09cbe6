#pragma once

#include <memory>

#include <openvino/runtime/core.hpp>

#include "backend/engine.h"

namespace portico::vino {

auto runs_on_cpu(const LoadOptions& options) -> bool;

/// May alter `model`, but keeps the order of its inputs and outputs. Lets OpenVINO's exceptions through.
auto compile(ov::Core& core, const std::shared_ptr<ov::Model>& model, const LoadOptions& options)
    -> Result<ov::CompiledModel>;

}  // namespace portico::vino
