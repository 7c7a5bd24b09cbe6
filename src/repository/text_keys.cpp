#include "repository/text_keys.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>
#include <optional>
#include <utility>

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "media/token_rows.h"
#include "repository/yaml_keys.h"

namespace portico {
namespace {

namespace fs = std::filesystem;
using yaml::store;
using yaml::Value;
using Kind = TemplatePiece::Kind;

constexpr std::int64_t most_tokens = 1 << 20;
constexpr std::int64_t highest_id = std::numeric_limits<std::int32_t>::max();

struct Text {
  TextSettings settings{.single_template = {{.kind = Kind::text}}};
  const ModelFolders& folders;
};

auto tokenizer(const Value& value, const ModelFolders& folders) -> Result<fs::path> {
  PORTICO_ASSIGN(const fs::path name, value.name("a file's name"));
  if (name.is_absolute() || std::ranges::contains(name, ".."))
    return value.expected("a path within the model's folder");
  if (name.extension() != ".xml") return value.expected("the .xml file that OpenVINO Tokenizers makes of a tokenizer");
  if (auto path = folders.find(name)) return *std::move(path);
  return value.expected("a file in the model's folder");
}

/// "101", "$A" or "$B", and optionally ":" and a type.
auto parse_piece(std::string_view word) -> std::optional<TemplatePiece> {
  const std::size_t colon = word.find(':');
  const std::string_view name = word.substr(0, colon);
  const auto type = colon == std::string_view::npos ? 0 : parse_number<std::int32_t>(word.substr(colon + 1));
  if (!type || *type < 0) return std::nullopt;
  if (name == "$A" || name == "$B") return TemplatePiece{name == "$A" ? Kind::text : Kind::text_pair, 0, *type};
  const auto id = parse_number<std::int32_t>(name);
  if (!id || *id < 0) return std::nullopt;
  return TemplatePiece{Kind::token, *id, *type};
}

auto token_template(const Value& value, bool is_pair) -> Result<TokenTemplate> {
  const std::string_view form = is_pair ? "token ids around one $A and one $B, such as 101 $A 102 $B:1 102:1"
                                        : "token ids around one $A, such as 101 $A 102";
  TokenTemplate pieces;
  for (const std::string_view word : absl::StrSplit(value.text(), absl::ByAsciiWhitespace{}, absl::SkipEmpty{})) {
    const auto piece = parse_piece(word);
    if (!piece) return value.expected(form);
    pieces.push_back(*piece);
  }
  const auto count = [&](Kind kind) { return std::ranges::count(pieces, kind, &TemplatePiece::kind); };
  if (count(Kind::text) != 1 || count(Kind::text_pair) != (is_pair ? 1 : 0)) return value.expected(form);
  return pieces;
}

auto pooling(const Value& value) -> Result<Pooling> {
  using enum Pooling;
  return yaml::choose<Pooling>(
      value, {{name_of(mean), mean}, {name_of(cls), cls}, {name_of(max), max}, {name_of(last), last}});
}

constexpr auto embedding_keys = std::to_array<yaml::Key<EmbeddingSettings>>({
    {"output", [](auto& value, auto& embedding) { return store(embedding.output, value.name("an output's name")); }},
    {"pooling", [](auto& value, auto& embedding) { return store(embedding.pooling, pooling(value)); }},
    {"normalize", [](auto& value, auto& embedding) { return store(embedding.normalize, value.boolean()); }},
});

constexpr auto text_keys = std::to_array<yaml::Key<Text>>({
    {"tokenizer",
     [](auto& value, auto& text) { return store(text.settings.tokenizer, tokenizer(value, text.folders)); }},
    {"max_length",
     [](auto& value, auto& text) { return store(text.settings.max_length, value.integer(1, most_tokens)); }},
    {"template",
     [](auto& value, auto& text) { return store(text.settings.single_template, token_template(value, false)); }},
    {"pair_template",
     [](auto& value, auto& text) { return store(text.settings.pair_template, token_template(value, true)); }},
    {"pad_id", [](auto& value, auto& text) { return store(text.settings.pad_id, value.integer(0, highest_id)); }},
    {"vocabulary_size",
     [](auto& value, auto& text) { return store(text.settings.vocabulary_size, value.integer(1, highest_id)); }},
    {"truncate", [](auto& value, auto& text) { return store(text.settings.truncate, value.boolean()); }},
    {"embedding",
     [](auto& value, auto& text) { return yaml::read_map(value, embedding_keys, text.settings.embedding.emplace()); }},
});

}  // namespace

auto read_text_settings(const Value& value, const ModelFolders& folders) -> Result<TextSettings> {
  Text text{.folders = folders};
  PORTICO_TRY(yaml::read_map(value, text_keys, text));
  const TextSettings& settings = text.settings;
  if (settings.tokenizer.empty()) return value.problem("'tokenizer' is missing; name its .xml file");
  if (settings.max_length == 0)
    return value.problem("'max_length' is missing; give the most tokens that the model takes");
  const std::size_t special =
      std::max(special_token_count(settings.single_template), special_token_count(settings.pair_template));
  if (settings.max_length > special) return settings;
  return value.problem(std::format("'max_length' leaves no room beside the {} special tokens", special));
}

}  // namespace portico
