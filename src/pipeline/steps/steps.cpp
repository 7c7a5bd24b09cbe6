#include "pipeline/steps/steps.h"

#include <algorithm>
#include <new>
#include <ranges>
#include <variant>

#include "base/text.h"
#include "pipeline/steps/makers.h"
#include "serving/leased_tensor.h"
#include "serving/validation.h"

namespace portico {

auto BuiltInStep::is_quick(StepInputs inputs) const -> bool {
  constexpr std::size_t most_elements = 1024;
  std::size_t elements = 0;
  for (const Tensor* input : inputs) {
    if (!input) continue;
    // Empty rows take time too.
    elements += std::max(input->count(), input->shape.empty() ? 0 : static_cast<std::size_t>(input->shape[0]));
  }
  return elements <= most_elements;
}

auto BuiltInStep::run(StepInputs inputs, ByteBudget& budget, const ImageLimits& limits) const
    -> Result<std::vector<Tensor>> try {
  PORTICO_CHECK(inputs.size() == signature_.inputs.size());
  for (const auto& [spec, input] : std::views::zip(signature_.inputs, inputs)) {
    if (input) {
      PORTICO_TRY(check_input(spec, *input));
    } else if (!spec.optional) {
      return invalid("input {} is missing, expected {}", quote(spec.name), describe(spec));
    }
  }
  Lease lease{budget};
  PORTICO_ASSIGN(std::vector<Tensor> outputs, compute(inputs, lease, limits));
  lease.release();
  for (Tensor& output : outputs) output = with_lease(std::move(output), Lease{budget});
  return outputs;
} catch (const std::bad_alloc&) {
  return fail(Errc::unavailable, "there is not enough memory; try again, or send less at once");
}

auto make_step(const StepSettings& settings) -> Result<std::unique_ptr<const BuiltInStep>> {
  return std::visit([](const auto& own) { return steps::make(own); }, settings);
}

}  // namespace portico
