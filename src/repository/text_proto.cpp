#include "repository/text_proto.h"

#include <format>
#include <memory>
#include <ranges>
#include <vector>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <google/protobuf/io/tokenizer.h>

#include "backend/library_message.h"
#include "base/text.h"

namespace portico {
namespace {

namespace pb = google::protobuf;

/// Later errors only follow from it.
struct FirstError final : pb::io::ErrorCollector {
  int line = 0;
  std::string message;

  void RecordError(int index, pb::io::ColumnNumber /*column*/, std::string_view text) override {
    if (!message.empty()) return;
    line = index + 1;
    message = text;
  }
};

/// The names of a message's fields, or of an enumeration's values.
auto names_in(int count, auto item_at) -> std::string {
  const auto name_at = [&](int index) { return item_at(index)->name(); };
  return absl::StrJoin(std::vector{std::from_range, std::views::iota(0, count) | std::views::transform(name_at)}, ", ");
}

auto enumeration_of(const pb::Descriptor& type, std::string_view name) -> const pb::EnumDescriptor* {
  if (const auto* field = type.FindFieldByName(name); field && field->enum_type()) return field->enum_type();
  for (int index = 0; index < type.field_count(); ++index) {
    const pb::Descriptor* inner = type.field(index)->message_type();
    if (const auto* found = inner ? enumeration_of(*inner, name) : nullptr) return found;
  }
  return nullptr;
}

/// The parser says what it found, and only in words.
auto remedy_for(std::string_view message, const pb::Descriptor& root, std::string_view example) -> std::string {
  const std::vector<std::string_view> parts = absl::StrSplit(message, '"');
  if (message.contains("has no field named") && parts.size() > 1) {
    if (const auto* type = root.file()->pool()->FindMessageTypeByName(parts[1])) {
      return "its fields are " + names_in(type->field_count(), [&](int index) { return type->field(index); });
    }
  }
  if (message.starts_with("Unknown enumeration value") && parts.size() > 3) {
    if (const auto* type = enumeration_of(root, parts[3])) {
      return "write one of " + names_in(type->value_count(), [&](int index) { return type->value(index); });
    }
  }
  if (message.contains("non ascii")) return "outside comments and strings, use only ASCII, with straight quotes";
  if (message.contains("multiple times") || message.contains("oneof")) return "keep one of them";
  return std::format("check the brackets and quotes up to there. Settings look like: {}", example);
}

}  // namespace

auto parse_text_proto(const std::filesystem::path& file, const std::string& text, std::string_view example,
                      pb::Message& message, pb::TextFormat::ParseInfoTree* lines) -> Result<void> {
  FirstError error;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  parser.WriteLocationsTo(lines);
  if (!parser.ParseFromString(text, &message)) {
    return invalid("{}, line {}: {}; {}", quote(file.native()), error.line,
                   as_one_line(absl::StripSuffix(error.message, ".")),
                   remedy_for(error.message, *message.GetDescriptor(), example));
  }
  // Escapes can spell bytes that the text parser takes and no client's parser would.
  if (std::unique_ptr<pb::Message>{message.New()}->ParseFromString(message.SerializeAsString())) return {};
  return invalid("{}: a string's escapes are not UTF-8; write its characters themselves", quote(file.native()));
}

}  // namespace portico
