#include "engines/onnxruntime/session_replica.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <absl/cleanup/cleanup.h>

#include "base/text.h"
#include "engines/onnxruntime/arguments.h"
#include "engines/onnxruntime/element_types.h"
#include "engines/onnxruntime/errors.h"
#include "tensor/strings.h"

namespace portico::ort {
namespace {

auto string_value_of(const Tensor& tensor) -> Ort::Value {
  auto value = Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions{}, tensor.shape.data(), tensor.shape.size(),
                                        element_type_of(DType::bytes));
  Bytes rest = tensor.data.view;
  for (std::size_t index = 0; !rest.empty(); ++index) {
    const std::string_view element = take_string(rest);
    std::ranges::copy(element, value.GetResizedStringTensorElementBuffer(index, element.size()));
  }
  return value;
}

auto string_tensor_of(const Ort::Value& value, Shape shape) -> Tensor {
  StringTensorBuilder builder;
  const std::size_t count = element_count(shape);
  for (std::size_t index = 0; index < count; ++index) builder.append(value.GetStringTensorElement(index));
  return std::move(builder).finish(std::move(shape));
}

/// The declared shape, with the inputs' rows if its own are free. Nothing if the inputs are empty or differ in rows.
auto foreseen_shape(const TensorSpec& output, const Batch& batch) -> std::optional<Shape> {
  std::optional<Shape> shape = output.shape;
  if (shape->empty() || shape->front() != any_size) return shape;
  std::int64_t& rows = shape->front();
  for (const Tensor* input : batch.inputs) {
    if (!input) continue;
    if (input->shape.empty() || input->data.view.empty()) return std::nullopt;
    if (rows != any_size && rows != input->shape.front()) return std::nullopt;
    rows = input->shape.front();
  }
  if (!checked_element_count(*shape)) return std::nullopt;
  return shape;
}

class SessionReplica final : public Replica {
 public:
  explicit SessionReplica(Session& session) : session_{session}, preallocated_{session.preallocated} {}

  auto run(const Batch& batch, OutputAllocator& allocator) -> Result<std::vector<Tensor>> override try {
    return compute(batch, allocator);
  } catch (const std::exception& error) {
    if (std::ranges::none_of(batch.outputs, [&](auto output) { return preallocated_[output]; }))
      return run_failure(error);

    // Exporters declare wrong output shapes often enough. If that was the fault, stop trusting them.
    const auto trusted = std::exchange(preallocated_, std::vector<bool>(preallocated_.size()));
    auto outputs = run(batch, allocator);
    if (!outputs) preallocated_ = trusted;
    return outputs;
  }

 private:
  auto compute(const Batch& batch, OutputAllocator& allocator) -> Result<std::vector<Tensor>> {
    const absl::Cleanup release_arguments = [this] {
      inputs_.clear();
      outputs_.clear();
    };

    const Signature& signature = session_.signature;
    for (std::size_t index = 0; index < batch.inputs.size(); ++index) {
      const Tensor* input = batch.inputs[index];
      if (!input) continue;
      if (input->type == DType::bytes) {
        inputs_.add(signature.inputs[index].name, string_value_of(*input));
      } else {
        inputs_.add_input(signature.inputs[index].name, *input);
      }
    }

    std::vector<Tensor> outputs(batch.outputs.size());
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      const std::size_t index = batch.outputs[slot];
      const TensorSpec& spec = signature.outputs[index];
      auto shape = preallocated_[index] ? foreseen_shape(spec, batch) : std::nullopt;
      if (!shape) {
        outputs_.add(spec.name, Ort::Value{nullptr});
        continue;
      }
      PORTICO_ASSIGN(Buffer buffer, allocator.allocate(index, element_count(*shape) * width_of(spec.type)));
      outputs[slot] = {spec.type, *std::move(shape), std::move(buffer).freeze()};
      outputs_.add_output(spec.name, outputs[slot]);
    }

    session_.handle.Run(options_, inputs_.names(), inputs_.values(), inputs_.size(), outputs_.names(),
                        outputs_.values(), outputs_.size());

    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      if (outputs_.is_view(slot)) {
        outputs_.collect(slot, outputs[slot]);
        continue;
      }
      const TensorSpec& spec = signature.outputs[batch.outputs[slot]];
      PORTICO_ASSIGN(outputs[slot], adopt(std::move(outputs_.values()[slot]), spec));
    }
    return outputs;
  }

  auto adopt(Ort::Value value, const TensorSpec& spec) const -> Result<Tensor> {
    if (!value || !value.HasValue()) {
      return invalid("the model gave its optional output {} no value; ask only for the others", quote(spec.name));
    }
    ONNXTensorElementDataType type{};
    Ort::Value::Shape sizes{};
    value.GetTensorElementTypeAndShapeDataReference(type, sizes);
    PORTICO_CHECK(type == element_type_of(spec.type));
    Shape shape(sizes.shape, sizes.shape + sizes.shape_len);
    if (spec.type == DType::bytes) return string_tensor_of(value, std::move(shape));

    const Bytes data{static_cast<const std::byte*>(value.GetTensorRawData()),
                     element_count(shape) * width_of(spec.type)};
    if (inputs_.lends(data.data()) || outputs_.lends(data.data()))
      return Tensor{spec.type, std::move(shape), Buffer::copy_of(data).freeze()};
    return Tensor{spec.type, std::move(shape), {data, std::make_shared<Ort::Value>(std::move(value))}};
  }

  Session& session_;
  std::vector<bool> preallocated_;
  Ort::RunOptions options_;
  Arguments inputs_;
  Arguments outputs_;
};

}  // namespace

auto make_replica(Session& session) -> std::unique_ptr<Replica> { return std::make_unique<SessionReplica>(session); }

}  // namespace portico::ort
