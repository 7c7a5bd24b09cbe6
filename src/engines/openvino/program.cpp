#include "engines/openvino/program.h"

#include <utility>

#include "engines/openvino/compile.h"

namespace portico::vino {

Program::Program(ov::Core core, std::shared_ptr<ov::Model> model, LoadOptions options)
    : core_{std::move(core)}, model_{std::move(model)}, options_{std::move(options)} {}

auto Program::compiled() -> Result<std::shared_ptr<ov::CompiledModel>> {
  const std::scoped_lock lock{mutex_};
  if (!compiled_) {
    // Compiling alters the model, which twins share.
    PORTICO_ASSIGN(auto fresh, compile(core_, model_->clone(), options_));
    compiled_ = std::make_shared<ov::CompiledModel>(std::move(fresh));
  }
  return compiled_;
}

void Program::discard(const std::shared_ptr<ov::CompiledModel>& spoiled) {
  const std::scoped_lock lock{mutex_};
  if (compiled_ == spoiled) compiled_.reset();
}

auto Program::twin() const -> std::shared_ptr<Program> { return std::make_shared<Program>(core_, model_, options_); }

}  // namespace portico::vino
