#include "pipeline/step_order.h"

#include <algorithm>
#include <format>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>

#include "base/text.h"

namespace portico {
namespace {

/// Bounds the depth of the search, and the work of one request.
constexpr std::size_t max_steps = 1000;

auto steps_read_by(const StepSpec& step) -> std::set<std::string_view> {
  std::set<std::string_view> names;
  for (const Feed& feed : step.inputs) {
    for (const Link& link : feed.from) names.insert(link.step);
  }
  if (step.when) names.insert(step.when->value.step);
  names.erase("");
  return names;
}

class Sorter {
 public:
  auto sort(const std::vector<StepSpec>& steps) && -> Result<std::vector<OrderedStep>> {
    for (const StepSpec& step : steps) {
      if (!known_.try_emplace(step.name, &step).second) return invalid("two steps are named {}", quote(step.name));
    }
    for (const StepSpec& step : steps) PORTICO_TRY(place(known_.at(step.name)));
    return std::move(order_);
  }

 private:
  struct Entry {
    const StepSpec* spec;
    std::optional<std::size_t> position;
  };

  auto place(Entry& entry) -> Result<std::size_t> {
    if (entry.position) return *entry.position;
    const StepSpec& step = *entry.spec;
    if (const auto start = std::ranges::find(path_, step.name); start != path_.end()) {
      std::string cycle;
      for (const std::string_view name : std::span{start, path_.end()}) cycle += quote(name) + " needs ";
      return Failure{about_step(step, invalid("the steps form a cycle: {}{}", cycle, quote(step.name)).error())};
    }

    path_.push_back(step.name);
    OrderedStep ordered{&step};
    for (const std::string_view name : steps_read_by(step)) {
      const auto leader = known_.find(name);
      if (leader == known_.end()) {
        return Failure{about_step(
            step, invalid("there is no step {}; the steps are {}", quote(name), quote_all(std::views::keys(known_)))
                      .error())};
      }
      PORTICO_ASSIGN(const std::size_t position, place(leader->second));
      ordered.leaders.push_back(position);
    }
    path_.pop_back();
    entry.position = order_.size();
    order_.push_back(std::move(ordered));
    return *entry.position;
  }

  std::map<std::string_view, Entry> known_;
  std::vector<std::string_view> path_;
  std::vector<OrderedStep> order_;
};

}  // namespace

auto order_steps(const std::vector<StepSpec>& steps) -> Result<std::vector<OrderedStep>> {
  if (steps.size() > max_steps) return invalid("there are {} steps, over the limit of {}", steps.size(), max_steps);
  return Sorter{}.sort(steps);
}

auto about_step(const StepSpec& step, const Error& error) -> Error {
  return error.within(std::format("step {}{}", quote(step.name), step.origin.empty() ? "" : " (" + step.origin + ")"));
}

}  // namespace portico
