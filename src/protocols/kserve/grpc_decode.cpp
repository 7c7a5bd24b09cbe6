#include <algorithm>
#include <limits>
#include <new>
#include <optional>
#include <utility>

#include "base/text.h"
#include "protocols/kserve/grpc_codec.h"
#include "protocols/kserve/parameters.h"
#include "schemas/kserve.pb.h"
#include "tensor/strings.h"

namespace portico::kserve {
namespace {

using inference::InferTensorContents;
using inference::ModelInferRequest;
using Input = ModelInferRequest::InferInputTensor;

template <class Apply>
auto for_each_parameter(const auto& parameters, Apply apply) -> Result<void> {
  for (const auto& [name, given] : parameters) {
    Parameter parameter{.name = name};
    if (given.has_bool_param())
      parameter.value = given.bool_param();
    else if (given.has_int64_param())
      parameter.value = given.int64_param();
    else if (given.has_uint64_param())
      parameter.value = given.uint64_param();
    else if (given.has_double_param())
      parameter.value = given.double_param();
    else
      parameter.value = given.string_param();
    PORTICO_TRY(apply(std::move(parameter)));
  }
  return {};
}

auto wrong_count(std::string_view field, std::size_t count, ShapeView shape) -> Failure {
  return invalid("{} has {} elements, expected {} for shape {}", field, count, element_count(shape), describe(shape));
}

template <class T, class Wire>
auto from_typed(const google::protobuf::RepeatedField<Wire>& values, std::string_view field, DType type, Shape shape)
    -> Result<Tensor> {
  if (std::cmp_not_equal(values.size(), element_count(shape))) return wrong_count(field, values.size(), shape);
  if constexpr (sizeof(T) < sizeof(Wire)) {
    const auto wrong = std::ranges::find_if(values, [](Wire value) { return !std::in_range<T>(value); });
    if (wrong != values.end()) {
      return invalid("element {} is {}, expected {} to {} for {}", wrong - values.begin(), *wrong,
                     +std::numeric_limits<T>::min(), +std::numeric_limits<T>::max(), name_of(type));
    }
  }
  Buffer buffer = Buffer::allocate(element_count(shape) * sizeof(T));
  std::ranges::transform(values, buffer.as<T>().begin(), [](Wire value) { return static_cast<T>(value); });
  return Tensor{type, std::move(shape), std::move(buffer).freeze()};
}

auto from_typed_strings(const InferTensorContents& contents, Shape shape) -> Result<Tensor> {
  const auto& values = contents.bytes_contents();
  if (std::cmp_not_equal(values.size(), element_count(shape)))
    return wrong_count("bytes_contents", values.size(), shape);
  StringTensorBuilder strings;
  for (const std::string& value : values) strings.append(value);
  return std::move(strings).finish(std::move(shape));
}

auto from_contents(const InferTensorContents& contents, DType type, const Shape& shape) -> Result<Tensor> {
  PORTICO_ASSIGN(const std::size_t count, checked_element_count(shape));
  // clang-format off
  switch (type) {
    case DType::boolean: return from_typed<bool>(contents.bool_contents(), "bool_contents", type, shape);
    case DType::i8:      return from_typed<std::int8_t>(contents.int_contents(), "int_contents", type, shape);
    case DType::i16:     return from_typed<std::int16_t>(contents.int_contents(), "int_contents", type, shape);
    case DType::i32:     return from_typed<std::int32_t>(contents.int_contents(), "int_contents", type, shape);
    case DType::i64:     return from_typed<std::int64_t>(contents.int64_contents(), "int64_contents", type, shape);
    case DType::u8:      return from_typed<std::uint8_t>(contents.uint_contents(), "uint_contents", type, shape);
    case DType::u16:     return from_typed<std::uint16_t>(contents.uint_contents(), "uint_contents", type, shape);
    case DType::u32:     return from_typed<std::uint32_t>(contents.uint_contents(), "uint_contents", type, shape);
    case DType::u64:     return from_typed<std::uint64_t>(contents.uint64_contents(), "uint64_contents", type, shape);
    case DType::f32:     return from_typed<float>(contents.fp32_contents(), "fp32_contents", type, shape);
    case DType::f64:     return from_typed<double>(contents.fp64_contents(), "fp64_contents", type, shape);
    case DType::bytes:   return from_typed_strings(contents, shape);
    case DType::f16:
    case DType::bf16:    break;
  }
  // clang-format on
  if (count == 0) return Tensor{type, shape};
  return invalid("{} has no typed contents; send it in raw_input_contents", name_of(type));
}

auto has_contents(const Input& input) -> bool { return input.has_contents() && input.contents().ByteSizeLong() > 0; }

auto is_in_region(const Input& input) -> bool {
  return !input.parameters().empty() && input.parameters().contains(WindowParameters::region_key);
}

/// An input that is not in shared memory takes the first of `raw`, if there are any.
auto decode_input(const Input& input, std::span<const Bytes>& raw, transport::Payload& message, const Regions& regions,
                  Inference& inference) -> Result<Tensor> {
  WindowParameters place;
  PORTICO_TRY(for_each_parameter(input.parameters(), [&](const Parameter& given) { return place.apply(given); }));
  PORTICO_ASSIGN(const DType type, parse_datatype(input.datatype()));
  Shape shape{input.shape().begin(), input.shape().end()};
  if (place.is_given()) {
    if (has_contents(input)) return invalid("it has both contents and shared memory; give one of them");
    PORTICO_ASSIGN(Window window, place.find(regions));
    return defer_input(type, std::move(shape), std::move(window), inference);
  }
  if (raw.empty()) {
    PORTICO_ASSIGN(Tensor tensor, from_contents(input.contents(), type, shape));
    PORTICO_TRY(message.lease.grow(tensor.data.view.size()));
    return tensor;
  }
  if (has_contents(input)) {
    return invalid("it has contents, but the request also has raw_input_contents; use one form for all inputs");
  }
  const Bytes data = raw.front();
  raw = raw.subspan(1);
  return Tensor::from_bytes(type, std::move(shape), message.bytes.share(data));
}

auto decode_output(const ModelInferRequest::InferRequestedOutputTensor& output, const Regions& regions)
    -> Result<OutputForm> {
  OutputParameters parameters;
  PORTICO_TRY(for_each_parameter(output.parameters(), [&](const Parameter& given) { return parameters.apply(given); }));
  return parameters.form(regions);
}

auto decode_fields(const ModelInferRequest& wire, std::span<const Bytes> raw, transport::Payload& message,
                   const Regions& regions, Inference& inference) -> Result<void> {
  Request& request = inference.request;
  PORTICO_TRY(check_entry_count(std::max(wire.inputs_size(), wire.outputs_size()), "inputs or outputs"));
  PORTICO_TRY(for_each_parameter(wire.parameters(), [&](Parameter parameter) {
    return apply_request_parameter(std::move(parameter), inference);
  }));

  const auto in_regions = std::ranges::count_if(wire.inputs(), is_in_region);
  if (const auto expected = wire.inputs_size() - in_regions; !raw.empty() && std::ssize(raw) != expected) {
    return invalid("raw_input_contents has {} entries, expected one for each of the {} inputs{}", raw.size(), expected,
                   in_regions > 0 ? " that are not in shared memory" : "");
  }
  request.inputs.reserve(wire.inputs_size());
  for (const Input& input : wire.inputs()) {
    auto tensor = decode_input(input, raw, message, regions, inference);
    if (!tensor) return Failure{about_input(input.name(), tensor.error())};
    request.inputs.push_back({input.name(), *std::move(tensor)});
  }

  for (const auto& output : wire.outputs()) {
    auto form = decode_output(output, regions);
    if (!form) return Failure{about_output(output.name(), form.error())};
    inference.form.outputs.push_back(*std::move(form));
    request.outputs.push_back({.name = output.name()});
  }
  return check_form(inference);
}

}  // namespace

auto decode_grpc(transport::Payload& message, const SplitRequest& split, const Services& services, const Caller& caller,
                 Inference& inference) -> Result<void> try {
  return with_description(split, message.lease.budget(), [&](const ModelInferRequest& wire) -> Result<void> {
    inference.form.id = split.id;
    carry_id(inference, caller);
    PORTICO_ASSIGN(inference.model, services.catalog_for(caller).find(wire.model_name(), wire.model_version()));
    const Regions& regions = services.regions_for(caller);
    return decode_fields(wire, split.raw, message, regions, inference).transform_error([&](const Error& error) {
      return refusal(*inference.model, error, inference.request.arrival);
    });
  });
} catch (const std::bad_alloc&) {
  return no_memory();
}

}  // namespace portico::kserve
