#include "protocols/kserve/parameters.h"

#include <chrono>
#include <utility>
#include <variant>

#include "base/text.h"
#include "tensor/json_writer.h"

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

/// A model that keeps no state has no use for these, but they must still be well formed.
auto check_sequence_parameter(const Parameter& parameter) -> Result<void> {
  if (parameter.name == "sequence_start" || parameter.name == "sequence_end") PORTICO_TRY(parameter_as_flag(parameter));
  const bool is_id = !std::holds_alternative<bool>(parameter.value) && !std::holds_alternative<double>(parameter.value);
  if (parameter.name == "sequence_id" && !is_id) return wrong_parameter(parameter, "an integer or a string");
  return {};
}

}  // namespace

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
    if (microseconds > 0) inference.timeout = deadline_in(std::chrono::duration<double, std::micro>{microseconds});
  } else if (parameter.name == "triton_enable_empty_final_response") {
    inference.form.wants_empty_final = parameter_as_flag(parameter).value_or(false);
  } else {
    PORTICO_TRY(check_sequence_parameter(parameter));
    request.parameters.push_back(std::move(parameter));
  }
  return check_entry_count(request.parameters.size(), "parameters");
}

void append_parameters(std::string& text, std::span<const Parameter> parameters) {
  if (parameters.empty()) return;
  text += R"("parameters":{)";
  for (const auto& [name, value] : parameters) {
    append_json_string(text, as_utf8(name));
    text += ':';
    if (const auto* string = std::get_if<std::string>(&value)) {
      append_json_string(text, as_utf8(*string));
    } else if (const auto* number = std::get_if<double>(&value)) {
      json::append_number(text, *number);
    } else {
      text += std::visit([](const auto& held) { return std::format("{}", held); }, value);
    }
    text += ',';
  }
  text.back() = '}';
  text += ',';
}

auto WindowParameters::apply(const Parameter& parameter) -> Result<void> {
  if (parameter.name == region_key) {
    const auto* name = std::get_if<std::string>(&parameter.value);
    if (!name) return wrong_parameter(parameter, "the name of a registered region");
    region_ = *name;
  } else if (parameter.name == "shared_memory_byte_size") {
    PORTICO_ASSIGN(size_, parameter_as_count(parameter));
  } else if (parameter.name == "shared_memory_offset") {
    PORTICO_ASSIGN(offset_, parameter_as_count(parameter));
  }
  return {};
}

auto WindowParameters::find(const Regions& regions) const -> Result<Window> {
  if (region_ && size_) return regions.window(*region_, offset_.value_or(0), *size_);
  return invalid("parameter {} is missing, which a tensor in shared memory needs",
                 quote(region_ ? "shared_memory_byte_size" : region_key));
}

auto OutputParameters::apply(const Parameter& parameter) -> Result<void> {
  if (parameter.name == "binary_data") {
    PORTICO_ASSIGN(binary_, parameter_as_flag(parameter));
  } else if (parameter.name == "classification") {
    classes_ = parameter_as_count(parameter).value_or(0);
    if (classes_ == 0) return wrong_parameter(parameter, "a number of classes, 1 or more");
  } else {
    return place_.apply(parameter);
  }
  return {};
}

auto OutputParameters::form(const Regions& regions) const -> Result<OutputForm> {
  if (!place_.is_given()) return OutputForm{.binary = binary_, .classes = classes_};
  if (classes_ > 0 || binary_.value_or(false)) {
    return invalid("it has both {} and shared memory; give one of them",
                   classes_ > 0 ? "classification" : "binary_data");
  }
  return place_.find(regions).transform([](Window window) { return OutputForm{.window = std::move(window)}; });
}

}  // namespace portico::kserve
