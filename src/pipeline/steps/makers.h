#pragma once

// One function for each kind of settings.

#include <memory>

#include "pipeline/steps/steps.h"

namespace portico::steps {

using Made = Result<std::unique_ptr<const BuiltInStep>>;
using Outputs = Result<std::vector<Tensor>>;

auto make(const DecodeImageStep& settings) -> Made;
auto make(const ResizeStep& settings) -> Made;
auto make(const CropStep& settings) -> Made;

auto make(const RestoreBoxesStep& settings) -> Made;
auto make(const NmsStep& settings) -> Made;
auto make(const FindRegionsStep& settings) -> Made;

auto make(const TopKStep& settings) -> Made;
auto make(const CtcDecodeStep& settings) -> Made;
auto make(const CompareStep& settings) -> Made;

/// A `Frame` for each picture.
inline auto frame_spec() -> TensorSpec { return {"frame", DType::i64, Shape{any_size, 6}}; }

}  // namespace portico::steps
