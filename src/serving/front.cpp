#include "serving/front.h"

#include <utility>

#include "serving/completion.h"
#include "serving/tensor_settings.h"
#include "serving/translator.h"

namespace portico {

auto plan_front(ModelSpec& spec, const Signature& native) -> Result<Front> {
  if (spec.text) return invalid("'text' is for models that ONNX Runtime or OpenVINO runs; remove it from the settings");
  const RowAxis row_axis = complete_interface(spec, native);
  PORTICO_ASSIGN(DeclaredView view, fit_declared(spec.declared, native));
  PORTICO_ASSIGN(Adaptation adaptation, plan_adaptation(spec, view.client));
  spec.notes.append_range(adaptation.notes);
  return Front{row_axis, std::move(view), std::move(adaptation)};
}

auto make_front(std::shared_ptr<Stage> model, Front front, const QueueSpec& order, const ServingResources& resources)
    -> std::shared_ptr<Stage> {
  return make_adapter(make_translator(std::move(model), front.view), std::move(front.adaptation), order, resources);
}

}  // namespace portico
