#include "serving/detector.h"

#include <algorithm>
#include <format>
#include <utility>

#include "base/text.h"
#include "media/detection.h"
#include "serving/job.h"
#include "serving/leased_tensor.h"
#include "serving/single_response.h"
#include "serving/validation.h"
#include "tensor/rows.h"
#include "tensor/strings.h"

namespace portico {
namespace {

/// Each costs a run, however small its file.
constexpr std::int64_t most_pictures_in_turn = 1024;

auto is_detection(const WantedOutput& output) -> bool { return index_of(detection_outputs(), output.name).has_value(); }

template <class Tensors>
auto find_tensor(Tensors& tensors, std::string_view name) {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  return found == tensors.end() ? nullptr : &found->tensor;
}

/// Gathers the detections of one request.
class Findings {
 public:
  Findings(std::shared_ptr<const DetectionPlan> plan, std::vector<WantedOutput> wanted, ByteBudget& budget)
      : plan_{std::move(plan)}, wanted_{std::move(wanted)}, lease_{budget} {}

  auto images_seen() const -> std::int64_t { return images_seen_; }

  /// Takes the model's answer to some more `pictures`, or to a tensor.
  auto add(const Response& response, const std::optional<Tensor>& pictures) -> Result<void> {
    PORTICO_ASSIGN(const Tensor* output, candidates_in(response, pictures));
    std::vector<Frame> frames;
    if (pictures) {
      PORTICO_ASSIGN(frames, plan_->images->frames_of(strings_of(*pictures)));
    }
    for (std::int64_t row = 0; row < output->shape[0]; ++row, ++images_seen_) {
      for (const Candidate& kept : detect(*output, row, plan_->settings)) {
        const std::string_view label = label_of(kept.class_index);
        PORTICO_TRY(lease_.grow(sizeof(Detection) + label.size()));
        found_.push_back(
            {pictures ? frames[row].restore(kept.box) : kept.box, kept.score, kept.class_index, label, images_seen_});
      }
    }
    return {};
  }

  /// What the request asked for, from the detections and from the model's last response.
  auto answer(Response response) const -> Response {
    std::vector<Tensor> detections = detection_tensors(found_);
    std::vector<NamedTensor> own = std::exchange(response.outputs, {});
    for (const WantedOutput& output : wanted_) {
      if (const auto position = index_of(detection_outputs(), output.name)) {
        response.outputs.push_back({output.name, with_lease(std::move(detections[*position]), Lease{lease_.budget()})});
      } else if (Tensor* tensor = find_tensor(own, output.name)) {
        response.outputs.push_back({output.name, std::move(*tensor)});
      }
    }
    return response;
  }

  /// Call it before the request ends.
  void give_back_room() { lease_.release(); }

 private:
  auto label_of(std::size_t index) const -> std::string_view {
    return index < plan_->labels.size() ? plan_->labels[index] : std::string_view{};
  }

  /// Checks the sizes that the model left free.
  auto candidates_in(const Response& response, const std::optional<Tensor>& pictures) const -> Result<const Tensor*> {
    const Tensor* output = find_tensor(response.outputs, plan_->output);
    if (!output) return fail(Errc::internal, "the model did not give output {}", quote(plan_->output));
    const auto classes = detected_class_count({.type = output->type, .shape = output->shape});
    if (classes && (plan_->labels.empty() || classes == std::ssize(plan_->labels)) &&
        (!pictures || std::cmp_equal(output->shape[0], pictures->count()))) {
      return output;
    }
    return fail(Errc::internal, "output {} is {} {}, but 'detect' expects floats of shape [images, 4 + {}, candidates]",
                quote(plan_->output), name_of(output->type), describe(output->shape),
                plan_->labels.empty() ? "classes" : std::format("{} labels", plan_->labels.size()));
  }

  std::shared_ptr<const DetectionPlan> plan_;
  std::vector<WantedOutput> wanted_;
  Lease lease_;
  std::vector<Detection> found_;
  std::int64_t images_seen_ = 0;
};

class DetectingSink final : public Sink {
 public:
  DetectingSink(std::unique_ptr<Sink> next, Findings findings, std::optional<Tensor> pictures)
      : next_{std::move(next)}, findings_{std::move(findings)}, pictures_{std::move(pictures)} {}

  void deliver(Response response) override {
    added_ = findings_.add(response, pictures_);
    if (added_) next_->deliver(findings_.answer(std::move(response)));
  }

