#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "base/text.h"
#include "protocols/kserve/grpc_codec.h"
#include "schemas/kserve.pb.h"
#include "schemas/wire_fields.h"

namespace portico::kserve {
namespace {

using inference::ModelInferResponse;
using inference::ModelStreamInferResponse;

void mark_final(ModelInferResponse& wire, bool is_final) {
  (*wire.mutable_parameters())["triton_final_response"].set_bool_param(is_final);
}

struct SetParameter {
  inference::InferParameter& wire;

  void operator()(bool value) const { wire.set_bool_param(value); }
  void operator()(std::int64_t value) const { wire.set_int64_param(value); }
  void operator()(std::uint64_t value) const { wire.set_uint64_param(value); }
  void operator()(double value) const { wire.set_double_param(value); }
  void operator()(const std::string& value) const { wire.set_string_param(as_utf8(value)); }
};

/// Messages that follow each other merge, so this one can stand among the fields of another.
void append_parameters(ByteQueue& message, const Response& response, bool is_streamed) {
  ModelInferResponse wire;
  for (const auto& [name, value] : response.parameters) {
    std::visit(SetParameter{(*wire.mutable_parameters())[as_utf8(name)]}, value);
  }
  if (is_streamed) mark_final(wire, response.last);
  message.append(wire.SerializeAsString());
}

void append_description(ByteQueue& message, const NamedTensor& output) {
  using Output = ModelInferResponse::InferOutputTensor;
  const std::string_view type = name_of(output.tensor.type);
  const std::size_t shape_size = packed_size(output.tensor.shape);
  append_field_head(message, ModelInferResponse::kOutputsFieldNumber,
                    field_size(Output::kNameFieldNumber, output.name.size()) +
                        field_size(Output::kDatatypeFieldNumber, type.size()) +
                        field_size(Output::kShapeFieldNumber, shape_size));
  append_text_field(message, Output::kNameFieldNumber, output.name);
  append_text_field(message, Output::kDatatypeFieldNumber, type);
  append_field_head(message, Output::kShapeFieldNumber, shape_size);
  for (const std::int64_t size : output.tensor.shape) append_varints(message, size);
}

/// Field by field, since protobuf's serialiser would copy the tensors, and costs a good part of a tiny request.
auto encode(const ModelVersion& model, const ReplyForm& form, const Response& response, bool is_streamed) -> ByteQueue {
  ByteQueue message = begin_message();
  append_text_field(message, ModelInferResponse::kModelNameFieldNumber, model.spec.name);
  append_text_field(message, ModelInferResponse::kModelVersionFieldNumber, std::to_string(model.spec.version));
  if (!form.id.empty()) append_text_field(message, ModelInferResponse::kIdFieldNumber, form.id);
  if (is_streamed || !response.parameters.empty()) append_parameters(message, response, is_streamed);
  for (const NamedTensor& output : response.outputs) append_description(message, output);
  for (std::size_t index = 0; index < response.outputs.size(); ++index) {
    // An output in shared memory keeps its place in the list, since clients find the others by position.
    const SharedBytes& data = response.outputs[index].tensor.data;
    const bool is_sent = form.delivery_of(index) != Delivery::shared_memory;
    append_field_head(message, ModelInferResponse::kRawOutputContentsFieldNumber, is_sent ? data.view.size() : 0);
    if (is_sent) message.append(data);
  }
  return message;
}

}  // namespace

auto encode_grpc(const ModelVersion& model, const ReplyForm& form, const Response& response) -> ByteQueue {
  return encode(model, form, response, false);
}

auto encode_streamed(const ModelVersion& model, const ReplyForm& form, const Response& response) -> ByteQueue {
  ByteQueue inner = encode(model, form, response, true);
  ByteQueue message;
  append_field_head(message, ModelStreamInferResponse::kInferResponseFieldNumber, inner.size());
  inner.move_to(message, inner.size());
  return message;
}

auto encode_streamed(std::string_view id, const Error& error) -> ByteQueue {
  ModelStreamInferResponse wire;
  wire.set_error_message(as_utf8(error.message));
  wire.mutable_infer_response()->set_id(id);
  mark_final(*wire.mutable_infer_response(), true);
  return ByteQueue{wire.SerializeAsString()};
}

}  // namespace portico::kserve
