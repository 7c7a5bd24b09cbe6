#include "serving/adapter.h"

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#include "base/text.h"
#include "media/padded_text.h"
#include "serving/detector.h"
#include "serving/leased_tensor.h"
#include "serving/validation.h"
#include "tensor/strings.h"

namespace portico {
namespace {

/// An input of any type gets its `bytes` as they are, unless its settings ask for pictures.
auto is_encoded(const Tensor& tensor, const TensorSpec& spec) -> bool {
  if (tensor.type != DType::bytes) return false;
  return spec.any_type ? spec.also_takes != Encoded::nothing : spec.type != DType::bytes;
}

/// A tensor of the wrong rank most likely lacks its axis of rows, and is better told of that.
auto starts_with_rows(const Tensor& tensor, const TensorSpec& spec) -> bool {
  return is_encoded(tensor, spec) || !spec.shape || spec.shape->size() == tensor.shape.size();
}

/// Calls `visit(position, tensor)` for each input of an arranged request, until it fails.
template <class Visit>
auto for_each_input(Request& request, const Signature& signature, Visit visit) -> Result<void> {
  std::size_t position = 0;
  for (auto& [name, tensor] : request.inputs) {
    while (signature.inputs[position].name != name) ++position;
    PORTICO_TRY(visit(position, tensor));
  }
  return {};
}

/// Decodes a job's pictures and text, and passes it to the model.
class Decoder {
 public:
  Decoder(std::shared_ptr<Stage> model, Adaptation adaptation, const ServingResources& resources)
      : model_{std::move(model)},
        adaptation_{std::move(adaptation)},
        budget_{resources.budget},
        limits_{resources.limits} {}

  auto model() const -> Stage& { return *model_; }
  auto signature() const -> const Signature& { return adaptation_.signature; }
  auto max_rows() const -> std::int64_t { return adaptation_.max_rows; }

  /// What can be told without reading the elements.
  auto check(std::size_t position, const Tensor& encoded) const -> Result<void> {
    const TensorSpec& spec = signature().inputs[position];
    if (spec.also_takes == Encoded::nothing) return Failure{adaptation_.images[position].error()};
    if (encoded.shape.empty() || std::cmp_equal(encoded.count(), encoded.shape[0])) return {};
    return invalid("input {} has BYTES of shape {}, expected [N] for {}", quote(spec.name), describe(encoded.shape),
                   name_of(spec.also_takes));
  }

  void pass_on(Job& job) const {
    if (job.end_if_abandoned(Clock::now())) return;
    const auto decoded =
        for_each_input(job.request, signature(), [this](std::size_t position, Tensor& tensor) -> Result<void> {
          const TensorSpec& spec = signature().inputs[position];
          if (!is_encoded(tensor, spec)) return {};
          auto plain = decode(position, tensor);
          if (!plain) return Failure{plain.error().within("input " + quote(spec.name))};
          tensor = *std::move(plain);
          return check_input(spec, tensor);
        });
    if (!decoded) {
      job.refuse(decoded.error());
      return;
    }
    job.request.caller_loop = nullptr;
    job.caller_waits = false;
    job.waiting_since = Clock::now();
    model_->accept(std::move(job));
  }

 private:
  auto decode(std::size_t position, const Tensor& encoded) const -> Result<Tensor> try {
    const TensorSpec& spec = signature().inputs[position];
    Lease lease{budget_};
    PORTICO_TRY(lease.grow(encoded.count() * sizeof(std::string_view)));
    const std::vector<std::string_view> elements = strings_of(encoded);

    if (spec.also_takes == Encoded::text) {
      PORTICO_ASSIGN(Shape shape, padded_shape(elements, spec, limits_.max_tensor_bytes));
      PORTICO_TRY(lease.grow(element_count(shape)));
      return with_lease(pad_texts(elements, std::move(shape)), std::move(lease));
    }
    const ImageInput& images = *adaptation_.images[position];
    PORTICO_ASSIGN(const ImageCost cost, images.cost(elements, limits_));
    PORTICO_TRY(lease.grow(cost.tensor_bytes + cost.decoding_bytes));
    PORTICO_ASSIGN(Tensor pictures, images.convert(elements, limits_));
    return with_lease(std::move(pictures), std::move(lease));
  } catch (const std::bad_alloc&) {
    return fail(Errc::unavailable, "there is not enough memory to decode it; try again, or send less at once");
  }

