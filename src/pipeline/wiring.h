#pragma once

#include <functional>
#include <memory>

#include "pipeline/graph.h"
#include "serving/pipeline_spec.h"

namespace portico {

/// Makes what a step calls.
using MakeStage = std::function<Result<std::shared_ptr<Stage>>(const StepSpec&)>;

/// What becomes of an output whose step is skipped.
enum class SkippedOutput {
  empty,    ///< It has no rows, which every protocol can say.
  omitted,  ///< The signature calls it optional. So the steps around a group see the skip as their own.
};

/// Resolves every link, works out the pipeline's signature, and checks all that can be known before a request.
/// What the spec leaves open about its inputs and outputs is taken first from `declared`.
auto wire(const PipelineSpec& spec, const DeclaredInterface& declared, SkippedOutput skipped,
          const MakeStage& make_stage) -> Result<Graph>;

/// The input that a port means. The empty name means the only one, or else the only one that is required.
auto find_input(const Signature& signature, const Port& port) -> Result<std::size_t>;

}  // namespace portico
