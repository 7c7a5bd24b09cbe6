#include "serving/text_stage.h"

#include <algorithm>
#include <format>
#include <new>
#include <string>
#include <utility>
#include <variant>

#include "base/text.h"
#include "serving/leased_tensor.h"
#include "serving/text_names.h"
#include "serving/validation.h"
#include "tensor/strings.h"

namespace portico {
namespace {

namespace names = text_names;

/// What a text costs besides its tokens, in the lists that lead to its batch.
constexpr std::size_t bookkeeping_per_text = 96;

auto inputs_for(TextForm form, const TextSettings& settings) -> std::vector<TensorSpec> {
  const auto list = [](std::string_view name, DType type, bool optional = false) {
    return TensorSpec{std::string{name}, type, Shape{any_size}, optional};
  };
  if (form == TextForm::token_ids) return {list(names::lengths, DType::i64), list(names::ids, DType::i64)};
  if (settings.pair_template.empty()) return {list(names::text, DType::bytes)};
  return {list(names::text, DType::bytes), list(names::text_pair, DType::bytes, true)};
}

/// A scalar will do, and so will [N, 1], which clients of models with an axis of rows are used to sending.
auto check_list(const TensorSpec& spec, const Tensor& tensor) -> Result<void> {
  const bool is_list = tensor.shape.empty() || std::cmp_equal(tensor.count(), tensor.shape.front());
  if (tensor.type != spec.type || !is_list) return check_input(spec, tensor);
  if (tensor.count() == 0) return invalid("input {} is empty, expected at least one element", quote(spec.name));
  return {};
}

auto may_truncate(const Request& request, const TextSettings& settings) -> Result<bool> {
  const auto asked = std::ranges::find(request.parameters, names::truncate, &Parameter::name);
  if (asked == request.parameters.end()) return settings.truncate;
  if (const bool* value = std::get_if<bool>(&asked->value)) return *value;
  return invalid("the parameter '{}' must be true or false, without quotes", names::truncate);
}

auto encode_strings(const TextEncoder& encoder, std::span<const NamedTensor> inputs, bool truncate,
                    const TextEncoder::TakeRow& take) -> Result<void> {
  const std::vector<std::string_view> texts = strings_of(inputs[0].tensor);
  if (inputs.size() == 1) return encoder.encode(texts, truncate, take);
  if (const std::size_t pairs = inputs[1].tensor.count(); texts.size() != 1 && texts.size() != pairs) {
    return invalid("input '{}' has {} elements and '{}' has {}; give as many of each, or one '{}' for all", names::text,
                   texts.size(), names::text_pair, pairs, names::text);
  }
  return encoder.encode_pairs(texts, strings_of(inputs[1].tensor), truncate, take);
}

auto encode_ids(const TextEncoder& encoder, std::span<const NamedTensor> inputs, bool truncate,
                const TextEncoder::TakeRow& take) -> Result<void> {
  const auto mismatch = [&] {
    return invalid("input '{}' does not add up to the {} elements of '{}'", names::lengths, inputs[1].tensor.count(),
                   names::ids);
  };
  std::span rest = inputs[1].tensor.values<std::int64_t>();
  for (std::size_t index = 0; const std::int64_t length : inputs[0].tensor.values<std::int64_t>()) {
    if (length < 0 || length > std::ssize(rest)) return mismatch();
    const auto row = encoder.encode_ids(rest.first(length), truncate);
    if (!row) return Failure{row.error().within(std::format("text {}", index))};
    PORTICO_TRY(take(*row));
    rest = rest.subspan(length);
    ++index;
  }
  if (!rest.empty()) return mismatch();
  return {};
}

class CountingSink final : public Sink {
 public:
  CountingSink(std::unique_ptr<Sink> next, std::int64_t tokens) : next_{std::move(next)}, tokens_{tokens} {}

  void deliver(Response response) override {
    response.parameters.push_back({std::string{names::token_count}, tokens_});
    next_->deliver(std::move(response));
  }

  void complete(Result<void> outcome) override { next_->complete(std::move(outcome)); }

