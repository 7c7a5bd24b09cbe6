#include "media/text_encoder.h"

#include <algorithm>
#include <format>
#include <limits>
#include <ranges>
#include <utility>

#include "base/text.h"

namespace portico {
namespace {

/// Cutting a text may change the tokens of its last word, and a word has fewer than this many.
constexpr std::size_t unsettled_tokens = 128;

constexpr std::size_t ample_bytes_per_token = 8;
constexpr std::size_t most_bytes_at_once = 256UZ << 10;
constexpr std::size_t most_read = 4UZ << 20;

/// At most `size` bytes, and only whole characters.
auto start_of(std::string_view text, std::size_t size) -> std::string_view {
  while (size < text.size() && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U) --size;
  return text.substr(0, size);
}

auto about(std::string_view noun, std::size_t index, const Error& error) -> Failure {
  return Failure{error.within(std::format("{} {}", noun, index))};
}

auto part_of(std::span<const std::string_view> texts, std::size_t first, std::size_t most) {
  return texts.subspan(first, std::min(most, texts.size() - first));
}

auto first_of(const TokenIds& ids, std::size_t most) { return std::span{ids}.first(std::min(most, ids.size())); }

auto check_some(TokenRow row) -> Result<TokenRow> {
  if (row.empty()) return invalid("it has no tokens, and the model needs at least one");
  return row;
}

}  // namespace

auto TextEncoder::Opening::can_read_on() const -> bool { return start_of(text, most_read).size() > bytes_read; }

void TextEncoder::Opening::keep(std::size_t bytes, const TokenIds& found, std::size_t most_ids) {
  bytes_read = bytes;
  tokens = found.size() - (is_whole() ? 0 : std::min(found.size(), unsettled_tokens));
  ids.assign_range(first_of(found, std::min(tokens, most_ids)));
}

TextEncoder::TextEncoder(std::unique_ptr<Tokenizer> tokenizer, TextSettings settings)
    : tokenizer_{std::move(tokenizer)},
      settings_{std::move(settings)},
      first_read_{std::min((settings_.max_length + unsettled_tokens) * ample_bytes_per_token, most_read)},
      texts_at_once_{std::max(most_bytes_at_once / first_read_, 1UZ)} {}

auto TextEncoder::encode(std::span<const std::string_view> texts, bool truncate, const TakeRow& take) const
    -> Result<void> {
  const std::size_t room = settings_.max_length - special_token_count(settings_.single_template);
  for (std::size_t index = 0; index < texts.size();) {
    PORTICO_ASSIGN(const auto openings, open(part_of(texts, index, texts_at_once_), index, "text"));
    for (const Opening& opening : openings) {
      if (opening.tokens > room && !truncate) return about("text", index, too_long().error());
      const auto row = check_some(fill_template(settings_.single_template, first_of(opening.ids, room), {}));
      if (!row) return about("text", index, row.error());
      PORTICO_TRY(take(*row));
      ++index;
    }
  }
  return {};
}

auto TextEncoder::encode_pairs(std::span<const std::string_view> firsts, std::span<const std::string_view> seconds,
                               bool truncate, const TakeRow& take) const -> Result<void> {
  const bool shares_first = firsts.size() == 1;
  std::vector<Opening> first_openings;
  for (std::size_t index = 0; index < seconds.size();) {
    if (index == 0 || !shares_first) {
      PORTICO_ASSIGN(first_openings, open(part_of(firsts, index, texts_at_once_), index, "text"));
    }
    PORTICO_ASSIGN(auto second_openings, open(part_of(seconds, index, texts_at_once_), index, "text_pair"));
    for (std::size_t place = 0; place < second_openings.size(); ++place, ++index) {
      const auto row = join(first_openings[shares_first ? 0 : place], second_openings[place], truncate);
      if (!row) return about("pair", index, row.error());
      PORTICO_TRY(take(*row));
    }
  }
  return {};
}

auto TextEncoder::encode_ids(std::span<const std::int64_t> ids, bool truncate) const -> Result<TokenRow> {
  const std::int32_t known = settings_.vocabulary_size;
  const std::int64_t highest = known > 0 ? known - 1 : std::numeric_limits<std::int32_t>::max();
  const auto stray = std::ranges::find_if(ids, [&](std::int64_t id) { return id < 0 || id > highest; });
  if (stray != ids.end()) return invalid("it has the token id {}, expected 0 to {}", *stray, highest);
  if (ids.size() > settings_.max_length && !truncate) return too_long();

  const TokenTemplate& pieces = settings_.single_template;
  const auto place = std::ranges::find(pieces, TemplatePiece::Kind::text, &TemplatePiece::kind);
  const auto head = ids.first(std::min(ids.size(), settings_.max_length));
  TokenIds kept(head.begin(), head.end());
  const auto is_same = [](const TemplatePiece& piece, std::int64_t id) { return piece.id == id; };
  const std::span closing{std::next(place), pieces.end()};
  if (ids.size() > kept.size() && std::ranges::equal(closing, ids.last(closing.size()), is_same)) {
    std::ranges::transform(closing, kept.end() - std::ssize(closing), &TemplatePiece::id);
  }
  TokenRow row;
  append_tokens(row, kept, place->type);
  return check_some(std::move(row));
}

auto TextEncoder::open(std::span<const std::string_view> texts, std::size_t first_index, std::string_view noun) const
    -> Result<std::vector<Opening>> {
  std::vector<std::string_view> starts;
  for (const std::string_view text : texts) {
    if (!is_utf8(text)) return invalid("{} {} is not valid UTF-8: {}", noun, first_index + starts.size(), quote(text));
    starts.push_back(start_of(text, first_read_));
  }
  PORTICO_ASSIGN(const auto found, tokenizer_->encode(starts));

  std::vector<Opening> openings;
  for (std::size_t place = 0; place < texts.size(); ++place) {
    Opening& opening = openings.emplace_back(texts[place]);
    opening.keep(starts[place].size(), found[place], settings_.max_length);
    while (!opening.is_whole() && opening.tokens <= settings_.max_length) {
      if (const auto read = read_on(opening); !read) return about(noun, first_index + place, read.error());
    }
  }
  return openings;
}

/// Reads from the start again, but so much more that all its readings together cost a third more than the last.
auto TextEncoder::read_on(Opening& opening) const -> Result<void> {
  if (!opening.can_read_on()) {
    return fail(Errc::too_large, "its tokens lie beyond the limit of {} that is read of one text; send a shorter one",
                describe_size(most_read));
  }
  const std::string_view start = start_of(opening.text, std::min(4 * opening.bytes_read, most_read));
  PORTICO_ASSIGN(const auto found, tokenizer_->encode({&start, 1}));
  opening.keep(start.size(), found.front(), settings_.max_length);
  return {};
}

/// The shorter text keeps up to half of the room, and the longer gets the rest. Of equals, the second is the longer.
auto TextEncoder::join(Opening& first, Opening& second, bool truncate) const -> Result<TokenRow> {
  const std::size_t room = settings_.max_length - special_token_count(settings_.pair_template);
  if (first.tokens + second.tokens > room && !truncate) return too_long();

  const auto shorter = [&] -> Opening& { return first.tokens <= second.tokens ? first : second; };
  // If both are too long, an odd token depends on which is longer in full.
  while (room % 2 != 0 && shorter().can_read_on()) PORTICO_TRY(read_on(shorter()));

  const std::size_t for_shorter = std::min(shorter().tokens, room / 2);
  const std::size_t for_first = &shorter() == &first ? for_shorter : room - for_shorter;
  return check_some(
      fill_template(settings_.pair_template, first_of(first.ids, for_first), first_of(second.ids, room - for_first)));
}

auto TextEncoder::too_long() const -> Failure {
  return invalid("it has more than the {} tokens that the model takes; shorten it, or set 'truncate' to true",
                 settings_.max_length);
}

}  // namespace portico
