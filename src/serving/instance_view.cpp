#include "serving/instance_view.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "media/detection.h"
#include "serving/job.h"
#include "serving/meter.h"
#include "serving/single_response.h"
#include "serving/validation.h"
#include "tensor/rows.h"

namespace portico {
namespace {

/// Which of a model's inputs have rows, and how many a run takes.
struct Layout {
  const Signature* model;
  std::vector<bool> has_rows;
  std::int64_t rows = 0;  ///< 0 if no tensor has them. Otherwise 1, unless the batch is fixed at more.
  bool detects = false;

  /// Such an output has a row for each box that was found, not for each instance.
  auto lists_boxes(std::string_view output) const -> bool {
    return detects && rows > 0 && index_of(detection_outputs(), output);
  }

  auto position_of(const NamedTensor& input) const -> std::size_t { return *index_of(model->inputs, input.name); }
};

auto find_layout(const Signature& model, const InstanceForm& form) -> Result<Layout> {
  Layout layout{&model, std::vector<bool>(model.inputs.size(), form.has_rows)};
  layout.detects = std::ranges::all_of(
      detection_outputs(), [&](const TensorSpec& output) { return index_of(model.outputs, output.name).has_value(); });
  for (const std::size_t position : form.whole_inputs) {
    if (position >= model.inputs.size()) {
      return invalid("there is no input at position {}, counting from 0; the inputs are {}", position,
                     quote_all(model.inputs, &TensorSpec::name));
    }
    layout.has_rows[position] = false;
  }
  for (std::size_t position = 0; position < model.inputs.size(); ++position) {
    if (!layout.has_rows[position]) continue;
    const TensorSpec& input = model.inputs[position];
    const bool is_scalar = input.shape && input.shape->empty();
    const std::int64_t size = input.shape && !is_scalar ? input.shape->front() : any_size;
    if (layout.rows == 0 && !is_scalar) layout.rows = std::max<std::int64_t>(size, 1);
    if (!is_scalar && (size == any_size || size == layout.rows)) continue;
    return invalid("input {} is {}, so its first axis is not that of the batch; declare that it has none",
                   quote(input.name), describe(input));
  }
  return layout;
}

/// Gives the tensor the model's shape, with one row if it has rows.
auto fit(Tensor& tensor, const TensorSpec& spec, bool has_rows) -> Result<void> {
  if (tensor.type == DType::bytes && spec.also_takes != Encoded::nothing) {
    if (has_rows && tensor.count() != 1) {
      return invalid("input {} has {} strings, expected one for an instance", quote(spec.name), tensor.count());
    }
    if (has_rows) tensor.shape = {1};
    return {};
  }
  if (tensor.type != spec.type && !spec.any_type) return check_input(spec, tensor);

  const Shape given = tensor.shape;
  if (has_rows) tensor.shape.insert(tensor.shape.begin(), 1);
  if (!spec.shape) return {};
  TensorSpec row{.shape = spec.shape};
  if (has_rows) row.shape->front() = 1;
  if (!std::ranges::contains(*row.shape, any_size) && element_count(*row.shape) == tensor.count()) {
    tensor.shape = *row.shape;
  } else if (tensor.type == DType::bytes && tensor.count() == 1) {
    tensor.shape.assign(row.shape->size(), 1);
  }
  if (row.accepts(tensor.shape)) return {};
  return invalid("input {} has shape {}, expected {}", quote(spec.name), describe(given),
                 describe(ShapeView{*row.shape}.subspan(has_rows ? 1 : 0)));
}

/// Boxes can be shared out only with all that is known of them.
auto outputs_to_ask(const Request& request, const Layout& layout) -> std::vector<WantedOutput> {
  std::vector<WantedOutput> asked;
  for (const WantedOutput& output : request.outputs) {
    if (!layout.lists_boxes(output.name)) asked.push_back({output.name});
  }
  if (asked.size() == request.outputs.size()) return asked;
  for (const TensorSpec& output : detection_outputs()) asked.push_back({output.name});
  return asked;
}

auto share_boxes(std::span<const NamedTensor> lists, std::int64_t rows, std::span<Response> responses) -> Result<void> {
  if (lists.empty()) return {};
  auto by_row = read_detections(lists, rows);
  if (!by_row) return fail(Errc::internal, "its boxes cannot be matched with the {} rows of the batch", rows);
  for (auto&& [own, response] : std::views::zip(*by_row, responses)) {
    for (Detection& detection : own) detection.image = 0;
    std::vector<Tensor> tensors = detection_tensors(own);
    for (auto&& [spec, tensor] : std::views::zip(detection_outputs(), tensors)) {
      response.outputs.push_back({spec.name, std::move(tensor)});
    }
  }
  return {};
}

/// A response for each of the first `count` rows. A lone row keeps whole any output that has no rows.
auto split(Response whole, const Layout& layout, std::size_t count) -> Result<std::vector<Response>> {
  const std::int64_t rows = layout.rows;
  std::vector<Response> responses(count);
  std::vector<NamedTensor> box_lists;
  for (auto& [name, rest] : whole.outputs) {
    if (layout.lists_boxes(name)) {
      box_lists.push_back({name, std::move(rest)});
      continue;
    }
    const bool has_rows = rows > 0 && !rest.shape.empty() && rest.shape.front() == rows;
    if (!has_rows && rows > 1) {
      return fail(Errc::internal, "output {} has shape {}, expected a first axis of {}, for the batch", quote(name),
                  describe(rest.shape), rows);
    }
    for (Response& response : responses) {
      Tensor own = has_rows ? take_rows(rest, 1) : rest;
      if (has_rows) own.shape.erase(own.shape.begin());
      own.is_text = rest.is_text;
      response.outputs.push_back({name, std::move(own)});
    }
  }
  PORTICO_TRY(share_boxes(box_lists, rows, responses));
  return responses;
}

void answer(Job& job, Response response) {
  if (const std::vector<WantedOutput>& wanted = job.request.outputs; !wanted.empty()) {
    std::vector<NamedTensor> all = std::exchange(response.outputs, {});
    for (const WantedOutput& output : wanted) {
      const auto found = std::ranges::find(all, output.name, &NamedTensor::name);
      if (found != all.end()) response.outputs.push_back(*found);
    }
  }
  job.end(std::move(response), {job.waiting_since, Clock::now()});
}

/// Runs instances on the model. It does not own that, since it may be the last thing to go, on the model's own thread:
/// it uses the model only while it holds a job, whose caller keeps the version loaded.
class Batcher : public std::enable_shared_from_this<Batcher> {
 public:
  Batcher(const ModelVersion& model, Layout layout, unsigned runs_at_once, const ServingResources& resources)
      : model_{model},
        layout_{std::move(layout)},
        workers_{resources.queues.workers},
        budget_{resources.budget},
        max_queue_{resources.queues.max_queue},
        depth_{resources.queues.depth},
        free_turns_{runs_at_once} {}