 private:
  std::unique_ptr<Sink> next_;
  std::int64_t tokens_;
};

/// Tokenises a job's texts, and passes it to the model.
class Tokenising {
 public:
  Tokenising(TextForm form, std::shared_ptr<const TextEncoder> encoder, std::shared_ptr<Stage> model,
             ByteBudget& budget)
      : form_{form}, encoder_{std::move(encoder)}, model_{std::move(model)}, budget_{budget} {}

  void operator()(std::span<Job> jobs) const {
    for (Job& job : jobs) {
      if (job.end_if_abandoned(Clock::now())) continue;
      if (const auto done = tokenise(job); !done) {
        if (!job.end_if_abandoned(Clock::now())) job.refuse(done.error());
        continue;
      }
      job.request.caller_loop = nullptr;
      job.caller_waits = false;
      job.waiting_since = Clock::now();
      model_->accept(std::move(job));
    }
  }

 private:
  auto tokenise(Job& job) const -> Result<void> try {
    PORTICO_TRY(model_->check_room());
    std::vector<NamedTensor>& inputs = job.request.inputs;
    PORTICO_ASSIGN(const bool truncate, may_truncate(job.request, encoder_->settings()));
    const std::size_t count = (form_ == TextForm::strings ? inputs.back() : inputs.front()).tensor.count();
    Lease lease{budget_};
    PORTICO_TRY(lease.grow(std::max(count, inputs.front().tensor.count()) * bookkeeping_per_text));

    StringTensorBuilder rows;
    std::size_t tokens = 0;
    const auto take = [&](const TokenRow& row) -> Result<void> {
      if (job.request.cancellation.stop_requested()) return fail(Errc::cancelled, "the request was cancelled");
      PORTICO_TRY(lease.grow(row.size()));
      rows.append(row);
      tokens += token_count(row);
      return {};
    };
    PORTICO_TRY((form_ == TextForm::strings ? encode_strings : encode_ids)(*encoder_, inputs, truncate, take));

    Tensor tensor = std::move(rows).finish({static_cast<std::int64_t>(count)});
    inputs = {{model_->signature().inputs.front().name, with_lease(std::move(tensor), std::move(lease))}};
    job.sink = std::make_unique<CountingSink>(std::move(job.sink), static_cast<std::int64_t>(tokens));
    return {};
  } catch (const std::bad_alloc&) {
    return fail(Errc::unavailable, "there is not enough memory to tokenise it; try again, or send less at once");
  }

  TextForm form_;
  std::shared_ptr<const TextEncoder> encoder_;
  std::shared_ptr<Stage> model_;
  ByteBudget& budget_;
};

class TextStage final : public Stage {
 public:
  TextStage(std::vector<TensorSpec> inputs, std::shared_ptr<WorkQueue> queue, std::shared_ptr<Stage> model)
      : signature_{std::move(inputs), model->signature().outputs}, queue_{std::move(queue)}, model_{std::move(model)} {}

  auto signature() const -> const Signature& override { return signature_; }

  auto check_room() -> Result<void> override {
    return queue_->check_room().and_then([this] { return model_->check_room(); });
  }

  void accept(Job&& job) override {
    // Only the last input may be absent.
    for (std::size_t position = 0; const NamedTensor& input : job.request.inputs) {
      if (auto checked = check_list(signature_.inputs[position++], input.tensor); !checked) {
        job.refuse(std::move(checked).error());
        return;
      }
    }
    queue_->push(std::move(job));
  }

 private:
  Signature signature_;
  std::shared_ptr<WorkQueue> queue_;
  std::shared_ptr<Stage> model_;
};

}  // namespace

auto make_text_stage(TextForm form, std::shared_ptr<const TextEncoder> encoder, std::shared_ptr<Stage> model,
                     const QueueSpec& order, const ServingResources& resources) -> std::shared_ptr<Stage> {
  // A turn on a worker lasts as long as the model's batch before it, so one request a turn would starve the batches.
  constexpr BatchLimits per_turn{.rows = 64, .bytes = 64UZ << 10, .counts_requests = true};
  std::vector<TensorSpec> inputs = inputs_for(form, encoder->settings());
  auto queue = std::make_shared<WorkQueue>(resources.queues, QueuePolicy{.batch = per_turn, .order = order},
                                           Tokenising{form, std::move(encoder), model, resources.budget});
  return std::make_shared<TextStage>(std::move(inputs), std::move(queue), std::move(model));
}

}  // namespace portico
