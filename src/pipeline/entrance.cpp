#include "pipeline/entrance.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "serving/front.h"
#include "serving/job.h"
#include "serving/validation.h"

namespace portico {
namespace {

/// Loading refuses pipelines that call themselves, but a step's own code may call any model.
constexpr std::size_t max_callers = 32;

auto check_depth(const CallChain* callers) -> Result<void> {
  for (std::size_t depth = 0; callers; callers = callers->outer.get()) {
    if (++depth < max_callers) continue;
    return invalid("models have called each other {} deep, which is the limit; look for a cycle through {}",
                   max_callers, quote(callers->model));
  }
  return {};
}

/// Each step then decodes in its own way, and one that finds boxes sees the original.
auto leaves_decoding_to_steps(const ModelSpec& spec, const Front& front, const std::string& input) -> bool {
  const auto settings = spec.inputs.find(input);
  return !spec.forced_image && (settings == spec.inputs.end() || !settings->second.image) &&
         !std::ranges::contains(front.view.input_reshapes, input, &Reshape::tensor);
}

class EntranceStage final : public Stage {
 public:
  EntranceStage(const std::string& name, std::vector<ModelHandle> parts, std::shared_ptr<Stage> front,
                std::vector<TensorSpec> undecoded)
      : alone_{std::make_shared<const CallChain>(name)},
        parts_{std::move(parts)},
        front_{std::move(front)},
        undecoded_{std::move(undecoded)},
        signature_{front_->signature()} {
    for (const TensorSpec& input : undecoded_) signature_.inputs[*index_of(signature_.inputs, input.name)] = input;
  }

  auto signature() const -> const Signature& override { return signature_; }

  void accept(Job&& job) override {
    if (auto checked = check(job.request); !checked) {
      job.refuse(std::move(checked).error());
      return;
    }
    auto& callers = job.request.callers;
    callers = callers ? std::make_shared<const CallChain>(alone_->model, callers) : alone_;
    front_->accept(std::move(job));
  }

 private:
  auto check(const Request& request) const -> Result<void> {
    for (const auto& [name, tensor] : request.inputs) {
      const auto input = index_of(undecoded_, name);
      if (input && tensor.type != DType::bytes) PORTICO_TRY(check_input(undecoded_[*input], tensor));
    }
    PORTICO_TRY(check_inheritance(request));
    return check_depth(request.callers.get());
  }

  std::shared_ptr<const CallChain> alone_;  // The chain of a client's request.
  std::vector<ModelHandle> parts_;
  std::shared_ptr<Stage> front_;
  std::vector<TensorSpec> undecoded_;  // The front takes anything for these.
  Signature signature_;
};

}  // namespace

auto make_entrance(std::shared_ptr<Stage> graph, std::vector<ModelHandle> parts, ModelSpec& spec,
                   const ServingResources& resources) -> Result<Entrance> {
  const Signature& native = graph->signature();
  Signature plain = native;
  for (TensorSpec& input : plain.inputs) input.also_takes = Encoded::nothing;
  PORTICO_ASSIGN(Front front, plan_front(spec, plain));

  std::vector<TensorSpec> undecoded;
  for (TensorSpec& input : front.adaptation.signature.inputs) {
    const Encoded steps_take = native.inputs[*index_of(native.inputs, input.name)].also_takes;
    if (steps_take == Encoded::nothing || !leaves_decoding_to_steps(spec, front, input.name)) continue;
    undecoded.emplace_back(input).also_takes = steps_take;
    input = {.name = input.name, .optional = input.optional, .any_type = true};
  }
  const RowAxis row_axis = front.row_axis;
  auto stage = make_front(std::move(graph), std::move(front), spec.queue, resources);
  return Entrance{std::make_shared<EntranceStage>(spec.name, std::move(parts), std::move(stage), std::move(undecoded)),
                  row_axis};
}

}  // namespace portico
