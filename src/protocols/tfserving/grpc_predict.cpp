#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include <absl/container/inlined_vector.h>

#include "base/text.h"
#include "protocols/tfserving/descriptions.h"
#include "protocols/tfserving/tensor_proto.h"
#include "schemas/parsed_size.h"
#include "schemas/wire_fields.h"
#include "serving/decoding.h"
#include "transport/protobuf_method.h"

namespace portico::tfserving {
namespace {

using google::protobuf::Arena;
using transport::GrpcCall;
using transport::Payload;

/// Each costs far more to hold than to send.
constexpr std::size_t most_tensors = 16384;
/// Or a few bytes from a client would take as much memory and time as the largest request.
constexpr std::size_t most_repeated_bytes = 64UZ << 20;
constexpr std::size_t largest_filled_on_loop = 256UZ << 10;

/// Small messages take nothing from the heap.
struct StackArena {
  StackArena() : arena{first_block.data(), first_block.size()} {}

  alignas(std::max_align_t) std::array<char, 4UZ << 10> first_block;
  Arena arena;
};

/// A PredictRequest whose tensors' contents stay in the message, which must outlive it.
class WireRequest {
 public:
  struct Input {
    std::string_view name;
    WireTensor tensor;
  };

  explicit WireRequest(const Payload& message) : bytes_{message.bytes.view}, parsed_{message.lease.budget()} {}

  auto parse() -> Result<void> {
    if (!std::in_range<int>(bytes_.size())) return fail(Errc::too_large, "a protobuf message must be under 2 GiB");
    const bool is_whole = split_fields(
        bytes_, wire::PredictRequest::kInputsFieldNumber, [this](Bytes entry) { return parse_input(entry); },
        [this](Bytes fields) { return merge(fields, *rest_); });
    PORTICO_TRY(room_);
    if (!is_whole) return transport::malformed_message("tensorflow.serving.PredictRequest");
    if (inputs_.size() + rest_->output_filter_size() <= most_tensors) return {};
    return too_many_tensors();
  }

  auto spec() const -> const wire::ModelSpec& { return rest_->model_spec(); }
  auto inputs() const -> std::span<const Input> { return inputs_; }
  auto output_filter() const -> const auto& { return rest_->output_filter(); }

 private:
  static auto too_many_tensors() -> Failure {
    return invalid("the request names more inputs and outputs than the limit of {}", most_tensors);
  }

  /// An entry of a map has its key in field 1, as a StringValue does, and its value in field 2.
  auto parse_input(Bytes entry) -> bool {
    if (inputs_.size() == most_tensors) room_ = too_many_tensors();
    auto& key = *Arena::Create<google::protobuf::StringValue>(&memory_.arena);
    WireTensor tensor{Arena::Create<tensorflow::TensorProto>(&memory_.arena)};
    const bool is_whole = split_fields(
        entry, 2, [&](Bytes value) { return parse_tensor(value, tensor); },
        [&](Bytes fields) { return merge(fields, key); });
    inputs_.push_back({key.value(), tensor});
    return is_whole && room_.has_value();
  }

  auto parse_tensor(Bytes value, WireTensor& tensor) -> bool {
    const auto keep_content = [&](Bytes content) {
      tensor.content = content;
      return true;
    };
    return split_fields(value, tensorflow::TensorProto::kTensorContentFieldNumber, keep_content,
                        [&](Bytes fields) { return merge(fields, *tensor.fields); });
  }

  auto merge(Bytes fields, google::protobuf::Message& message) -> bool {
    if (room_ && bytes_.size() > largest_decoded_on_loop) {
      room_ = parsed_.grow(parsed_size(fields, *message.GetDescriptor()));
    }
    return room_ && message.MergeFromString(as_text(fields));
  }