  std::shared_ptr<Stage> model_;
  Adaptation adaptation_;
  ByteBudget& budget_;
  ImageLimits limits_;
};

/// Turns the outputs named from padded rows into strings.
class TextSink final : public Sink {
 public:
  TextSink(std::unique_ptr<Sink> next, std::vector<std::string> names)
      : next_{std::move(next)}, names_{std::move(names)} {}

  void deliver(Response response) override {
    for (auto& [name, tensor] : response.outputs) {
      const bool is_padded = tensor.type == DType::u8 && tensor.shape.size() == 2;
      if (is_padded && std::ranges::contains(names_, name)) tensor = unpad_texts(tensor);
    }
    next_->deliver(std::move(response));
  }

  void complete(Result<void> outcome) override { next_->complete(std::move(outcome)); }

 private:
  std::unique_ptr<Sink> next_;
  std::vector<std::string> names_;
};

class Adapter final : public Stage {
 public:
  Adapter(std::shared_ptr<const Decoder> decoder, const QueueSpec& order, const QueueResources& resources)
      : decoder_{std::move(decoder)},
        queue_{std::make_shared<WorkQueue>(resources, QueuePolicy{.order = order},
                                           [decoder = decoder_](std::span<Job> jobs) {
                                             for (Job& job : jobs) decoder->pass_on(job);
                                           })} {
    for (std::size_t position = 0; const TensorSpec& native : decoder_->model().signature().outputs) {
      if (native.type != signature().outputs[position++].type) text_outputs_.push_back(native.name);
    }
  }

  auto signature() const -> const Signature& override { return decoder_->signature(); }

  auto check_room() -> Result<void> override {
    return queue_->check_room().and_then([this] { return decoder_->model().check_room(); });
  }

  void accept(Job&& job) override {
    bool needs_decoding = false;
    const auto checked =
        for_each_input(job.request, signature(), [&](std::size_t position, const Tensor& tensor) -> Result<void> {
          const TensorSpec& spec = signature().inputs[position];
          if (decoder_->max_rows() > 0 && starts_with_rows(tensor, spec)) {
            PORTICO_TRY(check_rows(spec, tensor, job.request.inputs.front(), decoder_->max_rows()));
          }
          if (!is_encoded(tensor, spec)) return check_input(spec, tensor);
          needs_decoding = true;
          return decoder_->check(position, tensor);
        });
    if (!checked) {
      job.refuse(checked.error());
      return;
    }

    if (!text_outputs_.empty()) job.sink = std::make_unique<TextSink>(std::move(job.sink), text_outputs_);
    if (needs_decoding) {
      queue_->push(std::move(job));
    } else {
      decoder_->model().accept(std::move(job));
    }
  }

 private:
  std::shared_ptr<const Decoder> decoder_;
  std::shared_ptr<WorkQueue> queue_;
  std::vector<std::string> text_outputs_;
};

}  // namespace

auto make_adapter(std::shared_ptr<Stage> model, Adaptation adaptation, const QueueSpec& order,
                  const ServingResources& resources) -> std::shared_ptr<Stage> {
  auto detection = std::move(adaptation.detection);
  auto decoder = std::make_shared<const Decoder>(std::move(model), std::move(adaptation), resources);
  auto adapter = std::make_shared<Adapter>(std::move(decoder), order, resources.queues);
  return detection ? make_detector(std::move(adapter), std::move(detection), resources.budget) : std::move(adapter);
}

}  // namespace portico
