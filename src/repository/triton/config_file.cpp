#include "repository/triton/config_file.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <absl/strings/str_split.h>

#include "base/check.h"
#include "base/text.h"
#include "repository/text_file.h"
#include "repository/text_proto.h"

namespace portico::triton {
namespace {

namespace fs = std::filesystem;
namespace pb = google::protobuf;
using Lines = pb::TextFormat::ParseInfoTree;

/// Counted from 1. A list may be given in several parts, each of one item or of many in brackets.
auto line_of(const Lines& lines, const pb::FieldDescriptor& field, std::optional<int> item) -> std::optional<int> {
  auto skipped = static_cast<std::size_t>(item.value_or(0));
  for (std::uint32_t part = 0;; ++part) {
    const auto place = field.is_repeated() ? lines.GetFieldLocation(&field, part) : lines.GetFieldLocation(&field);
    if (!place.ok()) return std::nullopt;
    if (!item) return place->name.start.line + 1;
    if (skipped < place->values.size()) return place->values[skipped].start.line + 1;
    skipped -= place->values.size();
  }
}

auto index_of_entry(const pb::Message& message, const pb::FieldDescriptor& map, std::string_view key)
    -> std::optional<int> {
  const pb::FieldDescriptor* key_field = map.message_type()->map_key();
  for (int index = 0; index < message.GetReflection()->FieldSize(message, &map); ++index) {
    const pb::Message& entry = message.GetReflection()->GetRepeatedMessage(message, &map, index);
    const pb::Reflection& fields = *entry.GetReflection();
    const bool is_text = key_field->type() == pb::FieldDescriptor::TYPE_STRING;
    const auto text = is_text ? fields.GetString(entry, key_field) : std::to_string(fields.GetUInt64(entry, key_field));
    if (text == key) return index;
  }
  return std::nullopt;
}

auto field_of(const pb::Message& message, std::string_view name) -> const pb::FieldDescriptor& {
  const pb::FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(name);
  PORTICO_CHECK(field != nullptr);
  return *field;
}

void collect(const pb::Message& message, std::string_view path, const Key& parent, std::vector<Key>& found) {
  const std::pair<std::string_view, std::string_view> split = absl::StrSplit(path, absl::MaxSplits('.', 1));
  const auto& [name, rest] = split;
  const pb::FieldDescriptor& field = field_of(message, name);
  const pb::Reflection& fields = *message.GetReflection();
  const int count = field.is_repeated() ? fields.FieldSize(message, &field) : int{fields.HasField(message, &field)};
  if (count == 0) return;

  const Key key = parent[field.name()];
  if (rest.empty()) {
    found.push_back(key);
  } else if (field.is_repeated()) {
    for (int i = 0; i < count; ++i) collect(fields.GetRepeatedMessage(message, &field, i), rest, key[i], found);
  } else {
    collect(fields.GetMessage(message, &field), rest, key, found);
  }
}

}  // namespace

auto read_config(const fs::path& file) -> Result<std::shared_ptr<const Config>> {
  constexpr std::size_t max_bytes = 1 << 20;
  PORTICO_ASSIGN(const std::string text, read_text_file(file, max_bytes));

  auto config = std::make_shared<Config>(file);
  constexpr std::string_view example = R"(name: "a" dims: [ 3, 4 ] reshape { ... })";
  PORTICO_TRY(parse_text_proto(file, text, example, config->message, &config->lines));
  return config;
}

auto Key::operator[](std::string_view field) const -> Key {
  Key key = *this;
  key.steps_.push_back({field});
  return key;
}

auto Key::operator[](int index) const -> Key {
  Key key = *this;
  key.steps_.back().index = index;
  return key;
}

auto Key::entry(std::string_view map_key) const -> Key {
  Key key = *this;
  key.steps_.back().map_key = map_key;
  return key;
}

auto Key::name() const -> std::string {
  std::string name;
  for (const Step& step : steps_) {
    name += std::format("{}{}", name.empty() ? "" : ".", step.field);
    if (step.index) name += std::format("[{}]", *step.index);
    if (step.map_key) name += std::format("[{}]", quote(*step.map_key));
  }
  return name;
}

/// Of the setting, or else of the nearest block around it that the file has.
auto Key::line() const -> std::optional<int> {
  std::optional<int> line;
  const pb::Message* message = &config_->message;
  const Lines* lines = &config_->lines;
  for (const Step& step : steps_) {
    const pb::FieldDescriptor& field = field_of(*message, step.field);
    const auto index = step.map_key ? index_of_entry(*message, field, *step.map_key) : step.index;
    const auto start = line_of(*lines, field, index);
    if (!start) break;
    line = start;
    if (!field.message_type() || field.is_map() || (field.is_repeated() && !index)) break;

    const pb::Reflection& fields = *message->GetReflection();
    message = index ? &fields.GetRepeatedMessage(*message, &field, *index) : &fields.GetMessage(*message, &field);
    lines = lines->GetTreeForNested(&field, index.value_or(-1));
  }
  return line;
}

auto Key::blame(const Error& error) const -> Failure {
  const std::string where = line().transform([](int number) { return std::format(", line {}", number); }).value_or("");
  return Failure{error.within(std::format("{}{}: {}", quote(config_->file.native()), where, name()))};
}

auto Key::refuse(std::string_view feature, std::string_view remedy) const -> Failure {
  return blame({Errc::unsupported, std::format("Portico does not support {}; {}", feature, remedy)});
}

auto Key::has_no_effect(std::string_view reason) const -> std::string {
  return std::format("{} has no effect here{}{}", name(), reason.empty() ? "" : ": ", reason);
}

auto settings_at(const Config& config, std::string_view path) -> std::vector<Key> {
  std::vector<Key> found;
  collect(config.message, path, Key{config}, found);
  return found;
}

auto path_within(const fs::path& folder, const fs::path& name, const Key& key) -> Result<fs::path> {
  if (name.is_absolute() || std::ranges::contains(name, "..") || name.native().contains('\0')) {
    return key.invalid("expected a path within {}, got {}", quote(folder.native()), quote(name.native()));
  }
  return folder / name;
}

}  // namespace portico::triton
