#include "serving/text_tasks.h"

namespace portico {

auto embeds(const ModelVersion& model) -> bool { return model.spec.text && model.spec.text->embedding; }

auto reranks(const ModelVersion& model) -> bool {
  if (!model.spec.text || model.spec.text->pair_template.empty() || embeds(model)) return false;
  const std::vector<TensorSpec>& outputs = model.default_signature().outputs;
  if (outputs.empty() || !is_floating(outputs.front().type)) return false;
  const std::optional<Shape>& shape = outputs.front().shape;
  return shape && (shape->size() == 1 || (shape->size() == 2 && shape->back() == 1));
}

}  // namespace portico
