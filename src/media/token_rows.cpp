#include "media/token_rows.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace portico {
namespace {

auto value_of(TokenField field, Token token, std::size_t position) -> std::int32_t {
  // clang-format off
  switch (field) {
    case TokenField::id:       return token.id;
    case TokenField::mask:     return 1;
    case TokenField::type:     return token.type;
    case TokenField::position: return static_cast<std::int32_t>(position);
  }
  // clang-format on
  std::unreachable();
}

}  // namespace

void append_tokens(TokenRow& row, std::span<const std::int32_t> ids, std::int32_t type) {
  for (const std::int32_t id : ids) {
    const Token token{id, type};
    row.append(as_text(std::as_bytes(std::span{&token, 1})));
  }
}

auto token_at(std::string_view row, std::size_t position) -> Token {
  Token token{};
  std::memcpy(&token, &row[position * sizeof(Token)], sizeof(Token));
  return token;
}

auto special_token_count(const TokenTemplate& pieces) -> std::size_t {
  return static_cast<std::size_t>(std::ranges::count(pieces, TemplatePiece::Kind::token, &TemplatePiece::kind));
}

auto fill_template(const TokenTemplate& pieces, std::span<const std::int32_t> text,
                   std::span<const std::int32_t> text_pair) -> TokenRow {
  using Kind = TemplatePiece::Kind;
  TokenRow row;
  row.reserve((pieces.size() + text.size() + text_pair.size()) * sizeof(Token));
  for (const auto& [kind, id, type] : pieces) {
    if (kind == Kind::token) append_tokens(row, {&id, 1}, type);
    if (kind == Kind::text) append_tokens(row, text, type);
    if (kind == Kind::text_pair) append_tokens(row, text_pair, type);
  }
  return row;
}

auto pad_tokens(std::span<const std::string_view> rows, std::size_t width, TokenField field, DType type,
                std::int32_t pad_id) -> Tensor {
  Buffer data = Buffer::allocate(rows.size() * width * width_of(type));
  const std::int32_t padding = field == TokenField::id ? pad_id : 0;
  visit_fixed_width(type, [&]<class T>(std::type_identity<T>) {
    auto next = data.as<T>().begin();
    for (const std::string_view row : rows) {
      for (std::size_t position = 0; position < token_count(row); ++position) {
        *next++ = static_cast<T>(value_of(field, token_at(row, position), position));
      }
      next = std::fill_n(next, width - token_count(row), static_cast<T>(padding));
    }
  });
  return {type, {std::ssize(rows), static_cast<std::int64_t>(width)}, std::move(data).freeze()};
}

}  // namespace portico
