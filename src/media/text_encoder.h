#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "backend/tokenizer.h"
#include "media/text_settings.h"
#include "media/token_rows.h"

namespace portico {

/// Turns texts into a model's tokens, as Hugging Face's tokenizers do with `truncation="longest_first"`. Of a long
/// text it reads only as much as it needs. Callable from any thread.
class TextEncoder {
 public:
  /// Gets each row in turn. A failure ends the encoding.
  using TakeRow = std::function<Result<void>(const TokenRow&)>;

  TextEncoder(std::unique_ptr<Tokenizer> tokenizer, TextSettings settings);

  auto settings() const -> const TextSettings& { return settings_; }

  /// Without `truncate`, a text that is too long is an error.
  auto encode(std::span<const std::string_view> texts, bool truncate, const TakeRow& take) const -> Result<void>;

  /// There must be as many `firsts` as `seconds`, or one, which then goes with each.
  auto encode_pairs(std::span<const std::string_view> firsts, std::span<const std::string_view> seconds, bool truncate,
                    const TakeRow& take) const -> Result<void>;

  /// For ids that have their special tokens already. Truncation spares those at the end.
  auto encode_ids(std::span<const std::int64_t> ids, bool truncate) const -> Result<TokenRow>;

 private:
  /// The start of a text, with more tokens than the model takes unless it is the whole.
  struct Opening {
    std::string_view text;
    std::size_t bytes_read = 0;
    std::size_t tokens = 0;  ///< In those bytes, but for any that the rest of the text might change.
    TokenIds ids;            ///< Of as many of them as the model could take.

    auto is_whole() const -> bool { return bytes_read == text.size(); }
    auto can_read_on() const -> bool;
    void keep(std::size_t bytes, const TokenIds& found, std::size_t most_ids);
  };

  /// `first_index` is the place of the first text in its request.
  auto open(std::span<const std::string_view> texts, std::size_t first_index, std::string_view noun) const
      -> Result<std::vector<Opening>>;
  auto read_on(Opening& opening) const -> Result<void>;
  auto join(Opening& first, Opening& second, bool truncate) const -> Result<TokenRow>;
  auto too_long() const -> Failure;

  std::unique_ptr<Tokenizer> tokenizer_;
  TextSettings settings_;
  std::size_t first_read_;     // In bytes.
  std::size_t texts_at_once_;  // In one call of the tokenizer.
};

}  // namespace portico
