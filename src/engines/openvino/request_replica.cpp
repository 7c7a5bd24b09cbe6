#include "engines/openvino/request_replica.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/inlined_vector.h>
#include <openvino/runtime/infer_request.hpp>

#include "base/text.h"
#include "engines/openvino/errors.h"
#include "engines/openvino/narrowing.h"
#include "engines/openvino/ports.h"
#include "tensor/strings.h"

namespace portico::vino {
namespace {

using Buffers = absl::InlinedVector<std::optional<Buffer>, 4>;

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

/// Whether a run can be given the memory for this output. A request keeps one tensor for an input that is also an
/// output, so binding that would replace the input.
auto can_bind(const ov::Output<const ov::Node>& port, std::span<const ov::Output<const ov::Node>> inputs) -> bool {
  const auto is_same = [&](const auto& input) { return input.get_tensor_ptr() == port.get_tensor_ptr(); };
  return std::ranges::none_of(inputs, is_same) && port.get_element_type() != ov::element::string &&
         port.get_partial_shape().is_static() && ov::shape_size(port.get_shape()) > 0;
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
    spares_.clear();
    for (const auto& port : outputs_) {
      spares_.push_back(can_bind(port, inputs_) ? request_.get_tensor(port) : ov::Tensor{});
    }
    model_ = std::move(model);
    return {};
  }

  auto run(const Batch& batch, OutputAllocator& allocator) -> Result<std::vector<Tensor>> override try {
    PORTICO_TRY(prepare());
    for (std::size_t index = 0; index < batch.inputs.size(); ++index) PORTICO_TRY(bind(index, *batch.inputs[index]));
    PORTICO_ASSIGN(auto buffers, bind_outputs(batch.outputs, allocator));
    if (has_state_) request_.reset_state();  // What one caller leaves must not reach the next.
    request_.infer();

    std::vector<Tensor> outputs(batch.outputs.size());
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      PORTICO_ASSIGN(outputs[slot], take_output(batch.outputs[slot], std::move(buffers[slot]), allocator));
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

  /// Gives a buffer for each wanted output that can be bound. The request remembers where it last wrote, so the
  /// unwanted ones are bound too, or it would write into an earlier caller's memory.
  auto bind_outputs(std::span<const std::size_t> wanted, OutputAllocator& allocator) -> Result<Buffers> {
    Buffers buffers(wanted.size());
    for (std::size_t index = 0; index < outputs_.size(); ++index) {
      ov::Tensor target = spares_[index];
      if (!target) continue;
      if (const auto slot = std::ranges::find(wanted, index); slot != wanted.end()) {
        PORTICO_ASSIGN(Buffer buffer, allocator.allocate(index, target.get_byte_size()));
        target = {target.get_element_type(), target.get_shape(), static_cast<void*>(buffer.view.data())};
        buffers[slot - wanted.begin()] = std::move(buffer);
      }
      request_.set_tensor(outputs_[index], target);
    }
    return buffers;
  }

  /// Copies what is not in `buffer` already, since the request writes its next results over its own memory.
  auto take_output(std::size_t index, std::optional<Buffer> buffer, OutputAllocator& allocator) -> Result<Tensor> {
    const ov::Tensor result = request_.get_tensor(outputs_[index]);
    const DType type = signature_->outputs[index].type;
    const ov::Shape& sizes = result.get_shape();  // Valid only until the next call.
    Shape shape(sizes.begin(), sizes.end());
    if (type == DType::bytes) {
      StringTensorBuilder builder;
      for (const auto& element : std::span{result.data<std::string>(), result.get_size()}) builder.append(element);
      return std::move(builder).finish(std::move(shape));
    }
    const Bytes data{static_cast<const std::byte*>(result.data()), result.get_byte_size()};
    if (!buffer) {
      PORTICO_ASSIGN(buffer, allocator.allocate(index, data.size()));
    }
    if (data.data() != buffer->view.data()) std::ranges::copy(data, buffer->view.begin());
    return Tensor{type, std::move(shape), std::move(*buffer).freeze()};
  }

  std::shared_ptr<Program> program_;
  std::shared_ptr<const Signature> signature_;
  std::shared_ptr<ov::CompiledModel> model_;
  std::vector<ov::Output<const ov::Node>> inputs_;
  std::vector<ov::Output<const ov::Node>> outputs_;
  ov::InferRequest request_;
  std::vector<ov::Tensor> spares_;  ///< Where each bound output goes when nobody wants it.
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
