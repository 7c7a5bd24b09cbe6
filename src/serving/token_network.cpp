#include "serving/token_network.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>
#include <vector>

#include "base/text.h"
#include "media/pooling.h"
#include "media/token_rows.h"
#include "serving/text_names.h"
#include "serving/trial.h"
#include "tensor/strings.h"

namespace portico {
namespace {

using FieldName = std::pair<std::string_view, TokenField>;

constexpr auto field_names = std::to_array<FieldName>({
    {"input_ids", TokenField::id},
    {"attention_mask", TokenField::mask},
    {"token_type_ids", TokenField::type},
    {"position_ids", TokenField::position},
});

struct TokenInput {
  std::string name;
  DType type;
  TokenField field;
};

/// How the model is called.
struct Plan {
  std::shared_ptr<Runner> model;
  TextSettings settings;
  std::vector<TokenInput> inputs;
  SizeRange widths{.least = 1};

  auto feeds(TokenField field) const -> bool { return std::ranges::contains(inputs, field, &TokenInput::field); }

  /// The model's own outputs of these names, or their embedding.
  auto run(std::span<const std::string_view> rows, std::vector<WantedOutput> outputs,
           std::size_t extra_padding = 0) const -> Result<std::vector<Tensor>> {
    const auto lengths = rows | std::views::transform(token_count) | std::ranges::to<std::vector>();
    const std::int64_t width =
        std::clamp(static_cast<std::int64_t>(std::ranges::max(lengths) + extra_padding), widths.least, widths.most);
    Request request{.outputs = std::move(outputs)};
    for (const auto& [name, type, field] : inputs) {
      request.inputs.push_back({name, pad_tokens(rows, static_cast<std::size_t>(width), field, type, settings.pad_id)});
    }
    PORTICO_ASSIGN(Response response, model->answer(request));
    if (settings.embedding) {
      const auto& [name, vectors] = response.outputs.front();
      PORTICO_TRY(check_vectors(name, vectors, std::ssize(rows), width));
      return std::vector{embed(vectors, lengths, *settings.embedding)};
    }
    return response.outputs | std::views::transform(&NamedTensor::tensor) | std::ranges::to<std::vector>();
  }

  auto check_vectors(std::string_view name, const Tensor& vectors, std::int64_t rows, std::int64_t width) const
      -> Result<void> {
    const bool pools = settings.embedding->pooling.has_value();
    const TensorSpec expected{.shape = pools ? Shape{rows, width, any_size} : Shape{rows, any_size}};
    if (is_floating(vectors.type) && expected.accepts(vectors.shape) && vectors.count() > 0) return {};
    return fail(Errc::internal,
                "output {} is {} {}, but an embedding {} 'pooling' needs floats of shape [texts, {}size]", quote(name),
                name_of(vectors.type), describe(vectors.shape), pools ? "with" : "without", pools ? "tokens, " : "");
  }
};

auto plan_inputs(Plan& plan) -> Result<void> {
  for (const TensorSpec& input : plan.model->network().signature().inputs) {
    const auto* known = std::ranges::find(field_names, input.name, &FieldName::first);
    if (known == field_names.end()) {
      if (input.optional) continue;
      return invalid("a tokenizer cannot fill input {}, only {}", quote(input.name),
                     quote_all(field_names, &FieldName::first));
    }
    const bool holds_ids = input.type == DType::i32 || input.type == DType::i64;
    const bool has_right_type = holds_ids || (known->second == TokenField::mask && input.type != DType::bytes);
    if (!has_right_type || (input.shape && (input.shape->size() != 2 || !input.range_of(0).contains(1)))) {
      return invalid("input {} is {}, expected INT32 or INT64 [texts, tokens] that may have one text",
                     quote(input.name), describe(input));
    }
    const SizeRange widths = input.shape ? input.range_of(1) : SizeRange{};
    plan.widths = {std::max(plan.widths.least, widths.least), std::min(plan.widths.most, widths.most)};
    plan.inputs.push_back({input.name, input.type, known->second});
  }
  if (!plan.feeds(TokenField::id)) return invalid("the model has no input 'input_ids'");
  if (plan.widths.least > plan.widths.most) return invalid("the model's inputs differ in their number of tokens");
  if (std::cmp_greater(plan.settings.max_length, plan.widths.most)) {
    return invalid("'max_length' is {}, but the model takes at most {} tokens", plan.settings.max_length,
                   plan.widths.most);
  }
  if (plan.widths.least > 1 && !plan.feeds(TokenField::mask)) {
    return invalid("the model takes no fewer than {} tokens, but has no input 'attention_mask' to hide the padding",
                   plan.widths.least);
  }
  return {};
}

/// The model's outputs that might answer a text.
auto candidate_outputs(const Signature& shown, const TextSettings& settings) -> Result<std::vector<TensorSpec>> {
  if (!settings.embedding) return shown.outputs;
  const std::string& name = settings.embedding->output;
  const auto position = name.empty() ? 0 : index_of(shown.outputs, name);
  if (position) return std::vector{shown.outputs[*position]};
  return invalid("'embedding' names the output {}, but the model's outputs are {}", quote(name),
                 quote_all(shown.outputs, &TensorSpec::name));
}

auto shape_of_rows(const Tensor& tensor) -> Shape {
  Shape shape = tensor.shape;
  shape.front() = any_size;
  return shape;
}

class TokenReplica final : public Replica {
 public:
  TokenReplica(const Plan& plan, const Signature& signature, std::span<const WantedOutput> sources)
      : plan_{plan}, signature_{signature}, sources_{sources} {}