  Bytes bytes_;
  Lease parsed_;
  Result<void> room_;
  StackArena memory_;
  wire::PredictRequest* rest_ = Arena::Create<wire::PredictRequest>(&memory_.arena);
  absl::InlinedVector<Input, 4> inputs_;
};

auto about_input(std::string_view name, const Error& error) -> Failure {
  return Failure{error.within("input " + quote(name))};
}

auto total_to_fill(const WireRequest& request, std::size_t limit) -> Result<std::size_t> {
  std::size_t total = 0;
  std::size_t repeated = 0;
  for (const auto& [name, tensor] : request.inputs()) {
    const auto parts = size_to_fill(tensor);
    if (!parts) return about_input(name, parts.error());
    const std::size_t size = parts->listed + parts->repeated;
    if (size > limit - total) {
      return fail(Errc::too_large,
                  "input {} takes {} once its shape is filled, which is over the request limit of {}; check the "
                  "shape, or raise --max-request-size",
                  quote(name), describe_size(size), describe_size(limit));
    }
    total += size;
    repeated += parts->repeated;
    if (repeated > most_repeated_bytes) {
      return fail(Errc::too_large,
                  "input {} lists too few values for its shape: repeats may fill at most {} of a request; check the "
                  "shape, or send every value",
                  quote(name), describe_size(most_repeated_bytes));
    }
  }
  return total;
}

auto decode(const WireRequest& request, const SharedBytes& message, Prediction& prediction) -> Result<void> {
  PORTICO_TRY(prediction.choose_signature(request.spec().signature_name()));
  prediction.request.inputs.reserve(request.inputs().size());
  for (const auto& [name, given] : request.inputs()) {
    auto tensor = decode_tensor(given, message);
    if (!tensor) return about_input(name, tensor.error());
    prediction.request.inputs.push_back({std::string{name}, *std::move(tensor)});
  }
  for (const std::string& name : request.output_filter()) prediction.request.outputs.push_back({.name = name});
  return {};
}

auto encode(const ModelVersion& model, std::string_view signature, const Response& response, bool in_tensor_content)
    -> Result<ByteQueue> {
  constexpr std::size_t usual_size = 256;
  StackArena memory;
  auto& rest = *Arena::Create<wire::PredictResponse>(&memory.arena);
  identify(model, signature.empty() ? default_signature_name : signature, *rest.mutable_model_spec());
  std::string described;
  described.reserve(usual_size);
  PORTICO_CHECK(rest.AppendToString(&described));

  ByteQueue message{std::move(described)};
  for (const NamedTensor& output : response.outputs) {
    PORTICO_TRY(
        append_entry(message, wire::PredictResponse::kOutputsFieldNumber, output, in_tensor_content, memory.arena));
  }
  return message;
}

constexpr Endpoint grpc_predict{"TensorFlowServing", "gRPC", "Predict"};

/// `loop` is null on a worker.
auto predict(const Services& services, Payload& message, GrpcCall& call, Arrival arrival, Executor* loop)
    -> Result<void>;

/// What decodes the message, wherever that is to happen.
auto decoder_of(const Services& services, Payload message, Arrival arrival) {
  return [&services, arrival, message = std::move(message)](GrpcCall call, Executor* loop) mutable {
    if (const auto submitted = predict(services, message, call, arrival, loop); !submitted) {
      message.lease.release();
      call.finish(submitted);
    }
  };
}

/// Gives nothing if the message has gone to a worker instead.
auto decode_here(const Services& services, Payload& message, const GrpcCall& call, Arrival arrival, Executor* loop)
    -> Result<std::optional<Prediction>> {
  WireRequest request{message};
  PORTICO_TRY(request.parse());
  Prediction prediction{
      .request = {
          .deadline = call.deadline(), .cancellation = call.cancellation(), .caller_loop = loop, .arrival = arrival}};
  prediction.request.id = call.caller().request_id();
  PORTICO_ASSIGN(prediction.model, find_model(services.catalog_for(call.caller()), target_of(request.spec())));

  const auto size = total_to_fill(request, services.max_request_size);
  if (size && loop && *size > largest_filled_on_loop) {
    const Undecoded undecoded{prediction.model->spec.name, message.bytes.view.size(), arrival};
    decode_on_worker(services, undecoded, call, decoder_of(services, std::move(message), arrival));
    return std::nullopt;
  }
  const auto decoded = size.and_then([&](std::size_t bytes) { return message.lease.grow(bytes); }).and_then([&] {
    return decode(request, message.bytes, prediction);
  });
  if (!decoded) return Failure{refusal(*prediction.model, decoded.error(), arrival)};
  return prediction;
}

auto predict(const Services& services, Payload& message, GrpcCall& call, Arrival arrival, Executor* loop)
    -> Result<void> {
  PORTICO_ASSIGN(auto prediction, decode_here(services, message, call, arrival, loop));
  if (!prediction) return {};
  auto reply = [call = std::move(call), signature = prediction->request.signature,
                is_raw = services.options.replies_in_tensor_content](const ModelVersion& model,
                                                                     const Result<Response>& answer) {
    call.reply(answer.and_then([&](const Response& response) { return encode(model, signature, response, is_raw); }));
  };
  std::move(*prediction).submit(std::move(message.lease), std::move(reply));
  return {};
}

}  // namespace

void add_grpc_predict(transport::Router& router, const SharedServices& services) {
  router.add_grpc(Need::inference, "/tensorflow.serving.PredictionService/Predict",
                  [services](Payload message, GrpcCall call) {
                    const Bytes spec = leading_field(message.bytes.view, wire::PredictRequest::kModelSpecFieldNumber);
                    const Undecoded undecoded{as_text(leading_field(spec, wire::ModelSpec::kNameFieldNumber)),
                                              message.bytes.view.size(), services->arrival_at(grpc_predict)};
                    decode_promptly(*services, undecoded, std::move(call),
                                    decoder_of(*services, std::move(message), undecoded.arrival));
                  });
}

}  // namespace portico::tfserving
