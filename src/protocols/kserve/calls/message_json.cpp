#include "protocols/kserve/calls/message_json.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "base/text.h"

namespace portico::kserve {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::OneofDescriptor;
using google::protobuf::Reflection;
using Json = boost::json::value;

/// A parameter is a choice among types, and is written as its bare value.
auto parameter_choice(const Message& message) -> const OneofDescriptor* {
  return message.GetDescriptor()->FindOneofByName("parameter_choice");
}

/// `index` is for a repeated field.
auto value_of(const Message& message, const FieldDescriptor* field, int index = 0) -> Json {
  const Reflection& reflection = *message.GetReflection();
  const auto get = [&](auto single, auto repeated) {
    return field->is_repeated() ? (reflection.*repeated)(message, field, index) : (reflection.*single)(message, field);
  };
  // clang-format off
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:   return get(&Reflection::GetBool, &Reflection::GetRepeatedBool);
    case FieldDescriptor::CPPTYPE_INT32:  return get(&Reflection::GetInt32, &Reflection::GetRepeatedInt32);
    case FieldDescriptor::CPPTYPE_INT64:  return get(&Reflection::GetInt64, &Reflection::GetRepeatedInt64);
    case FieldDescriptor::CPPTYPE_UINT32: return get(&Reflection::GetUInt32, &Reflection::GetRepeatedUInt32);
    case FieldDescriptor::CPPTYPE_UINT64: return get(&Reflection::GetUInt64, &Reflection::GetRepeatedUInt64);
    case FieldDescriptor::CPPTYPE_FLOAT:  return get(&Reflection::GetFloat, &Reflection::GetRepeatedFloat);
    case FieldDescriptor::CPPTYPE_DOUBLE: return get(&Reflection::GetDouble, &Reflection::GetRepeatedDouble);
    // clang-format on
    case FieldDescriptor::CPPTYPE_ENUM:
      return Json(std::string_view{get(&Reflection::GetEnum, &Reflection::GetRepeatedEnum)->name()});
    case FieldDescriptor::CPPTYPE_STRING:
      return boost::json::string(as_utf8(get(&Reflection::GetString, &Reflection::GetRepeatedString)));
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return to_json(field->is_repeated() ? reflection.GetRepeatedMessage(message, field, index)
                                          : reflection.GetMessage(message, field));
  }
  std::unreachable();
}

auto map_of(const Message& message, const FieldDescriptor* field) -> Json {
  std::map<std::string, Json> sorted;
  for (int index = 0; index < message.GetReflection()->FieldSize(message, field); ++index) {
    const Message& entry = message.GetReflection()->GetRepeatedMessage(message, field, index);
    const Json key = value_of(entry, field->message_type()->map_key());
    sorted.emplace(key.is_string() ? std::string{key.get_string()} : boost::json::serialize(key),
                   value_of(entry, field->message_type()->map_value()));
  }
  boost::json::object object;
  for (auto& [key, value] : sorted) object.emplace(key, std::move(value));
  return object;
}

auto list_of(const Message& message, const FieldDescriptor* field) -> Json {
  boost::json::array list;
  for (int index = 0; index < message.GetReflection()->FieldSize(message, field); ++index) {
    list.push_back(value_of(message, field, index));
  }
  return list;
}

auto unexpected(std::string_view key, const Json& value, std::string_view expected) -> Failure {
  return invalid("{} is {}, expected {}", quote(key), quote(boost::json::serialize(value)), expected);
}

/// Sets a single field, if the value is of its type.
auto try_set(Message& message, const FieldDescriptor* field, const Json& value) -> bool {
  const Reflection& reflection = *message.GetReflection();
  const auto set_number = [&]<class T>(void (Reflection::*set)(Message*, const FieldDescriptor*, T) const) {
    const auto number = value.try_to_number<T>();
    if (number) (reflection.*set)(&message, field, *number);
    return number.has_value();
  };
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      if (value.is_bool()) reflection.SetBool(&message, field, value.get_bool());
      return value.is_bool();
    case FieldDescriptor::CPPTYPE_STRING:
      if (value.is_string()) reflection.SetString(&message, field, std::string{value.get_string()});
      return value.is_string();
    case FieldDescriptor::CPPTYPE_INT64:
      return set_number(&Reflection::SetInt64);
    case FieldDescriptor::CPPTYPE_UINT32:
      return set_number(&Reflection::SetUInt32);
    case FieldDescriptor::CPPTYPE_UINT64:
      return set_number(&Reflection::SetUInt64);
    default:
      return false;
  }
}

auto expected_for(const FieldDescriptor* field) -> std::string_view {
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_BOOL) return "true or false";
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) return "a string";
  return field->cpp_type() == FieldDescriptor::CPPTYPE_INT64 ? "an integer" : "an integer of 0 or more";
}

auto read_message(std::string_view key, const Json& value, Message& message) -> Result<void> {
  if (value.is_null()) return {};
  const OneofDescriptor* choice = parameter_choice(message);
  if (!choice) return value.is_object() ? from_json(value.get_object(), message) : unexpected(key, value, "an object");
  for (int index = 0; index < choice->field_count(); ++index) {
    if (try_set(message, choice->field(index), value)) return {};
  }
  return unexpected(key, value, "a string, an integer, true or false");
}

auto read_map(const Json& value, const FieldDescriptor* field, Message& message) -> Result<void> {
  if (!value.is_object()) return unexpected(field->name(), value, "an object");
  for (const auto& [key, item] : value.get_object()) {
    Message& entry = *message.GetReflection()->AddMessage(&message, field);
    const Reflection& reflection = *entry.GetReflection();
    reflection.SetString(&entry, field->message_type()->map_key(), std::string{key});
    PORTICO_TRY(read_message(key, item, *reflection.MutableMessage(&entry, field->message_type()->map_value())));
  }
  return {};
}

auto read_strings(const Json& value, const FieldDescriptor* field, Message& message) -> Result<void> {
  if (!value.is_array() || !std::ranges::all_of(value.get_array(), &Json::is_string)) {
    return unexpected(field->name(), value, "a list of strings");
  }
  for (const Json& item : value.get_array()) {
    message.GetReflection()->AddString(&message, field, std::string{item.get_string()});
  }
  return {};
}

}  // namespace

auto to_json(const Message& message) -> Json {
  const Reflection& reflection = *message.GetReflection();
  if (const OneofDescriptor* choice = parameter_choice(message)) {
    const FieldDescriptor* chosen = reflection.GetOneofFieldDescriptor(message, choice);
    return chosen ? value_of(message, chosen) : Json{};
  }
  boost::json::object object;
  for (int index = 0; index < message.GetDescriptor()->field_count(); ++index) {
    const FieldDescriptor* field = message.GetDescriptor()->field(index);
    if (field->is_repeated()) {
      object.emplace(field->name(), field->is_map() ? map_of(message, field) : list_of(message, field));
    } else if (!field->has_presence() || reflection.HasField(message, field)) {
      object.emplace(field->name(), value_of(message, field));
    }
  }
  return object;
}

auto from_json(const boost::json::object& object, Message& message) -> Result<void> {
  for (const auto& [key, value] : object) {
    const FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(std::string_view{key});
    if (!field || value.is_null() || field->type() == FieldDescriptor::TYPE_BYTES) continue;
    if (field->is_repeated()) {
      PORTICO_TRY(field->is_map() ? read_map(value, field, message) : read_strings(value, field, message));
    } else if (!try_set(message, field, value)) {
      return unexpected(key, value, expected_for(field));
    }
  }
  return {};
}

}  // namespace portico::kserve
