#include "server/engines.h"

#include <algorithm>
#include <utility>

#include "base/check.h"
#include "base/text.h"
#include "engines/onnxruntime/engine.h"
#include "engines/openvino/engine.h"
#include "engines/openvino/tokenizer.h"
#include "engines/python/engine.h"
#include "serving/hosted_loader.h"
#include "serving/loader.h"
#include "serving/wait_graph.h"

namespace portico {

Engines::Engines(const std::optional<std::filesystem::path>& compile_cache)
    : waits_{std::make_shared<WaitGraph>()}, python_{make_python_engine()} {
  engines_.push_back(make_onnxruntime_engine());
  engines_.push_back(make_openvino_engine(compile_cache));
}

Engines::~Engines() = default;

auto Engines::load(ModelSpec spec, const ServingResources& resources, std::shared_ptr<ModelCaller> models)
    -> Result<ModelHandle> {
  PORTICO_ASSIGN(Engine * engine, choose(spec));
  if (engine) return load_model(std::move(spec), *engine, resources, load_openvino_tokenizer);
  return load_hosted(std::move(spec), *python_, resources, {std::move(models), waits_});
}

void Engines::stop() { python_->stop(); }

auto Engines::choose(const ModelSpec& spec) const -> Result<Engine*> {
  const Format format = spec.file.format;
  const auto reader = std::ranges::find_if(engines_, [&](const auto& engine) { return engine->reads(format); });
  Engine* const usual = reader == engines_.end() ? nullptr : reader->get();
  PORTICO_CHECK(usual || python_->reads(format));
  const bool follows_preference = usual != nullptr && spec.engine.empty() && !spec.device.starts_with("cuda");
  const std::string& name = follows_preference ? spec.preferred_engine : spec.engine;
  if (name.empty()) return usual;

  const auto named = std::ranges::find(engines_, name, &Engine::name);
  if (named == engines_.end() && name != python_->name()) {
    return invalid("there is no engine {}; the engines are {}, {}", quote(name), quote_all(engines_, &Engine::name),
                   quote(python_->name()));
  }
  Engine* const chosen = named == engines_.end() ? nullptr : named->get();
  if (chosen ? chosen->reads(format) : python_->reads(format)) return chosen;
  return invalid("{} does not read {} files; choose the engine {}, or none", name, name_of(format),
                 usual ? usual->name() : python_->name());
}

}  // namespace portico
