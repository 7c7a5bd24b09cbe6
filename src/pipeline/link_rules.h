#pragma once

// What may flow along a link, and what follows from that for a pipeline's own inputs and outputs.

#include <span>
#include <vector>

#include "backend/signature.h"
#include "serving/pipeline_spec.h"
#include "tensor/tensor.h"

namespace portico {

/// False only if no tensor could fit both. With `loose_shapes`, only types count.
auto can_feed(const TensorSpec& from, const TensorSpec& to, bool loose_shapes) -> bool;

/// The input, narrowed to what its readers take. If they agree on nothing but encoded pictures or text, it is those.
/// Where they disagree altogether, `can_feed` fails for one of them.
auto infer_input(const PipelineInput& input, std::span<const TensorSpec> readers, bool loose_shapes) -> TensorSpec;

/// Describes a tensor that comes from one or the other. Their types must agree, if both are known.
auto either_of(TensorSpec one, const TensorSpec& other) -> TensorSpec;

/// Call it only if there is a shape.
auto ranges_of(const TensorSpec& spec) -> std::vector<SizeRange>;

/// Lets axis 0 have any size. A scalar's shape becomes unknown.
void free_rows(TensorSpec& spec);

/// What stands for an output that no step has made. Free axes have size 0.
auto no_rows_of(const TensorSpec& spec) -> Tensor;

/// Adds or removes a leading axis of size 1, if the tensor then fits and otherwise would not.
void fit_row_axis(Tensor& tensor, const TensorSpec& spec);

}  // namespace portico
