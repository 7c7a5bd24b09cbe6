#include <cstdint>
#include <string>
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

auto encode(const ModelVersion& model, const ReplyForm& form, const Response& response, bool is_streamed) -> ByteQueue {
  thread_local ModelInferResponse wire;  // Keeps its allocations.
  wire.Clear();
  wire.set_model_name(model.spec.name);
  wire.set_model_version(std::to_string(model.spec.version));
  if (!form.id.empty()) wire.set_id(form.id);
  for (const auto& [name, value] : response.parameters) {
    std::visit(SetParameter{(*wire.mutable_parameters())[as_utf8(name)]}, value);
  }
  if (is_streamed) mark_final(wire, response.last);
  for (const auto& [name, tensor] : response.outputs) {
    auto& output = *wire.add_outputs();
    output.set_name(name);
    output.set_datatype(name_of(tensor.type));
    output.mutable_shape()->Add(tensor.shape.begin(), tensor.shape.end());
  }

  constexpr std::size_t usual_size = 256;
  std::string described;
  described.reserve(usual_size);
  PORTICO_CHECK(wire.AppendToString(&described));
  ByteQueue message{std::move(described)};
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
