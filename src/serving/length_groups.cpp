#include "serving/length_groups.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <new>
#include <optional>
#include <ranges>
#include <utility>

#include "serving/job.h"
#include "serving/leased_tensor.h"
#include "serving/single_response.h"
#include "tensor/strings.h"

namespace portico {
namespace {

using Group = std::vector<std::size_t>;

/// Where the rows of one output are put back in the request's order.
struct Gathered {
  const TensorSpec* spec;
  std::size_t row_size;
  Lease lease;
  Buffer data;
};

auto allocate_outputs(const Request& request, const Signature& signature, std::size_t rows, ByteBudget& budget)
    -> Result<std::vector<Gathered>> try {
  const std::size_t count = request.outputs.empty() ? signature.outputs.size() : request.outputs.size();
  std::vector<Gathered> outputs;
  for (std::size_t index = 0; index < count; ++index) {
    const TensorSpec& spec =
        signature.outputs[request.outputs.empty() ? index : *index_of(signature.outputs, request.outputs[index].name)];
    const std::size_t row_size = element_count(ShapeView{*spec.shape}.subspan(1)) * width_of(spec.type);
    Lease lease{budget};
    PORTICO_TRY(lease.grow(rows * row_size));
    outputs.push_back({&spec, row_size, std::move(lease), Buffer::allocate(rows * row_size)});
  }
  return outputs;
} catch (const std::bad_alloc&) {
  return fail(Errc::unavailable, "there is not enough memory for the reply; try again, or send less at once");
}

/// A job whose groups are on their way. The last of them to return ends it.
class SplitJob : public std::enable_shared_from_this<SplitJob> {
 public:
  SplitJob(Job job, std::shared_ptr<Stage> model, std::vector<std::string_view> rows, std::vector<Group> groups,
           std::vector<Gathered> outputs)
      : job_{std::move(job)},
        model_{std::move(model)},
        rows_{std::move(rows)},
        groups_{std::move(groups)},
        outputs_{std::move(outputs)} {}

  void start(std::size_t lanes) {
    lanes_ = lanes;
    for (std::size_t lane = 0; lane < lanes; ++lane) go_on({});
  }

 private:
  /// Each lane sends one group after another. Parts run on workers, so only a refusal, which ends the lane, calls this
  /// on the same stack.
  void go_on(Result<void> outcome) {
    std::unique_lock lock{mutex_};
    if (outcome_) outcome_ = std::move(outcome);
    const Group* next = outcome_ && sent_ < groups_.size() ? &groups_[sent_++] : nullptr;
    const bool is_last = next == nullptr && --lanes_ == 0;
    lock.unlock();
    if (next) send(*next);
    if (is_last) finish();
  }

  void send(const Group& group) {
    const Request& whole = job_.request;
    Request part{.priority = whole.priority, .deadline = whole.deadline, .cancellation = whole.cancellation};
    StringTensorBuilder rows;
    for (const std::size_t position : group) rows.append(rows_[position]);
    part.inputs.push_back({whole.inputs.front().name, std::move(rows).finish({std::ssize(group)})});
    for (const Gathered& output : outputs_) part.outputs.push_back({output.spec->name});

    auto sink = single_response([self = shared_from_this(), &group](const Result<Response>& response) {
      self->go_on(response.transform([&](const Response& given) { self->gather(group, given); }));
    });
    model_->accept(
        {.request = std::move(part), .sink = std::move(sink), .meter = job_.meter, .is_urgent = true, .is_part = true});
  }

  /// Needs no lock, since groups share no row.
  void gather(const Group& group, const Response& response) {
    for (const auto& [output, given] : std::views::zip(outputs_, response.outputs)) {
      Bytes rest = given.tensor.data.view;
      for (const std::size_t position : group) {
        std::ranges::copy(take_up_to(rest, output.row_size),
                          output.data.view.subspan(position * output.row_size).begin());
      }
    }
  }

  void finish() {
    auto outcome = outcome_.transform([this] { return take_response(); });
    outputs_.clear();
    job_.end(std::move(outcome), {started_, Clock::now()});
  }

  auto take_response() -> Response {
    Response response;
    for (auto& [spec, row_size, lease, data] : outputs_) {
      Tensor tensor{spec->type, *spec->shape, std::move(data).freeze()};
      tensor.shape.front() = std::ssize(rows_);
      response.outputs.push_back({spec->name, with_lease(std::move(tensor), std::move(lease))});
    }
    return response;
  }

  Job job_;
  std::shared_ptr<Stage> model_;
  std::vector<std::string_view> rows_;  // Within the job's input.
  std::vector<Group> groups_;
  std::vector<Gathered> outputs_;
  TimePoint started_ = Clock::now();

  std::mutex mutex_;
  std::size_t sent_ = 0;
  std::size_t lanes_ = 0;
  Result<void> outcome_;
};

class LengthGrouper final : public Stage {
 public:
  LengthGrouper(std::shared_ptr<Stage> model, BatchLimits limits, std::size_t at_once, ByteBudget& budget)
      : model_{std::move(model)}, limits_{limits}, at_once_{at_once}, budget_{budget} {}

  auto signature() const -> const Signature& override { return model_->signature(); }
  auto check_room() -> Result<void> override { return model_->check_room(); }

  void accept(Job&& job) override {
    std::vector<std::string_view> rows = strings_of(job.request.inputs.front().tensor);
    std::vector<Group> groups = group_by_length(rows, limits_);
    if (groups.size() == 1) {
      model_->accept(std::move(job));
      return;
    }
    auto outputs =
        model_->check_room().and_then([&] { return allocate_outputs(job.request, signature(), rows.size(), budget_); });
    if (!outputs) {
      job.refuse(std::move(outputs).error());
      return;
    }
    std::make_shared<SplitJob>(std::move(job), model_, std::move(rows), std::move(groups), *std::move(outputs))
        ->start(at_once_);
  }

 private:
  std::shared_ptr<Stage> model_;
  BatchLimits limits_;
  std::size_t at_once_;
  ByteBudget& budget_;
};

}  // namespace

auto group_by_length(std::span<const std::string_view> rows, const BatchLimits& limits) -> std::vector<Group> {
  Group order{std::from_range, std::views::iota(0UZ, rows.size())};
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t position) { return rows[position].size(); });
  std::vector<Group> groups;
  RaggedRows last;
  for (const std::size_t position : order) {
    if (groups.empty() || !last.with(rows[position].size()).fits(limits)) {
      groups.emplace_back();
      last = {};
    }
    groups.back().push_back(position);
    last = last.with(rows[position].size());
  }
  return groups;
}

auto make_length_grouper(std::shared_ptr<Stage> model, BatchLimits limits, std::size_t at_once, ByteBudget& budget)
    -> std::shared_ptr<Stage> {
  return std::make_shared<LengthGrouper>(std::move(model), limits, at_once, budget);
}

}  // namespace portico
