#include "protocols/openai/embedding_input.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "serving/text_names.h"
#include "tensor/json_element_reader.h"
#include "tensor/nested_json_reader.h"

namespace portico::openai {
namespace {

using simdjson::ondemand::json_type;
using Ids = std::span<const std::int64_t>;

/// Reads a list whose elements are all of the first one's kind: texts, ids, or lists of ids.
class ListReader {
 public:
  explicit ListReader(Lease& lease) : lease_{lease}, ids_{json::TypeRule::always(DType::i64), lease} {}

  auto add(json::Value& element) -> Result<void> {
    if (!kind_) kind_ = element.type().value();
    if (kind_ == json_type::number) return add_id(element);
    if (count_ == most_inputs) {
      return invalid(R"("input" has more texts than the limit of {}; send them in several requests)", most_inputs);
    }
    const auto added = kind_ == json_type::array ? add_ids(element) : add_text(element);
    if (!added) return Failure{added.error().within(std::format("input {}", count_))};
    ++count_;
    return {};
  }

  auto finish() && -> Result<EmbeddingInput> {
    if (!kind_) return invalid(R"("input" is empty; give at least one text)");
    if (kind_ == json_type::string) return EmbeddingInput{std::move(texts_).finish({count_})};
    if (kind_ == json_type::number) lengths_.push_back(ids_.rows());
    return EmbeddingInput{std::move(ids_).finish(), make_tensor(DType::i64, {std::ssize(lengths_)}, Ids{lengths_})};
  }

 private:
  auto add_text(json::Value& value) -> Result<void> {
    PORTICO_ASSIGN(const std::string_view text, json::read_string(value, "it"));
    PORTICO_TRY(lease_.grow(string_prefix_size + text.size()));
    texts_.append(text);
    return {};
  }

  auto add_id(json::Value& value) -> Result<void> {
    if (!json::is_a(value, json_type::number)) return json::unexpected(value, "a token id", "an integer");
    return ids_.add(value);
  }

  auto add_ids(json::Value& list) -> Result<void> {
    const std::int64_t before = ids_.rows();
    PORTICO_TRY(json::for_each_element(list, "it", [this](json::Value& id) { return add_id(id); }));
    if (ids_.rows() == before) return invalid("it has no token ids; give at least one");
    lengths_.push_back(ids_.rows() - before);
    return {};
  }

  Lease& lease_;
  std::optional<json_type> kind_;
  std::int64_t count_ = 0;
  StringTensorBuilder texts_;
  json::RowStack ids_;
  std::vector<std::int64_t> lengths_;
};

/// The ids of the special tokens with which some pieces of a template begin.
auto leading_ids(std::ranges::range auto&& pieces) -> std::vector<std::int64_t> {
  std::vector<std::int64_t> ids;
  for (const TemplatePiece& piece : pieces) {
    if (piece.kind != TemplatePiece::Kind::token) break;
    ids.push_back(piece.id);
  }
  return ids;
}

auto from_another_tokenizer(std::size_t input, std::string_view evidence) -> Failure {
  return invalid(
      "input {} {}, so it is not what this model's tokenizer gives; send strings (in LangChain, set "
      "check_embedding_ctx_length=False)",
      input, evidence);
}

/// Some libraries send the ids of OpenAI's tokenizer whatever the model, which would give vectors of nonsense.
auto check_ids(Ids rest, Ids lengths, const TextSettings& settings) -> Result<void> {
  const std::vector<std::int64_t> opening = leading_ids(settings.single_template);
  std::vector<std::int64_t> closing = leading_ids(std::views::reverse(settings.single_template));
  std::ranges::reverse(closing);
  const auto is_unknown = [size = settings.vocabulary_size](std::int64_t id) { return size > 0 && id >= size; };

  for (std::size_t input = 0; input < lengths.size(); ++input) {
    const Ids ids = rest.first(lengths[input]);
    rest = rest.subspan(ids.size());
    if (ids.size() < opening.size() || !std::ranges::equal(ids.first(opening.size()), opening)) {
      return from_another_tokenizer(input, std::format("does not begin with the special token ids {}", opening));
    }
    if (ids.size() < closing.size() || !std::ranges::equal(ids.last(closing.size()), closing)) {
      return from_another_tokenizer(input, std::format("does not end with the special token ids {}", closing));
    }
    if (const auto unknown = std::ranges::find_if(ids, is_unknown); unknown != ids.end()) {
      return from_another_tokenizer(
          input, std::format("has the id {}, but the vocabulary has {} tokens", *unknown, settings.vocabulary_size));
    }
  }
  return {};
}

}  // namespace

auto EmbeddingInput::read(json::Value& value, Lease& lease) -> Result<EmbeddingInput> {
  ListReader list{lease};
  if (json::is_a(value, json_type::array)) {
    PORTICO_TRY(json::for_each_element(value, "input", [&](json::Value& element) { return list.add(element); }));
  } else if (json::is_a(value, json_type::string)) {
    PORTICO_TRY(list.add(value));
  } else {
    return json::unexpected(value, R"("input")", "a string, a list of token ids, or a list of either");
  }
  return std::move(list).finish();
}

auto EmbeddingInput::move_to(Request& request, const TextSettings& settings) && -> Result<void> {
  if (!lengths) {
    request.inputs.push_back({std::string{text_names::text}, std::move(values)});
    return {};
  }
  PORTICO_TRY(check_ids(values.values<std::int64_t>(), lengths->values<std::int64_t>(), settings));
  request.signature = text_names::token_ids_signature;
  request.inputs.push_back({std::string{text_names::lengths}, *std::move(lengths)});
  request.inputs.push_back({std::string{text_names::ids}, std::move(values)});
  return {};
}

}  // namespace portico::openai
