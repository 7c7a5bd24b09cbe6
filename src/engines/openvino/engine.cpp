#include "engines/openvino/engine.h"

#include <algorithm>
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

class OpenVinoNetwork final : public Network {
 public:
  OpenVinoNetwork(ov::Core core, ov::CompiledModel model, Signature signature, GraphFacts facts)
      : core_{std::move(core)}, model_{std::move(model)}, signature_{std::move(signature)}, facts_{std::move(facts)} {}

  auto signature() const -> const Signature& override { return signature_; }
  auto facts() const -> const GraphFacts& override { return facts_; }

  auto make_replica() -> Result<std::unique_ptr<Replica>> override try {
    return vino::make_replica(model_, signature_);
  } catch (const std::exception& error) {
    return fail(Errc::internal, "OpenVINO cannot make a request: {}", vino::reason_of(error));
  }

 private:
  ov::Core core_;  ///< Keeps the plugins loaded.
  ov::CompiledModel model_;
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
    PORTICO_ASSIGN(auto compiled, vino::compile(core, model, options));
    return std::make_unique<OpenVinoNetwork>(std::move(core), std::move(compiled), std::move(signature),
                                             std::move(facts));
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
