#include "pipeline/targets.h"

#include <utility>

#include <absl/container/inlined_vector.h>

#include "base/text.h"
#include "pipeline/steps/steps.h"
#include "serving/admission.h"
#include "serving/callee_grant.h"
#include "serving/work_queue.h"

namespace portico {
namespace {

auto signature_of(const ModelVersion& model, const std::string& name) -> Result<const Signature*> {
  const auto stage = first_stage(model, name);
  if (!stage) return Failure{stage.error().within("model " + quote(model.spec.name))};
  if (!(*stage)->signature().streams) return &(*stage)->signature();
  return fail(Errc::unsupported, "model {} streams its responses, which a step may not do; call it from the client",
              quote(model.spec.name));
}

/// The model checks and counts the call as it would a client's.
void call(const ModelVersion& model, const std::string& signature, Job&& job) {
  job.request.signature = signature;
  job.meter = job.is_urgent ? nullptr : model.meter.get();
  admit(model, std::move(job));
}

/// Keeps a version loaded until it has answered.
class PinningSink final : public Sink {
 public:
  PinningSink(ModelHandle model, std::unique_ptr<Sink> next) : model_{std::move(model)}, next_{std::move(next)} {}

  void deliver(Response response) override { next_->deliver(std::move(response)); }
  void complete(Result<void> outcome) override { next_->complete(std::move(outcome)); }

 private:
  ModelHandle model_;
  std::unique_ptr<Sink> next_;
};

class CatalogTarget final : public Stage {
 public:
  CatalogTarget(const Catalog& catalog, ModelReference reference, std::string signature_name, Signature signature)
      : catalog_{catalog},
        reference_{std::move(reference)},
        signature_name_{std::move(signature_name)},
        signature_{std::move(signature)} {}

  auto signature() const -> const Signature& override { return signature_; }

  void accept(Job&& job) override {
    const auto model = catalog_.find(reference_.name, reference_.version, grant_);
    if (!model) {
      job.refuse({Errc::unavailable, model.error().message});  // What the client named does exist.
      return;
    }
    job.sink = std::make_unique<PinningSink>(*model, std::move(job.sink));
    call(**model, signature_name_, std::move(job));
  }

 private:
  const Catalog& catalog_;
  ModelReference reference_;
  Grant grant_ = grant_for_callee(reference_.name);
  std::string signature_name_;
  Signature signature_;
};

class PartTarget final : public Stage {
 public:
  PartTarget(ModelHandle part, std::string signature_name, const Signature& signature)
      : part_{std::move(part)}, signature_name_{std::move(signature_name)}, signature_{signature} {}

  auto signature() const -> const Signature& override { return signature_; }
  void accept(Job&& job) override { call(*part_, signature_name_, std::move(job)); }

 private:
  ModelHandle part_;
  std::string signature_name_;
  const Signature& signature_;
};

class BuiltInRunner {
 public:
  BuiltInRunner(std::unique_ptr<const BuiltInStep> step, const ServingResources& resources)
      : step_{std::move(step)}, budget_{resources.budget}, limits_{resources.limits} {}

  auto signature() const -> const Signature& { return step_->signature(); }
  auto is_quick(const Request& request) const -> bool { return step_->is_quick(inputs_of(request)); }

  void run(Job& job, TimePoint now) const {
    if (!job.end_if_abandoned(now)) job.end(answer(job.request), {now, now});
  }

 private:
  auto inputs_of(const Request& request) const -> absl::InlinedVector<const Tensor*, 4> {
    absl::InlinedVector<const Tensor*, 4> inputs(signature().inputs.size());
    for (const auto& [name, tensor] : request.inputs) inputs[*index_of(signature().inputs, name)] = &tensor;
    return inputs;
  }

  auto answer(const Request& request) const -> Result<Response> {
    PORTICO_ASSIGN(std::vector<Tensor> tensors, step_->run(inputs_of(request), budget_, limits_));
    Response response;
    response.outputs.reserve(request.outputs.size());
    for (const WantedOutput& wanted : request.outputs) {
      response.outputs.push_back({wanted.name, std::move(tensors[*index_of(signature().outputs, wanted.name)])});
    }
    return response;
  }

  std::unique_ptr<const BuiltInStep> step_;
  ByteBudget& budget_;
  ImageLimits limits_;
};

class BuiltInTarget final : public Stage {
 public:
  BuiltInTarget(std::shared_ptr<const BuiltInRunner> runner, const QueueSpec& order, const QueueResources& resources)
      : runner_{std::move(runner)},
        queue_{std::make_shared<WorkQueue>(resources, QueuePolicy{.order = order},
                                           [runner = runner_](std::span<Job> jobs) {
                                             for (Job& job : jobs) runner->run(job, Clock::now());
                                           })} {}

  auto signature() const -> const Signature& override { return runner_->signature(); }

  void accept(Job&& job) override {
    if ((job.caller_waits || job.request.caller_loop) && runner_->is_quick(job.request)) {
      runner_->run(job, job.arrived);
    } else {
      queue_->push(std::move(job));
    }
  }

 private:
  std::shared_ptr<const BuiltInRunner> runner_;
  std::shared_ptr<WorkQueue> queue_;
};

}  // namespace

auto make_catalog_target(const Catalog& catalog, ModelReference reference, const ModelVersion& present,
                         std::string signature) -> Result<std::shared_ptr<Stage>> {
  PORTICO_ASSIGN(const Signature* tensors, signature_of(present, signature));
  return std::make_shared<CatalogTarget>(catalog, std::move(reference), std::move(signature), *tensors);
}

auto make_part_target(ModelHandle part, std::string signature) -> Result<std::shared_ptr<Stage>> {
  PORTICO_ASSIGN(const Signature* tensors, signature_of(*part, signature));
  return std::make_shared<PartTarget>(std::move(part), std::move(signature), *tensors);
}

auto make_built_in_target(const StepSettings& settings, const QueueSpec& order, const ServingResources& resources)
    -> Result<std::shared_ptr<Stage>> {
  PORTICO_ASSIGN(auto step, make_step(settings));
  return std::make_shared<BuiltInTarget>(std::make_shared<const BuiltInRunner>(std::move(step), resources), order,
                                         resources.queues);
}

}  // namespace portico
