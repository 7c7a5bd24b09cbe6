#include "engines/openvino/engine.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

#include <openvino/runtime/core.hpp>

#include "backend/mapped_file.h"
#include "base/log.h"
#include "base/text.h"
#include "engines/openvino/compile.h"
#include "engines/openvino/errors.h"
#include "engines/openvino/facts.h"
#include "engines/openvino/narrowing.h"
#include "engines/openvino/ports.h"
#include "engines/openvino/program.h"
#include "engines/openvino/request_replica.h"

namespace portico {
namespace {

auto read_aliases(const ModelFile& file) -> Result<vino::TfliteSignature> {
  if (file.format != Format::tflite) return {};
  PORTICO_ASSIGN(const SharedBytes bytes, map_file(file.path));
  PORTICO_ASSIGN(auto signature, vino::read_tflite_signature(bytes.view));
  if (!signature.other_keys.empty()) {
    log::warning("{}: serving signature {}, but not {}; to serve another, convert it alone", quote(file.path.native()),
                 quote(signature.key), quote_all(signature.other_keys));
  }
  return signature;
}

auto check_ranks(const Signature& signature) -> Result<void> {
  const auto free = std::ranges::find_if(signature.inputs, [](const TensorSpec& input) { return !input.shape; });
  if (free == signature.inputs.end()) return {};
  return fail(Errc::unsupported, "OpenVINO needs the rank of input {}; export the model with a shape for it",
              quote(free->name));
}

/// Whether inputs that suit the signature may still have sizes that some operator cannot take.
auto sizes_may_clash(const ov::Model& model, const Signature& signature, const GraphFacts& facts) -> bool {
  const bool only_rows_vary = facts.independent_rows && signature.inputs.size() == 1 &&
                              std::ranges::count(*signature.inputs[0].shape, any_size) == 1;
  return model.is_dynamic() && !only_rows_vary;
}

class OpenVinoNetwork final : public Network {
 public:
  OpenVinoNetwork(std::shared_ptr<vino::Program> program, bool isolated, Signature signature, GraphFacts facts)
      : program_{std::move(program)}, isolated_{isolated}, signature_{std::move(signature)}, facts_{std::move(facts)} {}

  auto signature() const -> const Signature& override { return signature_; }
  auto facts() const -> const GraphFacts& override { return facts_; }

  auto make_replica() -> Result<std::unique_ptr<Replica>> override try {
    return vino::make_replica(isolated_ && taken_.test_and_set() ? program_->twin() : program_, signature_);
  } catch (const std::exception& error) {
    return fail(Errc::internal, "OpenVINO cannot make a request: {}", vino::reason_of(error));
  }

 private:
  std::shared_ptr<vino::Program> program_;
  bool isolated_;  ///< Each replica has its own program, so that none runs on what another has just spoiled.
  std::atomic_flag taken_;
  Signature signature_;
  GraphFacts facts_;
};

class OpenVinoEngine final : public Engine {
 public:
  auto name() const -> std::string_view override { return "openvino"; }
  auto reads(Format /*format*/) const -> bool override { return true; }

  auto load(const ModelFile& file, const LoadOptions& options) -> Result<std::unique_ptr<Network>> override try {
    PORTICO_ASSIGN(auto aliases, read_aliases(file));
    ov::Core core = shared_core();
    const auto model = core.read_model(file.path);
    PORTICO_ASSIGN(Signature signature, vino::signature_of(*model, std::move(aliases)));
    PORTICO_TRY(check_ranks(signature));
    PORTICO_TRY(vino::check_narrowing(*model, file.path));

    GraphFacts facts = vino::examine(*model, signature);
    facts.predictable_cost &= vino::runs_on_cpu(options);
    const bool isolated = vino::runs_on_cpu(options) && sizes_may_clash(*model, signature, facts);
    LoadOptions for_program = options;
    if (isolated) for_program.concurrency = 1;
    auto program = std::make_shared<vino::Program>(std::move(core), model, std::move(for_program));
    PORTICO_TRY(program->compiled());
    return std::make_unique<OpenVinoNetwork>(std::move(program), isolated, std::move(signature), std::move(facts));
  } catch (const std::exception& error) {
    return invalid("OpenVINO cannot load this {} model: {}{}", name_of(file.format), vino::reason_of(error),
                   file.format == Format::onnx ? " (--engine onnxruntime reads more of ONNX)" : "");
  }

 private:
  auto shared_core() -> ov::Core {
    const std::scoped_lock lock{mutex_};
    // Mapped weights would change under a running model when someone copies a new file over the old.
    if (!core_) core_.emplace().set_property(ov::enable_mmap(false));
    return *core_;
  }

  std::mutex mutex_;
  std::optional<ov::Core> core_;
};

}  // namespace

auto make_openvino_engine() -> std::unique_ptr<Engine> { return std::make_unique<OpenVinoEngine>(); }

}  // namespace portico