  auto run(const Batch& batch, OutputAllocator&) -> Result<std::vector<Tensor>> override {
    const std::vector<std::string_view> rows = strings_of(*batch.inputs.front());
    std::vector<WantedOutput> wanted;
    for (const std::size_t output : batch.outputs) wanted.push_back(sources_[output]);
    PORTICO_ASSIGN(auto tensors, plan_.run(rows, std::move(wanted)));
    for (const auto& [output, tensor] : std::views::zip(batch.outputs, tensors)) {
      const TensorSpec& spec = signature_.outputs[output];
      if (spec.accepts(tensor.shape) && tensor.shape.front() == std::ssize(rows)) continue;
      return fail(Errc::internal, "output {} has shape {} for {} texts, expected {}", quote(spec.name),
                  describe(tensor.shape), rows.size(), describe_shape(spec));
    }
    return tensors;
  }

 private:
  const Plan& plan_;
  const Signature& signature_;
  std::span<const WantedOutput> sources_;
};

class PaddingNetwork final : public Network {
 public:
  PaddingNetwork(Plan plan, std::vector<TensorSpec> outputs, std::vector<WantedOutput> sources)
      : plan_{std::move(plan)},
        signature_{{{"tokens", DType::bytes, Shape{any_size}}}, std::move(outputs)},
        sources_{std::move(sources)} {}

  auto signature() const -> const Signature& override { return signature_; }
  auto facts() const -> const GraphFacts& override { return plan_.model->network().facts(); }

  auto make_replica() -> Result<std::unique_ptr<Replica>> override {
    return std::make_unique<TokenReplica>(plan_, signature_, sources_);
  }

 private:
  Plan plan_;
  Signature signature_;
  std::vector<WantedOutput> sources_;  // The model's output behind each of ours.
};

}  // namespace

auto make_token_network(std::shared_ptr<Runner> model, const Signature& shown, const TextSettings& settings)
    -> Result<TokenNetwork> {
  Plan plan{std::move(model), settings};
  PORTICO_TRY(plan_inputs(plan));
  PORTICO_ASSIGN(const auto candidates, candidate_outputs(shown, settings));
  std::vector<WantedOutput> names;
  names.reserve(candidates.size());
  for (const TensorSpec& output : candidates) names.push_back({output.name});

  const TokenRow sample = fill_template(settings.single_template, std::array{settings.pad_id == 1 ? 0 : 1}, {});
  const std::array<std::string_view, 1> rows{sample};
  PORTICO_ASSIGN(const auto bare, plan.run(rows, names));
  PORTICO_ASSIGN(const auto padded, plan.run(rows, names, std::min(settings.max_length - token_count(sample), 8UZ)));

  TokenNetwork made;
  if (plan.widths.is_fixed()) {
    made.fixed_width = plan.widths.least;
  } else if (!plan.feeds(TokenField::mask)) {
    made.ignores_padding = invalid("it has no input 'attention_mask' to hide padding");
  }
  std::vector<TensorSpec> outputs;
  std::vector<WantedOutput> sources;
  for (const auto& [own, one, other] : std::views::zip(candidates, bare, padded)) {
    if (one.type == DType::bytes || one.shape.empty() || one.shape.front() != 1 || one.shape != other.shape) continue;
    if (made.ignores_padding && !agree(one, other)) made.ignores_padding = invalid("padding changed a trial's answer");
    outputs.push_back(settings.embedding ? TensorSpec{std::string{text_names::embedding}} : own);
    outputs.back().type = one.type;
    outputs.back().shape = shape_of_rows(one);
    outputs.back().bounds.clear();
    sources.push_back({own.name});
  }
  if (outputs.empty()) {
    return invalid("no output has one row of a fixed size for each text; to pool one, set 'embedding'");
  }
  made.network = std::make_unique<PaddingNetwork>(std::move(plan), std::move(outputs), std::move(sources));
  return made;
}

}  // namespace portico
