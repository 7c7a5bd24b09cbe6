#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <openvino/runtime/core.hpp>

#include "backend/engine.h"

namespace portico::vino {

/// OpenVINO's name for the device. One that chooses among others is "CPU" where there is no other.
auto find_device(const ov::Core& core, std::string_view name) -> Result<std::string>;

/// Here and below, the options' device is one that `find_device` gave.
auto runs_on_cpu(const LoadOptions& options) -> bool;

/// On the CPU, removes the properties that only other devices know. Returns a note for each.
auto drop_foreign_properties(LoadOptions& options) -> std::vector<std::string>;

/// All that the CPU plugin is asked for.
auto cpu_properties(const ov::Core& core, const LoadOptions& options) -> ov::AnyMap;

/// May alter `model`, but keeps the order of its inputs and outputs. Lets OpenVINO's exceptions through.
auto compile(ov::Core core, const std::shared_ptr<ov::Model>& model, const LoadOptions& options)
    -> Result<ov::CompiledModel>;

/// For an export of what `compile` gave with the same options. Lets OpenVINO's exceptions through.
auto import_for_cpu(ov::Core core, const ov::Tensor& exported, const LoadOptions& options) -> ov::CompiledModel;

}  // namespace portico::vino
