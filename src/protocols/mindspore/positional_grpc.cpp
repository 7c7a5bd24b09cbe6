#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "protocols/mindspore/grpc_tensor.h"
#include "protocols/mindspore/positional.h"
#include "protocols/mindspore/services.h"
#include "protocols/mindspore/wire.h"
#include "schemas/mindspore_2020.pb.h"
#include "serving/decoding.h"
#include "tensor/strings.h"

namespace portico::mindspore {
namespace {

using ms_serving::Images;
using ms_serving::PredictReply;
using ms_serving::PredictRequest;
using transport::GrpcCall;
using transport::Payload;

/// One for each of the model's, with no name until it is given.
using Inputs = std::vector<NamedTensor>;

auto is_unfilled(const NamedTensor& input) -> bool { return input.name.empty(); }

/// A list, with more axes of size 1 if the model's own strings have them.
auto shape_of_files(const TensorSpec& input, std::int64_t count) -> Shape {
  const std::size_t rank = input.type == DType::bytes && input.shape ? input.shape->size() : 1;
  Shape shape(std::max(rank, count == 1 ? 0UZ : 1UZ), 1);
  if (!shape.empty()) shape[0] = count;
  return shape;
}

auto read_images(Bytes message, const Signature& signature, Lease& lease, Inputs& inputs) -> Result<void> {
  StringTensorBuilder files;
  std::int64_t count = 0;
  std::uint64_t index = 0;
  const auto read_field = [&](const wire::Field& field) -> Result<void> {
    if (field.is_integer(Images::kInputIndexFieldNumber)) index = field.integer;
    if (!field.is_bytes(Images::kImagesFieldNumber)) return {};
    PORTICO_TRY(lease.grow(string_prefix_size + field.bytes.size()));
    files.append(as_text(field.bytes));
    ++count;
    return {};
  };
  PORTICO_TRY(wire::for_each_field(message, read_field));
  if (index >= inputs.size()) {
    return invalid("input_index is {}, but counts from 0 among the inputs {}", index,
                   quote_all(signature.inputs, &TensorSpec::name));
  }
  const TensorSpec& spec = signature.inputs[index];
  if (!is_unfilled(inputs[index])) {
    return invalid("two entries of images have input_index {}; put all of an input's pictures in one", index);
  }
  if (spec.also_takes == Encoded::text) {
    return invalid("input {} is {}, which is not the shape of pictures; planar YUV is made only by Ascend hardware",
                   quote(spec.name), describe(spec));
  }
  inputs[index] = {spec.name, std::move(files).finish(shape_of_files(spec, count))};
  return {};
}

auto decode(Payload& message, const Signature& signature) -> Result<Inputs> {
  Inputs inputs(signature.inputs.size());
  PORTICO_TRY(wire::for_each_field(message.bytes.view, [&](const wire::Field& field) -> Result<void> {
    if (!field.is_bytes(PredictRequest::kImagesFieldNumber)) return {};
    return read_images(field.bytes, signature, message.lease, inputs);
  }));

  auto next = inputs.begin();
  PORTICO_TRY(wire::for_each_field(message.bytes.view, [&](const wire::Field& field) -> Result<void> {
    if (!field.is_bytes(PredictRequest::kDataFieldNumber)) return {};
    next = std::find_if(next, inputs.end(), is_unfilled);
    if (next == inputs.end()) return too_many_inputs(signature);
    const TensorSpec& spec = signature.inputs[next - inputs.begin()];
    auto tensor = read_tensor(message.bytes.share(field.bytes), message.lease);
    if (!tensor) return Failure{about_input(spec, tensor.error())};
    *next++ = {spec.name, *std::move(tensor)};
    return {};
  }));
  std::erase_if(inputs, is_unfilled);
  return inputs;
}

auto encode(const Response& response) -> Result<ByteQueue> {
  ByteQueue message = begin_message();
  for (const NamedTensor& output : response.outputs) {
    PORTICO_TRY(check_sendable(output));
    put_tensor(message, PredictReply::kResultFieldNumber, output.tensor);
  }
  return message;
}

void predict(const Services& services, Payload message, GrpcCall call, Arrival arrival, Executor* loop) {
  auto model = find_only_model(services.catalog_for(call.caller()));
  auto inputs = model.and_then([&](const ModelHandle& found) {
    return decode(message, found->default_signature()).transform_error([&](const Error& error) {
      return refusal(*found, error, arrival);
    });
  });
  if (!inputs) {
    message.lease.release();
    call.finish(Failure{std::move(inputs).error()});
    return;
  }
  Request request{.inputs = *std::move(inputs),
                  .deadline = call.deadline(),
                  .cancellation = call.cancellation(),
                  .id = std::string{call.caller().request_id()},
                  .caller_loop = loop,
                  .arrival = arrival};
  submit_positional(*std::move(model), std::move(request), std::move(message.lease),
                    [call = std::move(call)](const ModelVersion& version, const Result<Response>& answer) {
                      call.reply(answer.and_then(encode).transform_error(
                          [&](const Error& error) { return about_model(version.spec.name, error); }));
                    });
}

}  // namespace

void add_positional_grpc(transport::Router& router, const Services& services) {
  const std::string service = std::format("/{}/", PredictRequest::descriptor()->file()->service(0)->full_name());
  router.add_grpc(Need::inference, service + "Test",
                  [](const Payload&, const GrpcCall& call) { call.reply(ByteQueue{}); });
  router.add_grpc(Need::inference, service + "Predict", [services](Payload message, GrpcCall call) {
    const std::size_t size = message.bytes.view.size();
    if (size == 0) {  // As `Test`.
      call.reply(ByteQueue{});
      return;
    }
    const Arrival arrival = services.arrival_at(grpc_predict);
    decode_promptly(services, {.size = size}, std::move(call),
                    [&services, arrival, message = std::move(message)](GrpcCall own, Executor* loop) mutable {
                      predict(services, std::move(message), std::move(own), arrival, loop);
                    });
  });
}

}  // namespace portico::mindspore
