#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace portico {

/// How the vectors of a text's tokens become one.
enum class Pooling { mean, cls, max, last };

constexpr auto name_of(Pooling pooling) -> std::string_view {
  return std::array{"mean", "cls", "max", "last"}.at(std::to_underlying(pooling));
}

struct EmbeddingSettings {
  std::string output;              ///< The model's. Empty for its first.
  std::optional<Pooling> pooling;  ///< Absent if that output has one vector for each text already.
  bool normalize = false;          ///< To a length of 1.

  auto operator==(const EmbeddingSettings&) const -> bool = default;
};

/// A special token, or the place of a text's own tokens.
struct TemplatePiece {
  enum class Kind { token, text, text_pair };

  Kind kind = Kind::token;
  std::int32_t id = 0;    ///< Of a special token.
  std::int32_t type = 0;  ///< What the model gets in `token_type_ids`.

  auto operator==(const TemplatePiece&) const -> bool = default;
};

using TokenTemplate = std::vector<TemplatePiece>;

/// How a model of token ids takes strings.
struct TextSettings {
  std::filesystem::path tokenizer;
  std::size_t max_length = 0;  ///< In tokens, with the special ones. It leaves room for some text in each template.
  TokenTemplate single_template;
  TokenTemplate pair_template;  ///< Empty if the model takes no pairs.
  std::int32_t pad_id = 0;
  std::int32_t vocabulary_size = 0;  ///< 0 if it is not known.
  bool truncate = true;              ///< Otherwise a longer text is refused. A request may say either.
  std::optional<EmbeddingSettings> embedding;

  auto operator==(const TextSettings&) const -> bool = default;
};

}  // namespace portico
