#include "engines/python/details.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <stdexcept>
#include <utility>

#include <absl/strings/escaping.h>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "backend/library_message.h"
#include "base/text.h"
#include "engines/python/records.h"

namespace portico::python {
namespace {

namespace json = boost::json;

/// In the order of `Errc`.
constexpr auto code_names = std::to_array<std::string_view>(
    {"invalid_argument", "not_found", "unauthenticated", "permission_denied", "too_large", "unsupported", "unavailable",
     "deadline_exceeded", "cancelled", "internal"});
static_assert(code_names.size() == std::to_underlying(Errc::internal) + 1UZ);

auto to_json(std::span<const Parameter> parameters) -> json::object {
  json::object all;
  for (const auto& [name, value] : parameters) {
    all[as_utf8(name)] = std::visit(
        []<class T>(const T& held_value) -> json::value {
          if constexpr (std::is_same_v<T, std::string>) {
            return json::string{as_utf8(held_value)};
          } else {
            return held_value;
          }
        },
        value);
  }
  return all;
}

/// The readers below throw on anything unexpected, as Boost's accessors do.
template <class Read>
auto read_with(std::string_view details, Read read) -> Result<decltype(read(json::object{}))> try {
  return read(json::parse(details, {}, {.numbers = json::number_precision::precise}).as_object());
} catch (const std::exception& error) {
  return breach("something unusable: " + as_one_line(error.what()));
}

auto text_of(const json::value& value) -> std::string { return std::string{value.as_string()}; }

auto parameters_of(const json::object& all) -> std::vector<Parameter> {
  std::vector<Parameter> parameters;
  for (const auto& [name, value] : all) {
    Parameter& parameter = parameters.emplace_back(std::string{name});
    if (value.is_bool()) {
      parameter.value = value.get_bool();
    } else if (value.is_int64()) {
      parameter.value = value.get_int64();
    } else if (value.is_uint64()) {
      parameter.value = value.get_uint64();
    } else if (value.is_double()) {
      parameter.value = value.get_double();
    } else {
      parameter.value = text_of(value);
    }
  }
  return parameters;
}

auto tensor_of(const json::object& given) -> TensorSpec {
  TensorSpec tensor{.name = text_of(given.at("name")), .optional = given.at("optional").as_bool()};
  tensor.any_type = given.at("type").is_null();
  if (!tensor.any_type) tensor.type = dtype_named(given.at("type").as_string()).value();
  if (given.at("shape").is_null()) return tensor;

  Shape& shape = tensor.shape.emplace();
  for (const json::value& size : given.at("shape").as_array()) shape.push_back(size.as_int64());
  Shape smallest = shape;
  std::ranges::replace(smallest, any_size, 1);
  if (const auto count = checked_element_count(smallest); !count) {
    throw std::invalid_argument{count.error().within("tensor " + quote(tensor.name)).message};
  }
  return tensor;
}

auto tensors_of(const json::value& list) -> std::vector<TensorSpec> {
  std::vector<TensorSpec> tensors;
  for (const json::value& given : list.as_array()) {
    TensorSpec tensor = tensor_of(given.as_object());
    if (index_of(tensors, tensor.name)) throw std::invalid_argument{"two tensors named " + quote(tensor.name)};
    tensors.push_back(std::move(tensor));
  }
  return tensors;
}

auto facts_of(const json::object& given) -> HostedFacts {
  HostedFacts facts{.takes_any_calls_together = given.at("takes_any_calls_together").as_bool(),
                    .checks_readiness = given.at("checks_readiness").as_bool()};
  for (const auto& [name, signature] : given.at("signatures").as_object()) {
    facts.signatures[name] = {tensors_of(signature.at("inputs")), tensors_of(signature.at("outputs")),
                              signature.at("streams").as_bool()};
  }
  if (!facts.signatures.contains("")) throw std::invalid_argument{"no default signature"};
  if (const json::value& reason = given.at("why_not_batch"); !reason.is_null()) {
    facts.independent_rows = invalid("{}", as_one_line(reason.as_string()));
  }
  if (const json::value& rows = given.at("max_rows"); !rows.is_null()) facts.max_rows = rows.to_number<std::uint32_t>();
  for (const json::value& note : given.at("notes").as_array()) facts.notes.push_back(as_one_line(note.as_string()));
  return facts;
}

auto target_of(const json::object& given) -> ModelCaller::Target {
  return {text_of(given.at("model")), text_of(given.at("version"))};
}

auto errand_of(const json::object& given) -> Errand {
  Request request{.signature = text_of(given.at("signature")),
                  .parameters = parameters_of(given.at("parameters").as_object()),
                  .id = text_of(given.at("id"))};
  for (const json::value& name : given.at("outputs").as_array()) request.outputs.push_back({text_of(name)});
  const std::chrono::duration<double, std::micro> timeout{given.at("timeout").to_number<double>()};
  if (timeout.count() > 0) request.deadline = deadline_in(timeout);
  return {target_of(given), std::move(request)};
}

}  // namespace

auto write_settings(std::string_view runner, const std::filesystem::path& file, const HostOptions& options)
    -> std::string {
  json::object properties;
  for (const auto& [name, value] : options.properties) properties[as_utf8(name)] = as_utf8(value);
  return json::serialize(json::object{{"runner", runner},
                                      {"path", absl::BytesToHexString(file.native())},  // It need not be UTF-8.
                                      {"name", as_utf8(options.name)},
                                      {"version", options.version},
                                      {"instance", options.instance},
                                      {"device", as_utf8(options.device)},
                                      {"threads", options.threads},
                                      {"properties", std::move(properties)},
                                      {"largest_message", options.largest_message}});
}

auto write_request(const Request& request) -> std::string {
  json::object details;
  if (!request.signature.empty()) details["signature"] = request.signature;
  if (!request.id.empty()) details["id"] = as_utf8(request.id);
  if (!request.parameters.empty()) details["parameters"] = to_json(request.parameters);
  if (!request.outputs.empty()) {
    json::array& names = details["outputs"].emplace_array();
    for (const WantedOutput& output : request.outputs) names.emplace_back(output.name);
  }
  if (request.deadline != never) {
    const auto left = std::chrono::ceil<std::chrono::microseconds>(request.deadline - Clock::now());
    details["timeout"] = std::max<std::int64_t>(left.count(), 1);
  }
  return details.empty() ? std::string{} : json::serialize(details);
}

auto write_parameters(std::span<const Parameter> parameters) -> std::string {
  return parameters.empty() ? std::string{} : json::serialize(to_json(parameters));
}

auto write_error(const Error& error) -> std::string {
  return json::serialize(
      json::object{{"code", code_names[std::to_underlying(error.code)]}, {"message", as_utf8(error.message)}});
}

auto read_facts(std::string_view details) -> Result<HostedFacts> { return read_with(details, facts_of); }

auto read_errand(std::string_view details) -> Result<Errand> { return read_with(details, errand_of); }

auto read_control(std::string_view details) -> Result<Control> {
  return read_with(details,
                   [](const json::object& given) { return Control{text_of(given.at("action")), target_of(given)}; });
}

auto read_parameters(std::string_view details) -> Result<std::vector<Parameter>> {
  if (details.empty()) return {};
  return read_with(details, parameters_of);
}

auto read_error(std::string_view details) -> Error {
  auto error = read_with(details, [](const json::object& given) {
    const auto* name = std::ranges::find(code_names, text_of(given.at("code")));
    const Errc code = name == code_names.end() ? Errc::internal : static_cast<Errc>(name - code_names.begin());
    return Error{code, text_of(given.at("message"))};
  });
  return error ? *std::move(error) : std::move(error).error();
}

}  // namespace portico::python
