#include "serving/pipeline_spec.h"

#include <algorithm>
#include <ranges>

namespace portico {
namespace {

/// What pipelines use, at any depth.
struct Uses {
  std::vector<ModelReference> models;
  std::vector<std::filesystem::path> files;

  void add(const ModelSpec& spec) {
    for (const SharedPipeline& pipeline : std::views::values(spec.pipelines)) add(pipeline);
  }

  void add(const SharedPipeline& pipeline) {
    for (const StepSpec& step : pipeline.spec->steps) {
      std::visit([this](const auto& target) { this->add(target); }, step.target);
    }
    for (const PartSpec& part : pipeline.spec->other_parts) add(part);
  }

  void add(const ModelReference& model) {
    if (!std::ranges::contains(models, model)) models.push_back(model);
  }

  void add(const PartSpec& part) {
    if (!std::ranges::contains(files, part.model.file.path)) files.push_back(part.model.file.path);
    add(part.model);
  }

  static void add(const StepSettings& /*built_in*/) {}
};

auto uses_of(const ModelSpec& spec) -> Uses {
  Uses uses;
  uses.add(spec);
  return uses;
}

}  // namespace

auto SharedPipeline::operator==(const SharedPipeline& other) const -> bool { return *spec == *other.spec; }

auto models_called_by(const ModelSpec& spec) -> std::vector<ModelReference> { return uses_of(spec).models; }

auto files_of_parts(const ModelSpec& spec) -> std::vector<std::filesystem::path> { return uses_of(spec).files; }

}  // namespace portico
