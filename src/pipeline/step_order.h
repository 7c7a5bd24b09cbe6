#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "base/result.h"
#include "serving/pipeline_spec.h"

namespace portico {

struct OrderedStep {
  const StepSpec* spec;
  std::vector<std::size_t> leaders;  ///< The positions, all earlier, of the steps that it reads.
};

/// Fails on a cycle, a name used twice, and a link to no step.
auto order_steps(const std::vector<StepSpec>& steps) -> Result<std::vector<OrderedStep>>;

/// The error, told of the step and of where it is written.
auto about_step(const StepSpec& step, const Error& error) -> Error;

}  // namespace portico
