#include "server/engines.h"

#include <algorithm>

#include "base/check.h"
#include "base/text.h"
#include "engines/onnxruntime/engine.h"
#include "engines/openvino/engine.h"

namespace portico {

Engines::Engines() {
  engines_.push_back(make_onnxruntime_engine());
  engines_.push_back(make_openvino_engine());
}

auto Engines::choose(const ModelSpec& spec) const -> Result<Engine*> {
  const auto usual =
      std::ranges::find_if(engines_, [&](const auto& engine) { return engine->reads(spec.file.format); });
  PORTICO_CHECK(usual != engines_.end());
  const bool follows_preference = spec.engine.empty() && !spec.device.starts_with("cuda");
  const std::string& name = follows_preference ? spec.preferred_engine : spec.engine;
  if (name.empty()) return usual->get();

  const auto named = std::ranges::find(engines_, name, &Engine::name);
  if (named == engines_.end()) {
    return invalid("there is no engine {}; the engines are {}", quote(name), quote_all(engines_, &Engine::name));
  }
  if (!(*named)->reads(spec.file.format)) {
    return invalid("{} does not read {} files; choose the engine {}, or none", name, name_of(spec.file.format),
                   (*usual)->name());
  }
  return named->get();
}

}  // namespace portico
