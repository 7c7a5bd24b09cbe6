#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "media/ranking.h"
#include "protocols/openai/text_route.h"
#include "serving/text_names.h"
#include "serving/text_tasks.h"
#include "tensor/json_element_reader.h"
#include "tensor/json_writer.h"

namespace portico::openai {
namespace {

constexpr Endpoint endpoint{"Cohere", "REST", "Rerank"};
constexpr std::int64_t most_documents = 10'000;
constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

/// A string, or an object that has one under "text".
auto read_document(json::Value& value) -> Result<std::string_view> {
  if (!json::is_a(value, simdjson::ondemand::json_type::object)) return json::read_string(value, "it");
  json::Object object = value.get_object();
  std::optional<std::string_view> text;
  PORTICO_TRY(json::for_each_field(object, [&](std::string_view key, json::Value& field) -> Result<void> {
    if (key != "text") return json::skip(field);
    return json::read_string(field, R"("text")").transform([&](std::string_view read) { text = read; });
  }));
  if (!text) return invalid(R"(it has no "text")");
  return *text;
}

auto read_documents(json::Value& list, Lease& lease) -> Result<Tensor> {
  StringTensorBuilder documents;
  std::int64_t count = 0;
  const auto add = [&](json::Value& value) -> Result<void> {
    if (count == most_documents) {
      return invalid("there are more documents than the limit of {}; send them in several requests", most_documents);
    }
    const auto text = read_document(value);
    if (!text) return Failure{text.error().within(std::format("document {}", count))};
    PORTICO_TRY(lease.grow(string_prefix_size + text->size()));
    documents.append(*text);
    ++count;
    return {};
  };
  PORTICO_TRY(json::for_each_element(list, R"("documents")", add));
  if (count == 0) return invalid(R"("documents" is empty; give at least one)");
  return std::move(documents).finish({count});
}

auto check_rank_fields(json::Value& list) -> Result<void> {
  return json::for_each_element(list, R"("rank_fields")", [](json::Value& value) -> Result<void> {
    PORTICO_ASSIGN(const std::string_view name, json::read_string(value, R"(an entry of "rank_fields")"));
    if (name == "text") return {};
    return invalid(R"("rank_fields" names {}, but only 'text' is ranked; join the fields into it)", quote(name));
  });
}

class RerankCall final : public TextCall {
 public:
  explicit RerankCall(Lease& lease) : lease_{lease} {}

  auto read_field(std::string_view key, json::Value& value) -> Result<void> override {
    if ((key == "query" && query_) || (key == "documents" && documents_)) return invalid(R"("{}" is given twice)", key);
    if (key == "query") return read_query(value);
    if (key == "rank_fields") return check_rank_fields(value);
    if (key == "documents") {
      PORTICO_ASSIGN(documents_, read_documents(value, lease_));
    } else if (key == "top_n") {
      PORTICO_ASSIGN(top_n_, read_count(value, key));
    } else if (key == "max_tokens_per_doc") {
      PORTICO_ASSIGN(most_tokens_, read_count(value, key));
    } else if (key == "return_documents") {
      PORTICO_ASSIGN(returns_documents_, read_flag(value, key));
    } else {
      return json::skip(value);
    }
    return {};
  }

  auto fill(Request& request, const ModelVersion& model) -> Result<void> override {
    if (!query_) return invalid(R"(the request has no "query", expected a string)");
    if (!documents_) return invalid(R"(the request has no "documents", expected a list of strings)");
    if (const std::size_t max_length = model.spec.text->max_length; most_tokens_ < max_length) {
      return invalid(R"("max_tokens_per_doc" is {}, but texts are cut only at the model's {} tokens; leave it out)",
                     most_tokens_, max_length);
    }
    request.inputs.push_back({std::string{text_names::text}, *std::move(query_)});
    request.inputs.push_back({std::string{text_names::text_pair}, *documents_});
    request.outputs.push_back({.name = model.default_signature().outputs.front().name});
    return {};
  }

  auto append_fields(std::string& reply, const Tensor& output) const -> Result<void> override {
    const std::vector<std::string_view> documents = strings_of(*documents_);
    if (output.count() != documents.size()) {
      return fail(Errc::internal, "it gave {} scores for {} documents", output.count(), documents.size());
    }
    reply += R"("results":[)";
    for (const auto [index, logit] : best_classes(output, 0, documents.size(), top_n_, false)) {
      if (std::isnan(logit)) return fail(Errc::internal, "its score for document {} is not a number", index);
      absl::StrAppend(&reply, reply.ends_with('[') ? "" : ",", R"({"index":)", index, R"(,"relevance_score":)");
      json::append_number(reply, 1 / (1 + std::exp(-logit)));
      if (returns_documents_) {
        reply += R"(,"document":{"text":)";
        append_json_string(reply, documents[index]);
        reply += '}';
      }
      reply += '}';
    }
    reply += ']';
    return {};
  }

 private:
  auto read_query(json::Value& value) -> Result<void> {
    PORTICO_ASSIGN(const std::string_view text, json::read_string(value, R"("query")"));
    PORTICO_TRY(lease_.grow(string_prefix_size + text.size()));
    query_ = make_string_tensor({1}, std::span{&text, 1});
    return {};
  }

  Lease& lease_;
  std::optional<Tensor> query_;
  std::optional<Tensor> documents_;
  std::size_t top_n_ = no_limit;
  std::size_t most_tokens_ = no_limit;
  bool returns_documents_ = false;
};

}  // namespace

constexpr TextRoute rerank_route{
    .endpoint = endpoint,
    .suits = reranks,
    .purpose = "rerank",
    .requirement = "a cross-encoder that gives a pair of texts one score",
    .begin = [](Lease& lease) -> std::unique_ptr<TextCall> { return std::make_unique<RerankCall>(lease); }};

}  // namespace portico::openai
