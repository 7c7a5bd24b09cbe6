#include "pipeline/for_each.h"

#include <algorithm>
#include <atomic>
#include <format>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "pipeline/delegation.h"
#include "pipeline/link_rules.h"
#include "serving/leased_tensor.h"
#include "tensor/rows.h"

namespace portico {
namespace {

/// Of one request. Enough to fill a batch and the cores, while what the items hold on their way stays small.
constexpr std::size_t most_open_calls = 32;

/// Turns the spec of one item's tensor into that of all.
void widen(TensorSpec& spec, const ItemRules& rules) {
  spec.file_shape.reset();
  if (!spec.shape) return;
  if (rules.form == ItemForm::row && !spec.shape->empty()) {
    free_rows(spec);
    return;
  }
  std::vector<SizeRange> ranges = ranges_of(spec);
  ranges.insert(ranges.begin(), rules.count ? SizeRange{*rules.count, *rules.count} : SizeRange{});
  spec.set_ranges(ranges);
  spec.layout.clear();
  spec.columns.clear();
}

auto signature_for_all(Signature signature, const ItemRules& rules) -> Result<Signature> {
  for (const std::string& name : rules.lists) {
    TensorSpec& list = signature.inputs[*index_of(signature.inputs, name)];
    if (rules.form == ItemForm::row && list.shape && (list.shape->empty() || !list.range_of(0).contains(1))) {
      return invalid("an item has one row, but input {} is {}; if it has no axis of rows, set 'keep_axis: false'",
                     quote(name), describe(list));
    }
    widen(list, rules);
    list.optional = false;
  }
  for (TensorSpec& output : signature.outputs) {
    widen(output, rules);
    if (std::exchange(output.optional, false)) free_rows(output);
  }
  return signature;
}

/// Results with no rows are passed over, since a skipped step cannot know its free sizes.
auto gather(const TensorSpec& spec, std::span<const Tensor> results, ByteBudget& budget) -> Result<Tensor> {
  std::vector<const Tensor*> parts;
  std::size_t size = 0;
  for (const Tensor& result : results) {
    if (result.shape.front() == 0) continue;
    if (!parts.empty() && !have_like_rows(*parts.front(), result)) {
      return invalid("output {} is {} {} for item {} but {} {} for item {}, and only sizes on axis 0 may differ",
                     quote(spec.name), name_of(parts.front()->type), describe(parts.front()->shape),
                     parts.front() - results.data(), name_of(result.type), describe(result.shape),
                     &result - results.data());
    }
    parts.push_back(&result);
    size += result.data.view.size();
  }
  if (parts.empty()) return results.empty() ? no_rows_of(spec) : results.front();
  if (parts.size() == 1) return *parts.front();

  Lease lease{budget};
  PORTICO_TRY(lease.grow(size));
  Tensor all = join_rows(parts);
  PORTICO_TRY(checked_element_count(all.shape));
  all.is_text = std::ranges::all_of(parts, &Tensor::is_text);
  return with_lease(std::move(all), std::move(lease));
}

/// What all requests to one such step share.
struct ItemLoop {
  std::shared_ptr<Stage> target;
  Signature signature;
  ItemRules rules;
  ByteBudget& budget;
  std::atomic<std::size_t> spare_calls_taken = 0;

  auto is_list(const NamedTensor& input) const -> bool { return std::ranges::contains(rules.lists, input.name); }

  auto take_spare_call() -> bool {
    if (spare_calls_taken++ < rules.spare_calls) return true;
    --spare_calls_taken;
    return false;
  }
};

class ItemRun final : public Delegation {
 public:
  ItemRun(ItemLoop& loop, Job&& job) : Delegation{std::move(job)}, loop_{loop}, held_{loop.budget} {}

 private:
  auto begin() -> Result<void> override {
    PORTICO_ASSIGN(count_, count_items());
    if (request().outputs.empty()) {
      for (const TensorSpec& output : loop_.signature.outputs) request().outputs.push_back({output.name});
    }
    PORTICO_TRY(held_.grow(request().outputs.size() * count_ * sizeof(Tensor)));
    results_.resize(request().outputs.size() * count_);
    start_more();
    return {};
  }

  auto take(std::size_t item, Result<Response> response) -> Result<void> override {
    if (open_calls() > 0) --loop_.spare_calls_taken;
    if (has_failed()) return {};
    if (auto kept = keep(item, std::move(response)); !kept) {
      return Failure{kept.error().within(std::format("item {}", item))};
    }
    start_more();
    return {};
  }

