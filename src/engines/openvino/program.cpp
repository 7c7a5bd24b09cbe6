#include "engines/openvino/program.h"

#include <utility>

#include "engines/openvino/compile.h"

namespace portico::vino {

Program::Program(Compile compile) : compile_{std::move(compile)} {}

auto Program::compiled() -> Result<std::shared_ptr<ov::CompiledModel>> {
  const std::scoped_lock lock{mutex_};
  if (!compiled_) {
    PORTICO_ASSIGN(auto fresh, compile_());
    compiled_ = std::make_shared<ov::CompiledModel>(std::move(fresh));
  }
  return compiled_;
}

void Program::discard(const std::shared_ptr<ov::CompiledModel>& spoiled) {
  const std::scoped_lock lock{mutex_};
  if (compiled_ == spoiled) compiled_.reset();
}

auto Program::twin() const -> std::shared_ptr<Program> { return std::make_shared<Program>(compile_); }

auto compiling(ov::Core core, std::shared_ptr<ov::Model> model, LoadOptions options) -> Program::Compile {
  return [core = std::move(core), model = std::move(model), options = std::move(options)] {
    return compile(core, model->clone(), options);  // Compiling alters the model, which twins share.
  };
}

}  // namespace portico::vino