  auto layout() const -> const Layout& { return layout_; }

  void push(Job&& job) {
    if (layout_.rows <= 1) {  // The model batches for itself, if it can.
      run_alone(std::move(job));
      return;
    }
    std::unique_lock lock{mutex_};
    if (auto room = depth_->check_room(waiting_.size(), max_queue_); !room) {
      lock.unlock();
      job.refuse(std::move(room).error());
      return;
    }
    job.request.caller_loop = nullptr;
    waiting_.push_back(std::move(job));
    depth_->add(1);
    call_worker();
  }

 private:
  /// Needs the lock. Instances gather while the worker wakes, and while the model is busy.
  void call_worker() {
    if (waiting_.empty() || free_turns_ == 0 || std::exchange(has_called_worker_, true)) return;
    --free_turns_;
    workers_.post([self = shared_from_this()] { self->run_next_batch(); });
  }

  void end_turn() {
    const std::scoped_lock lock{mutex_};
    ++free_turns_;
    call_worker();
  }

  /// An input with no rows serves the whole run, so it must be the same. So must the outputs that they want.
  auto can_share(const Request& one, const Request& other) const -> bool {
    if (!std::ranges::equal(one.outputs, other.outputs, {}, &WantedOutput::name, &WantedOutput::name)) return false;
    return std::ranges::equal(one.inputs, other.inputs, [this](const NamedTensor& own, const NamedTensor& others) {
      if (own.name != others.name) return false;
      if (layout_.has_rows[layout_.position_of(own)]) return have_like_rows(own.tensor, others.tensor);
      return own.tensor.type == others.tensor.type && own.tensor.shape == others.tensor.shape &&
             as_text(own.tensor.data.view) == as_text(others.tensor.data.view);
    });
  }

  auto take_batch() -> std::vector<Job> {
    const std::scoped_lock lock{mutex_};
    std::vector<Job> jobs;
    while (!waiting_.empty() && std::ssize(jobs) < layout_.rows &&
           (jobs.empty() || can_share(jobs.front().request, waiting_.front().request))) {
      jobs.push_back(std::move(waiting_.front()));
      waiting_.pop_front();
      depth_->add(-1);
    }
    has_called_worker_ = false;
    call_worker();
    return jobs;
  }

  void run_next_batch() {
    std::vector<Job> jobs = take_batch();
    std::erase_if(jobs, [now = Clock::now()](Job& job) { return job.end_if_abandoned(now); });
    jobs.empty() ? end_turn() : run(std::move(jobs), true);
  }

  void run_alone(Job&& job) {
    std::vector<Job> jobs;
    jobs.push_back(std::move(job));
    run(std::move(jobs), false);
  }

