#include "protocols/kserve/inference.h"

#include <algorithm>
#include <chrono>
#include <variant>

#include "base/text.h"
#include "media/ranking.h"
#include "protocols/kserve/classes.h"

namespace portico::kserve {
namespace {

auto wrong_parameter(const Parameter& parameter, std::string_view expected) -> Failure {
  const std::string value = std::visit([](const auto& held) { return std::format("{}", held); }, parameter.value);
  return invalid("parameter {} is {}{}, expected {}", quote(parameter.name),
                 std::holds_alternative<std::string>(parameter.value) ? "the string " : "", quote(value), expected);
}

auto parameter_as_flag(const Parameter& parameter) -> Result<bool> {
  if (const auto* flag = std::get_if<bool>(&parameter.value)) return *flag;
  return wrong_parameter(parameter, "true or false");
}

}  // namespace

auto check_entry_count(std::size_t count, std::string_view what) -> Result<void> {
  if (count <= most_entries) return {};
  return invalid("the request has more {} than the limit of {}", what, most_entries);
}

auto parse_datatype(std::string_view name) -> Result<DType> {
  if (const auto type = dtype_named(name)) return *type;
  return invalid("datatype is {}, expected one of {}", quote(name), quote_all(dtypes, &DTypeRow::name));
}

auto about_input(std::string_view name, const Error& error) -> Error { return error.within("input " + quote(name)); }
auto about_output(std::string_view name, const Error& error) -> Error { return error.within("output " + quote(name)); }

auto parameter_as_count(const Parameter& parameter) -> Result<std::uint64_t> {
  if (const auto* count = std::get_if<std::uint64_t>(&parameter.value)) return *count;
  if (const auto* count = std::get_if<std::int64_t>(&parameter.value); count && *count >= 0) return *count;
  return wrong_parameter(parameter, "an integer of 0 or more");
}

auto apply_request_parameter(Parameter parameter, Inference& inference) -> Result<void> {
  Request& request = inference.request;
  if (parameter.name == "binary_data_output") {
    PORTICO_ASSIGN(inference.form.binary, parameter_as_flag(parameter));
  } else if (parameter.name == "priority") {
    PORTICO_ASSIGN(request.priority, parameter_as_count(parameter));
  } else if (parameter.name == "timeout") {
    PORTICO_ASSIGN(const std::uint64_t microseconds, parameter_as_count(parameter));
    const TimePoint limit = deadline_in(std::chrono::duration<double, std::micro>{microseconds});
    inference.form.has_queue_timeout = microseconds > 0 && limit < request.deadline;
    if (inference.form.has_queue_timeout) request.deadline = limit;
  } else if (parameter.name != "triton_enable_empty_final_response") {
    request.parameters.push_back(std::move(parameter));
  }
  return check_entry_count(request.parameters.size(), "parameters");
}

auto apply_output_parameter(const Parameter& parameter, OutputForm& form) -> Result<void> {
  if (parameter.name == "binary_data") {
    PORTICO_ASSIGN(form.binary, parameter_as_flag(parameter));
  } else if (parameter.name == "classification") {
    form.classes = parameter_as_count(parameter).value_or(0);
    if (form.classes == 0) return wrong_parameter(parameter, "a number of classes, 1 or more");
  }
  return check_tensor_parameter(parameter);
}

auto check_tensor_parameter(const Parameter& parameter) -> Result<void> {
  if (parameter.name != "shared_memory_region") return {};
  return invalid("shared memory is not offered; send and receive tensors in the messages themselves");
}

auto check_form(const Inference& inference) -> Result<void> {
  const std::vector<TensorSpec>& specs = inference.model->default_signature().outputs;
  for (std::size_t index = 0; index < inference.form.outputs.size(); ++index) {
    if (inference.form.top == 0 && inference.form.outputs[index].classes == 0) continue;
    const std::string& name = inference.request.outputs[index].name;
    const auto position = index_of(specs, name);
    if (!position || class_count(specs[*position])) continue;  // The model reports an unknown name.
    return invalid("output {} is {}, which has no classes to rank; expected numbers with an axis of classes",
                   quote(name), describe(specs[*position]));
  }
  return {};
}

auto spec_of(const NamedTensor& output, const ModelVersion& model) -> const TensorSpec& {
  const std::vector<TensorSpec>& specs = model.default_signature().outputs;
  return specs[*index_of(specs, output.name)];
}

auto shape_reply(Result<Response> answer, const ModelVersion& model, const ReplyForm& form) -> Result<Response> {
  if (!answer) {
    Error error = about_model(model.spec.name, answer.error());
    // Clients that set `timeout` expect its expiry to look like overload.
    if (form.has_queue_timeout && error.code == Errc::deadline_exceeded) error.code = Errc::unavailable;
    return Failure{std::move(error)};
  }
  if (form.outputs.empty()) std::ranges::sort(answer->outputs, {}, &NamedTensor::name);
  for (std::size_t index = 0; index < form.outputs.size(); ++index) {
    if (form.outputs[index].classes == 0) continue;
    NamedTensor& output = answer->outputs[index];
    auto classes = classify(output.tensor, spec_of(output, model), form.outputs[index].classes);
    if (!classes) return Failure{about_model(model.spec.name, about_output(output.name, classes.error()))};
    output.tensor = *std::move(classes);
  }
  return answer;
}

}  // namespace portico::kserve
