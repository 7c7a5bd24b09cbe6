#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include "base/text.h"
#include "media/pooling.h"
#include "protocols/openai/embedding_input.h"
#include "protocols/openai/text_route.h"
#include "serving/text_tasks.h"
#include "tensor/json_writer.h"

namespace portico::openai {
namespace {

constexpr Endpoint endpoint{"OpenAI", "REST", "Embeddings"};

class EmbeddingsCall final : public TextCall {
 public:
  explicit EmbeddingsCall(Lease& lease) : lease_{lease} {}

  auto read_field(std::string_view key, json::Value& value) -> Result<void> override {
    if (key == "input") {
      if (input_) return invalid(R"("input" is given twice)");
      PORTICO_ASSIGN(input_, EmbeddingInput::read(value, lease_));
    } else if (key == "dimensions") {
      PORTICO_ASSIGN(dimensions_, read_count(value, key));
    } else if (key == "encoding_format") {
      PORTICO_ASSIGN(const std::string_view format, json::read_string(value, R"("encoding_format")"));
      in_base64_ = format == "base64";
      if (!in_base64_ && format != "float") {
        return invalid(R"("encoding_format" is {}, expected 'float' or 'base64')", quote(format));
      }
    } else {
      return json::skip(value);
    }
    return {};
  }

  auto fill(Request& request, const ModelVersion& model) -> Result<void> override {
    if (!input_) return invalid(R"(the request has no "input", expected a string or a list of them)");
    const TensorSpec& output = model.default_signature().outputs.front();
    if (const std::int64_t width = output.shape->back(); dimensions_ && std::cmp_greater(*dimensions_, width)) {
      return invalid(R"("dimensions" is {}, but its embeddings have only {})", *dimensions_, width);
    }
    is_normalized_ = model.spec.text->embedding->normalize;
    request.outputs.push_back({.name = output.name});
    return std::move(*input_).move_to(request, *model.spec.text);
  }

  auto append_fields(std::string& reply, const Tensor& output) const -> Result<void> override {
    PORTICO_CHECK(output.type == DType::f32 && output.shape.size() == 2);
    const auto width = static_cast<std::size_t>(output.shape[1]);
    reply += R"("object":"list","data":[)";
    std::vector<float> vector;
    for (std::int64_t row = 0; row < output.shape[0]; ++row) {
      vector.assign_range(output.values<float>().subspan(row * width, dimensions_.value_or(width)));
      if (!std::ranges::all_of(vector, [](float value) { return std::isfinite(value); })) {
        return fail(Errc::internal, "its embedding of input {} is not finite", row);
      }
      if (is_normalized_ && vector.size() < width) normalize(vector);
      absl::StrAppend(&reply, row > 0 ? "," : "", R"({"object":"embedding","index":)", row, R"(,"embedding":)");
      append_vector(reply, std::as_bytes(std::span{vector}));
      reply += '}';
    }
    reply += ']';
    return {};
  }

 private:
  void append_vector(std::string& reply, Bytes floats) const {
    if (in_base64_) {
      absl::StrAppend(&reply, "\"", absl::Base64Escape(as_text(floats)), "\"");
    } else {
      json::append_elements(reply, {.type = DType::f32, .data = {floats}});
    }
  }

  Lease& lease_;
  std::optional<EmbeddingInput> input_;
  std::optional<std::size_t> dimensions_;
  bool in_base64_ = false;
  bool is_normalized_ = false;
};

}  // namespace

constexpr TextRoute embeddings_route{
    .endpoint = endpoint,
    .suits = embeds,
    .purpose = "make embeddings",
    .requirement = "'embedding' under 'text' in its portico.yaml",
    .begin = [](Lease& lease) -> std::unique_ptr<TextCall> { return std::make_unique<EmbeddingsCall>(lease); }};

}  // namespace portico::openai