  auto conclude() -> Result<Response> override {
    Response response;
    for (const WantedOutput& output : request().outputs) {
      const TensorSpec& spec = loop_.signature.outputs[port_of(output)];
      const auto results = std::span{results_}.subspan(response.outputs.size() * count_, count_);
      PORTICO_ASSIGN(Tensor all, gather(spec, results, loop_.budget));
      response.outputs.push_back({output.name, std::move(all)});
    }
    return response;
  }

  void let_go() override {
    results_ = std::vector<Tensor>{};
    held_.release();
  }

  auto port_of(const WantedOutput& output) const -> std::size_t {
    return *index_of(loop_.signature.outputs, output.name);
  }

  auto count_items() -> Result<std::size_t> {
    const NamedTensor* first = nullptr;
    for (const NamedTensor& input : request().inputs) {
      if (!loop_.is_list(input)) continue;
      if (input.tensor.shape.empty()) return invalid("input {} is a scalar, expected a list", quote(input.name));
      if (!first) first = &input;
      if (input.tensor.shape.front() != first->tensor.shape.front()) {
        return invalid("input {} has {} items, but input {} has {}", quote(first->name), first->tensor.shape.front(),
                       quote(input.name), input.tensor.shape.front());
      }
    }
    const std::int64_t count = first->tensor.shape.front();
    if (count != loop_.rules.count.value_or(count)) {
      return invalid("input {} has {} items, expected {}", quote(first->name), count, *loop_.rules.count);
    }
    if (count <= max_items) return count;
    return fail(Errc::too_large, "input {} has {} items, over the limit of {}; send fewer at once", quote(first->name),
                count, max_items);
  }

  void start_more() {
    while (started_ < count_ && (open_calls() == 0 || (open_calls() < most_open_calls && loop_.take_spare_call()))) {
      // However quick each item is, a long list would hold up an event loop.
      Call call{.tag = started_++,
                .outputs = request().outputs,
                .may_use_callers_thread = count_ <= most_open_calls,
                .is_alone = count_ == 1};
      call.inputs.reserve(request().inputs.size());
      for (NamedTensor& input : request().inputs) {
        call.inputs.push_back({input.name, loop_.is_list(input) ? take_item(input.tensor) : input.tensor});
      }
      make(std::move(call), *loop_.target);
    }
  }

  auto take_item(Tensor& rest) const -> Tensor {
    Tensor item = take_rows(rest, 1);
    item.is_text = rest.is_text;
    if (loop_.rules.form == ItemForm::slice) item.shape.erase(item.shape.begin());
    return item;
  }

  auto keep(std::size_t item, Result<Response> response) -> Result<void> {
    if (!response) return Failure{std::move(response).error()};
    for (std::size_t output = 0; output < request().outputs.size(); ++output) {
      const std::size_t port = port_of(request().outputs[output]);
      PORTICO_ASSIGN(auto given, take_output(*response, loop_.target->signature().outputs[port]));
      Tensor& result = results_[output * count_ + item];
      if (!given) {
        result = no_rows_of(loop_.signature.outputs[port]);
        continue;
      }
      result = *std::move(given);
      PORTICO_TRY(held_.grow(result.data.view.size()));
      if (loop_.rules.form == ItemForm::slice || result.shape.empty()) result.shape.insert(result.shape.begin(), 1);
    }
    return {};
  }

  ItemLoop& loop_;
  std::size_t count_ = 0;
  std::size_t started_ = 0;
  std::vector<Tensor> results_;  // Every item's first output, then every item's second, and so on.
  Lease held_;
};

class ForEach final : public Stage {
 public:
  ForEach(std::shared_ptr<Stage> target, Signature signature, ItemRules rules, ByteBudget& budget)
      : loop_{std::move(target), std::move(signature), std::move(rules), budget} {}

  auto signature() const -> const Signature& override { return loop_.signature; }
  void accept(Job&& job) override { std::make_shared<ItemRun>(loop_, std::move(job))->run(); }

 private:
  ItemLoop loop_;
};

}  // namespace

auto make_for_each(std::shared_ptr<Stage> target, ItemRules rules, ByteBudget& budget)
    -> Result<std::shared_ptr<Stage>> {
  PORTICO_ASSIGN(Signature signature, signature_for_all(target->signature(), rules));
  return std::make_shared<ForEach>(std::move(target), std::move(signature), std::move(rules), budget);
}

}  // namespace portico