  void complete(Result<void> outcome) override {
    pictures_.reset();
    findings_.give_back_room();
    next_->complete(std::move(outcome ? added_ : outcome));
  }

 private:
  std::unique_ptr<Sink> next_;
  Findings findings_;
  std::optional<Tensor> pictures_;
  Result<void> added_;
};

/// A job whose pictures go one after another to a model that was exported for one, as stock detectors are.
struct InTurn {
  Job job;  ///< Its sink keeps `model` alive.
  Stage& model;
  Findings findings;
  const std::string& input;
  Tensor rest;  ///< Its pictures that are still to go.
  TimePoint start = Clock::now();
};

/// Pictures are decoded on a worker, so this never calls itself on the same stack.
void run_next_picture(std::unique_ptr<InTurn> turn) {
  Request request = turn->job.request;
  std::optional picture = take_rows(turn->rest, 1);
  *find_tensor(request.inputs, turn->input) = *picture;

  Stage& model = turn->model;
  auto go_on = [turn = std::move(turn), picture = std::move(picture)](Result<Response> response) mutable {
    const auto added = response.and_then([&](const Response& given) { return turn->findings.add(given, picture); });
    picture.reset();
    if (added && turn->rest.shape[0] > 0) {
      run_next_picture(std::move(turn));
      return;
    }
    turn->rest = {};
    turn->findings.give_back_room();
    if (added) {
      turn->job.end(turn->findings.answer(*std::move(response)), {turn->start, Clock::now()});
    } else {
      turn->job.refuse(added.error().within(std::format("image {} of the request", turn->findings.images_seen())));
    }
  };
  model.submit(std::move(request), single_response(std::move(go_on)));
}

class Detector final : public Stage {
 public:
  Detector(std::shared_ptr<Stage> model, std::shared_ptr<const DetectionPlan> plan, ByteBudget& budget)
      : model_{std::move(model)}, plan_{std::move(plan)}, budget_{budget}, signature_{model_->signature()} {
    signature_.outputs.append_range(detection_outputs());
  }

  auto signature() const -> const Signature& override { return signature_; }
  auto check_room() -> Result<void> override { return model_->check_room(); }

  void accept(Job&& job) override {
    Tensor* pictures = pictures_in(job.request);
    std::vector<WantedOutput>& outputs = job.request.outputs;
    if (pictures && outputs.empty()) {
      for (const TensorSpec& output : detection_outputs()) outputs.push_back({output.name});
    }
    if (std::ranges::none_of(outputs, is_detection)) {
      model_->accept(std::move(job));
      return;
    }

    // However quick the model is, thousands of candidates would hold up an event loop.
    job.request.caller_loop = nullptr;
    Findings findings{plan_, outputs, budget_};
    std::erase_if(outputs, is_detection);
    const bool takes_turns = outputs.empty() && pictures != nullptr && plan_->images->takes_one_at_a_time() &&
                             pictures->count() > 1 && std::cmp_equal(pictures->count(), pictures->shape[0]);
    if (!std::ranges::contains(outputs, plan_->output, &WantedOutput::name)) outputs.push_back({plan_->output});

    if (!takes_turns) {
      job.sink = std::make_unique<DetectingSink>(std::move(job.sink), std::move(findings),
                                                 pictures ? std::optional{*pictures} : std::nullopt);
      model_->accept(std::move(job));
    } else if (pictures->shape[0] > most_pictures_in_turn) {
      job.refuse({Errc::too_large, std::format("input {} has {} images, over the limit of {}; send fewer",
                                               quote(plan_->input), pictures->shape[0], most_pictures_in_turn)});
    } else if (auto inheritable = check_inheritance(job.request); !inheritable) {
      job.refuse(std::move(inheritable).error());
    } else {
      run_next_picture(std::make_unique<InTurn>(std::move(job), *model_, std::move(findings), plan_->input, *pictures));
    }
  }

 private:
  auto pictures_in(Request& request) const -> Tensor* {
    Tensor* input = plan_->images ? find_tensor(request.inputs, plan_->input) : nullptr;
    return input && input->type == DType::bytes ? input : nullptr;
  }

  std::shared_ptr<Stage> model_;
  std::shared_ptr<const DetectionPlan> plan_;
  ByteBudget& budget_;
  Signature signature_;
};

}  // namespace

auto make_detector(std::shared_ptr<Stage> model, std::shared_ptr<const DetectionPlan> plan, ByteBudget& budget)
    -> std::shared_ptr<Stage> {
  return std::make_shared<Detector>(std::move(model), std::move(plan), budget);
}

}  // namespace portico
