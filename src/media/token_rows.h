#pragma once

// A text's tokens travel as one `bytes` element, so that texts of any lengths make a tensor. They are padded only
// once their batch is known.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "media/text_settings.h"
#include "tensor/tensor.h"

namespace portico {

struct Token {
  std::int32_t id;
  std::int32_t type;
};

/// Its bytes are `Token`s, in no alignment.
using TokenRow = std::string;

void append_tokens(TokenRow& row, std::span<const std::int32_t> ids, std::int32_t type);

inline auto token_count(std::string_view row) -> std::size_t { return row.size() / sizeof(Token); }

auto token_at(std::string_view row, std::size_t position) -> Token;

auto special_token_count(const TokenTemplate& pieces) -> std::size_t;

/// The template, with each text's ids in its place.
auto fill_template(const TokenTemplate& pieces, std::span<const std::int32_t> text,
                   std::span<const std::int32_t> text_pair) -> TokenRow;

/// What one of a model's inputs is told about each position.
enum class TokenField { id, mask, type, position };

/// Of shape [rows, width], padded on the right. No row may be wider.
auto pad_tokens(std::span<const std::string_view> rows, std::size_t width, TokenField field, DType type,
                std::int32_t pad_id) -> Tensor;

}  // namespace portico
