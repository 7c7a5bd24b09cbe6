#include "engines/openvino/request_replica.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <openvino/runtime/infer_request.hpp>

#include "base/text.h"
#include "engines/openvino/errors.h"
#include "engines/openvino/narrowing.h"
#include "engines/openvino/ports.h"
#include "tensor/strings.h"

namespace portico::vino {
namespace {

auto view_of(const Tensor& tensor) -> ov::Tensor {
  const ov::Shape shape(tensor.shape.begin(), tensor.shape.end());
  if (tensor.type != DType::bytes && !tensor.data.view.empty()) {
    // The plugins ask for writable memory, but only read it.
    return {element_type_of(tensor.type), shape, static_cast<void*>(const_cast<std::byte*>(tensor.data.view.data()))};
  }
  ov::Tensor copy{element_type_of(tensor.type), shape};
  if (tensor.type == DType::bytes) std::ranges::copy(strings_of(tensor), copy.data<std::string>());
  return copy;
}

class RequestReplica final : public Replica {
 public:
  RequestReplica(std::shared_ptr<Program> program, std::shared_ptr<const Signature> signature)
      : program_{std::move(program)}, signature_{std::move(signature)} {}

  /// Makes a request of the program's present compiled model, unless it has one.
  auto prepare() -> Result<void> {
    PORTICO_ASSIGN(auto model, program_->compiled());
    if (model == model_) return {};
    request_ = model->create_infer_request();
    has_state_ = !request_.query_state().empty();
    inputs_ = model->inputs();
    outputs_ = model->outputs();
    model_ = std::move(model);
    return {};
  }

  auto run(const Batch& batch, OutputAllocator& allocator) -> Result<std::vector<Tensor>> override try {
    PORTICO_TRY(prepare());
    for (std::size_t index = 0; index < batch.inputs.size(); ++index) PORTICO_TRY(bind(index, *batch.inputs[index]));
    if (has_state_) request_.reset_state();  // What one caller leaves must not reach the next.
    request_.infer();

    std::vector<Tensor> outputs(batch.outputs.size());
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      PORTICO_ASSIGN(outputs[slot], copy_output(batch.outputs[slot], allocator));
    }
    return outputs;
  } catch (const std::exception& error) {
    program_->discard(model_);
    return run_failure(error);
  }

 private:
  auto bind(std::size_t index, const Tensor& input) -> Result<void> {
    const std::string& name = signature_->inputs[index].name;
    PORTICO_TRY(check_narrowing(name, input));
    const ov::PartialShape& bounds = inputs_[index].get_partial_shape();
    const auto within = [](const ov::Dimension& range, std::int64_t size) { return range.compatible(size); };
    if (bounds.rank().is_static() && !std::ranges::equal(bounds, input.shape, within)) {
      return invalid("input {} has shape {}, expected {}", quote(name), describe(input.shape), bounds.to_string());
    }
    request_.set_tensor(inputs_[index], view_of(input));
    return {};
  }

  /// The request writes its next results over these.
  auto copy_output(std::size_t index, OutputAllocator& allocator) -> Result<Tensor> {
    const ov::Tensor result = request_.get_tensor(outputs_[index]);
    const DType type = signature_->outputs[index].type;
    const ov::Shape& sizes = result.get_shape();  // Valid only until the next call.
    Shape shape(sizes.begin(), sizes.end());
    if (type == DType::bytes) {
      StringTensorBuilder builder;
      for (const auto& element : std::span{result.data<std::string>(), result.get_size()}) builder.append(element);
      return std::move(builder).finish(std::move(shape));
    }
    PORTICO_ASSIGN(Buffer buffer, allocator.allocate(index, result.get_byte_size()));
    std::ranges::copy(Bytes{static_cast<const std::byte*>(result.data()), buffer.view.size()}, buffer.view.begin());
    return Tensor{type, std::move(shape), std::move(buffer).freeze()};
  }

  std::shared_ptr<Program> program_;
  std::shared_ptr<const Signature> signature_;
  std::shared_ptr<ov::CompiledModel> model_;
  std::vector<ov::Output<const ov::Node>> inputs_;
  std::vector<ov::Output<const ov::Node>> outputs_;
  ov::InferRequest request_;
  bool has_state_ = false;
};

}  // namespace

auto make_replica(std::shared_ptr<Program> program, std::shared_ptr<const Signature> signature)
    -> Result<std::unique_ptr<Replica>> {
  auto replica = std::make_unique<RequestReplica>(std::move(program), std::move(signature));
  PORTICO_TRY(replica->prepare());
  return replica;
}

}  // namespace portico::vino
