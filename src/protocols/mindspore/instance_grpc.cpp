#include <algorithm>
#include <string>
#include <utility>

#include "protocols/mindspore/grpc_tensor.h"
#include "protocols/mindspore/instances.h"
#include "protocols/mindspore/wire.h"
#include "schemas/mindspore.pb.h"
#include "schemas/wire_fields.h"
#include "serving/decoding.h"

namespace portico::mindspore {
namespace {

namespace proto = ::mindspore::serving::proto;
using proto::PredictReply;
using proto::PredictRequest;
using transport::GrpcCall;
using transport::Payload;

// Of a map's entry.
constexpr int key_field = 1;
constexpr int value_field = 2;

enum class Code { failed = 1, invalid_inputs = 2, system_error = 3, servable_unavailable = 5 };

auto code_of(const Error& error) -> Code {
  switch (error.code) {
    case Errc::invalid_argument:
    case Errc::not_found:
    case Errc::too_large:
      return Code::invalid_inputs;
    case Errc::internal:
      return Code::system_error;
    default:
      return Code::failed;
  }
}

struct Target {
  std::string_view servable;
  std::string_view method;
  std::uint64_t version = 0;
};

/// The reply begins by repeating it. As with any message, it may come in several pieces, which add up.
auto read_target(const SharedBytes& request, ByteQueue& reply) -> Result<Target> {
  using Spec = proto::ServableSpec;
  Target target;
  const auto read_field = [&](const wire::Field& field) -> Result<void> {
    if (field.is_bytes(Spec::kNameFieldNumber)) target.servable = as_text(field.bytes);
    if (field.is_bytes(Spec::kMethodNameFieldNumber)) target.method = as_text(field.bytes);
    if (field.is_integer(Spec::kVersionNumberFieldNumber)) target.version = field.integer;
    return {};
  };
  const auto read_piece = [&](const wire::Field& field) -> Result<void> {
    if (!field.is_bytes(PredictRequest::kServableSpecFieldNumber)) return {};
    PORTICO_TRY(wire::for_each_field(field.bytes, read_field));
    wire::put_bytes(reply, PredictReply::kServableSpecFieldNumber, request.share(field.bytes));
    return {};
  };
  PORTICO_TRY(wire::for_each_field(request.view, read_piece));
  return target;
}

/// One that the method does not take is passed over.
auto read_item(Bytes entry, const SharedBytes& request, Call& call, Tensors& inputs) -> Result<void> {
  std::string_view name;
  Bytes value;
  PORTICO_TRY(wire::for_each_field(entry, [&](const wire::Field& field) -> Result<void> {
    if (field.is_bytes(key_field)) name = as_text(field.bytes);
    if (field.is_bytes(value_field)) value = field.bytes;
    return {};
  }));
  const std::vector<TensorSpec>& specs = call.method.signature().inputs;
  const auto position = index_of(specs, name);
  if (!position) return {};
  auto tensor = read_tensor(request.share(value), call.lease);
  if (!tensor) return Failure{about_input(specs[*position], tensor.error())};
  inputs[*position] = {specs[*position].name, *std::move(tensor)};
  return {};
}

auto read_instance(Bytes instance, const SharedBytes& request, Call& call, Tensors& inputs) -> Result<void> {
  return wire::for_each_field(instance, [&](const wire::Field& field) -> Result<void> {
    if (field.is_bytes(proto::Instance::kItemsFieldNumber)) return read_item(field.bytes, request, call, inputs);
    if (!field.is_bytes(proto::Instance::kOutputBuffersFieldNumber)) return {};
    return invalid("output_buffers is not supported; leave it out, and read the outputs from the reply");
  });
}

auto read_instances(const SharedBytes& request, Call& call) -> Result<void> {
  PORTICO_TRY(wire::for_each_field(request.view, [&](const wire::Field& field) -> Result<void> {
    if (!field.is_bytes(PredictRequest::kInstancesFieldNumber) &&
        !field.is_bytes(PredictRequest::kInstancesBefore13FieldNumber)) {
      return {};
    }
    return call.add_instance([&](Tensors& inputs) { return read_instance(field.bytes, request, call, inputs); });
  }));
  if (call.instances.empty()) return invalid("the request has no instances; send at least one");
  return {};
}

void put_error(ByteQueue& reply, Code code, const Error& error) {
  const std::string text = as_utf8(error.message);
  const auto number = static_cast<std::uint64_t>(code);
  append_field_head(reply, PredictReply::kErrorMsgFieldNumber,
                    wire::size_of_integer(number) + wire::size_of_bytes(text.size()));
  wire::put_integer(reply, proto::ErrorMsg::kErrorCodeFieldNumber, number);
  append_text_field(reply, proto::ErrorMsg::kErrorMsgFieldNumber, text);
}

/// The call's own status is always OK.
auto with_error(ByteQueue reply, Code code, const Error& error) -> ByteQueue {
  put_error(reply, code, error);
  return reply;
}

auto size_of_entry(const NamedTensor& output) -> std::size_t {
  return wire::size_of_bytes(output.name.size()) + wire::size_of_bytes(size_of_tensor(output.tensor));
}

void put_instance(ByteQueue& reply, std::span<const NamedTensor> outputs) {
  std::size_t size = 0;
  for (const NamedTensor& output : outputs) size += wire::size_of_bytes(size_of_entry(output));
  append_field_head(reply, PredictReply::kInstancesFieldNumber, size);
  for (const NamedTensor& output : outputs) {
    append_field_head(reply, proto::Instance::kItemsFieldNumber, size_of_entry(output));
    append_text_field(reply, key_field, output.name);
    put_tensor(reply, value_field, output.tensor);
  }
}

void fail_if_unsendable(Instance& instance, const ModelVersion& model) {
  for (std::size_t index = 0; instance && index < instance->size(); ++index) {
    const auto sendable = check_sendable((*instance)[index]);
    if (!sendable) instance = Failure{about_model(model.spec.name, sendable.error())};
  }
}

auto with_answers(ByteQueue reply, const ModelVersion& model, std::span<Instance> instances) -> ByteQueue {
  for (Instance& instance : instances) fail_if_unsendable(instance, model);
  if (const Error* error = common_error(instances)) return with_error(std::move(reply), code_of(*error), *error);

  for (const Instance& instance : instances) put_instance(reply, instance ? *instance : std::span<const NamedTensor>{});
  if (std::ranges::all_of(instances, [](const Instance& instance) { return instance.has_value(); })) return reply;
  for (const Instance& instance : instances) {
    if (instance) {
      append_field_head(reply, PredictReply::kErrorMsgFieldNumber, 0);
    } else {
      put_error(reply, code_of(instance.error()), instance.error());
    }
  }
  return reply;
}

void predict(const Services& services, Payload message, GrpcCall grpc, Arrival arrival, Executor* loop) {
  ByteQueue reply = begin_message();
  const auto refuse = [&](Lease& lease, Code code, const Error& error) {
    lease.release();
    if (error.code == Errc::permission_denied) {
      grpc.finish(Failure{error});
    } else {
      grpc.reply(with_error(std::move(reply), code, error));
    }
  };
  const auto target = read_target(message.bytes, reply);
  if (!target) {
    refuse(message.lease, code_of(target.error()), target.error());
    return;
  }
  const std::string version = target->version == 0 ? std::string{} : std::to_string(target->version);
  auto method = Method::find(services.catalog_for(grpc.caller()), target->servable, version, target->method);
  if (!method) {
    const Error& error = method.error();
    refuse(message.lease, error.code == Errc::unavailable ? Code::servable_unavailable : code_of(error), error);
    return;
  }

  Call call{*std::move(method),
            std::move(message.lease),
            grpc.deadline(),
            grpc.cancellation(),
            std::string{grpc.caller().request_id()},
            arrival};
  if (const auto read = read_instances(message.bytes, call); !read) {
    refuse(call.lease, code_of(read.error()), refusal(call.method.model(), read.error(), arrival));
    return;
  }
  run(std::move(call), loop, services, [grpc = std::move(grpc), reply = std::move(reply)](Call& done) mutable {
    done.lease.release();
    grpc.reply(with_answers(std::move(reply), done.method.model(), std::span{done.instances}));
  });
}

}  // namespace

void add_instance_grpc(transport::Router& router, const Services& services) {
  const auto handler = [services](Payload message, GrpcCall call) {
    const Arrival arrival = services.arrival_at(grpc_predict);
    const Bytes target = leading_field(message.bytes.view, PredictRequest::kServableSpecFieldNumber);
    const Undecoded undecoded{as_text(leading_field(target, proto::ServableSpec::kNameFieldNumber)),
                              message.bytes.view.size(), arrival};
    decode_promptly(services, undecoded, std::move(call),
                    [&services, arrival, message = std::move(message)](GrpcCall own, Executor* loop) mutable {
                      predict(services, std::move(message), std::move(own), arrival, loop);
                    });
  };
  router.add_grpc(Need::inference,
                  std::format("/{}/Predict", PredictRequest::descriptor()->file()->service(0)->full_name()), handler);
}

}  // namespace portico::mindspore