  auto join(std::span<const Job> jobs, Lease& lease) const -> Result<std::vector<NamedTensor>> {
    std::vector<NamedTensor> inputs = jobs.front().request.inputs;
    for (std::size_t index = 0; index < inputs.size() && layout_.rows > 1; ++index) {
      if (!layout_.has_rows[layout_.position_of(inputs[index])]) continue;
      std::vector<const Tensor*> rows;
      for (const Job& job : jobs) rows.push_back(&job.request.inputs[index].tensor);
      rows.resize(layout_.rows, rows.front());
      for (const Tensor* row : rows) PORTICO_TRY(lease.grow(row->data.view.size()));
      inputs[index].tensor = join_rows(rows);
    }
    return inputs;
  }

  void run(std::vector<Job> jobs, bool has_turn) {
    Lease lease{budget_};
    auto inputs = join(jobs, lease);
    if (!inputs) {
      lease.release();
      conclude(jobs, Failure{inputs.error()}, has_turn);
      return;
    }
    const Request& first = jobs.front().request;
    Request request{.inputs = *std::move(inputs),
                    .outputs = outputs_to_ask(first, layout_),
                    .callers = first.callers,
                    .caller_loop = first.caller_loop};
    if (jobs.size() == 1) {
      request.priority = first.priority;
      request.deadline = first.deadline;
      request.cancellation = first.cancellation;
    }
    model_.submit(std::move(request),
                  single_response([self = shared_from_this(), jobs = std::move(jobs), lease = std::move(lease),
                                   has_turn](Result<Response> response) mutable {
                    lease.release();
                    self->conclude(jobs, std::move(response), has_turn);
                  }));
  }

  /// If a shared run fails, each runs again alone, so that none suffers for its neighbour.
  void conclude(std::vector<Job>& jobs, Result<Response> whole, bool has_turn) {
    if (has_turn) end_turn();
    auto responses =
        std::move(whole).and_then([&](Response all) { return split(std::move(all), layout_, jobs.size()); });
    for (std::size_t index = 0; index < jobs.size(); ++index) {
      if (responses) {
        answer(jobs[index], std::move((*responses)[index]));
      } else if (jobs.size() > 1) {
        run_alone(std::move(jobs[index]));
      } else {
        jobs[index].refuse(responses.error());
      }
    }
  }

  const ModelVersion& model_;
  Layout layout_;
  Executor& workers_;
  ByteBudget& budget_;
  std::size_t max_queue_;
  std::shared_ptr<QueueDepth> depth_;

  std::mutex mutex_;
  std::deque<Job> waiting_;
  unsigned free_turns_;
  bool has_called_worker_ = false;
};

auto signature_for_one(const Layout& layout) -> Signature {
  Signature signature{.outputs = layout.model->outputs};
  for (const TensorSpec& input : layout.model->inputs) {
    signature.inputs.push_back({.name = input.name,
                                .type = input.type,
                                .optional = input.optional,
                                .also_takes = input.also_takes,
                                .any_type = input.any_type});
  }
  for (TensorSpec& output : signature.outputs) {
    if (layout.rows == 0 || !output.shape || output.shape->empty() || layout.lists_boxes(output.name)) continue;
    if (output.shape->front() != any_size && output.shape->front() != layout.rows) continue;
    output.shape->erase(output.shape->begin());
    output.bounds.clear();
  }
  return signature;
}

class InstanceView final : public Stage {
 public:
  InstanceView(ModelHandle model, std::shared_ptr<Batcher> batcher)
      : model_{std::move(model)}, batcher_{std::move(batcher)}, signature_{signature_for_one(batcher_->layout())} {}

  auto signature() const -> const Signature& override { return signature_; }

  void accept(Job&& job) override {
    const Layout& layout = batcher_->layout();
    for (NamedTensor& input : job.request.inputs) {
      const std::size_t position = layout.position_of(input);
      if (auto fitted = fit(input.tensor, layout.model->inputs[position], layout.has_rows[position]); !fitted) {
        job.refuse(std::move(fitted).error());
        return;
      }
    }
    batcher_->push(std::move(job));
  }

 private:
  ModelHandle model_;
  std::shared_ptr<Batcher> batcher_;
  Signature signature_;
};

}  // namespace

auto view_by_instance(ModelHandle model, const InstanceForm& form, unsigned runs_at_once,
                      const ServingResources& resources) -> Result<ModelHandle> {
  PORTICO_ASSIGN(Layout layout, find_layout(model->default_signature(), form));
  ModelVersion view{model->spec, model->batching, RowAxis::absent, {}, std::make_shared<Meter>(false)};
  auto batcher = std::make_shared<Batcher>(*model, std::move(layout), runs_at_once, resources);
  view.servables.emplace("", std::make_shared<InstanceView>(std::move(model), std::move(batcher)));
  return std::make_shared<const ModelVersion>(std::move(view));
}

}  // namespace portico
