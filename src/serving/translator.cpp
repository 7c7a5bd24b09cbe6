#include "serving/translator.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "base/text.h"
#include "serving/job.h"

namespace portico {
namespace {

using Reshapes = std::vector<Reshape>;

/// `to`, with the sizes that `actual` has where `from` is free. Nothing if that would not hold the same elements.
auto reshaped(ShapeView actual, ShapeView from, Shape to) -> std::optional<Shape> {
  if (actual.size() != from.size() && std::ranges::contains(from, any_size)) return std::nullopt;
  auto* next = to.begin();
  for (const auto [size, declared] : std::views::zip(actual, from)) {
    if (declared != any_size) continue;
    next = std::find(next, to.end(), any_size);
    *next = size;
  }
  if (checked_element_count(to) != element_count(actual)) return std::nullopt;
  return to;
}

auto reshape_all(std::span<NamedTensor> tensors, const Reshapes& reshapes, Shape Reshape::* from, Shape Reshape::* to,
                 std::string_view kind) -> Result<void> {
  for (const Reshape& reshape : reshapes) {
    const auto named = std::ranges::find(tensors, reshape.tensor, &NamedTensor::name);
    if (named == tensors.end()) continue;
    auto shape = reshaped(named->tensor.shape, reshape.*from, reshape.*to);
    if (!shape) {
      return invalid("{} {} has shape {}, but the settings reshape {} to {}", kind, quote(named->name),
                     describe(named->tensor.shape), describe(reshape.*from), describe(reshape.*to));
    }
    named->tensor.shape = *std::move(shape);
  }
  return {};
}

class ReshapingSink final : public Sink {
 public:
  ReshapingSink(std::unique_ptr<Sink> next, std::shared_ptr<const Reshapes> reshapes)
      : next_{std::move(next)}, reshapes_{std::move(reshapes)} {}

  void deliver(Response response) override {
    if (reshaped_) reshaped_ = reshape_all(response.outputs, *reshapes_, &Reshape::model, &Reshape::client, "output");
    if (reshaped_) {
      next_->deliver(std::move(response));
    } else {
      reshaped_.error().code = Errc::internal;  // No change to the request would help.
    }
  }

  void complete(Result<void> outcome) override { next_->complete(std::move(outcome ? reshaped_ : outcome)); }

 private:
  std::unique_ptr<Sink> next_;
  std::shared_ptr<const Reshapes> reshapes_;
  Result<void> reshaped_;
};

auto have_same_names(std::span<const TensorSpec> first, std::span<const TensorSpec> second) -> bool {
  return std::ranges::equal(first, second, {}, &TensorSpec::name, &TensorSpec::name);
}

class Translator final : public Stage {
 public:
  Translator(std::shared_ptr<Stage> model, const DeclaredView& view)
      : model_{std::move(model)},
        signature_{view.client},
        input_reshapes_{view.input_reshapes},
        output_reshapes_{std::make_shared<const Reshapes>(view.output_reshapes)},
        reorders_inputs_{!have_same_names(view.client.inputs, view.model.inputs)} {
    if (have_same_names(signature_.outputs, model_->signature().outputs)) return;
    for (const TensorSpec& output : signature_.outputs) default_outputs_.push_back({output.name});
  }

  auto changes_anything() const -> bool {
    return reorders_inputs_ || !default_outputs_.empty() || !input_reshapes_.empty() || !output_reshapes_->empty();
  }

  auto signature() const -> const Signature& override { return signature_; }
  auto check_room() -> Result<void> override { return model_->check_room(); }

  void accept(Job&& job) override {
    Request& request = job.request;
    if (auto done = reshape_all(request.inputs, input_reshapes_, &Reshape::client, &Reshape::model, "input"); !done) {
      job.refuse(std::move(done).error());
      return;
    }
    if (reorders_inputs_) {
      std::ranges::sort(request.inputs, {},
                        [this](const NamedTensor& input) { return *index_of(model_->signature().inputs, input.name); });
    }
    if (request.outputs.empty()) request.outputs = default_outputs_;
    if (!output_reshapes_->empty()) job.sink = std::make_unique<ReshapingSink>(std::move(job.sink), output_reshapes_);
    model_->accept(std::move(job));
  }

 private:
  std::shared_ptr<Stage> model_;
  Signature signature_;
  Reshapes input_reshapes_;
  std::shared_ptr<const Reshapes> output_reshapes_;
  bool reorders_inputs_;
  std::vector<WantedOutput> default_outputs_;  // Empty if they are the model's own.
};

}  // namespace

auto make_translator(std::shared_ptr<Stage> model, const DeclaredView& view) -> std::shared_ptr<Stage> {
  auto translator = std::make_shared<Translator>(model, view);
  return translator->changes_anything() ? std::move(translator) : std::move(model);
}

}  // namespace portico
