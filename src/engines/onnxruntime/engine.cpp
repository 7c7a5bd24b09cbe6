#include "engines/onnxruntime/engine.h"

#include <format>
#include <mutex>
#include <ranges>
#include <utility>

#include "base/text.h"
#include "engines/onnxruntime/errors.h"
#include "engines/onnxruntime/session.h"
#include "engines/onnxruntime/session_replica.h"

namespace portico {
namespace {

class OnnxRuntimeNetwork final : public Network {
 public:
  explicit OnnxRuntimeNetwork(ort::Session session) : session_{std::move(session)} {}

  auto signature() const -> const Signature& override { return session_.signature; }
  auto facts() const -> const GraphFacts& override { return session_.facts; }
  auto make_replica() -> Result<std::unique_ptr<Replica>> override { return ort::make_replica(session_); }
  auto notes() const -> std::vector<std::string> override { return session_.notes; }

 private:
  ort::Session session_;
};

class OnnxRuntimeEngine final : public Engine {
 public:
  auto name() const -> std::string_view override { return "onnxruntime"; }
  auto reads(Format format) const -> bool override { return format == Format::onnx; }

  auto load(const ModelFile& file, const LoadOptions& options) -> Result<std::unique_ptr<Network>> override try {
    if (!reads(file.format)) {
      return fail(Errc::unsupported, "ONNX Runtime cannot read {}; use --engine openvino", name_of(file.format));
    }
    if (options.precision != Precision::fp32) {
      return fail(Errc::unsupported, "ONNX Runtime cannot lower a model's precision to bf16; use --engine openvino");
    }
    PORTICO_ASSIGN(ort::Session session, ort::open_session(environment(), file.path, options));
    if (!options.properties.empty()) {
      session.notes.push_back(std::format("ONNX Runtime takes no engine properties, so it ignores {}",
                                          quote_all(std::views::keys(options.properties))));
    }
    return std::make_unique<OnnxRuntimeNetwork>(std::move(session));
  } catch (const std::exception& error) {
    return ort::load_failure(error);
  }

 private:
  auto environment() -> std::shared_ptr<Ort::Env> {
    const std::scoped_lock lock{mutex_};
    if (!environment_) {
      // Every failure also comes back as an exception, so the library's own log has nothing to add.
      environment_ = std::make_shared<Ort::Env>(ORT_LOGGING_LEVEL_FATAL, "portico");
      environment_->DisableTelemetryEvents();
    }
    return environment_;
  }

  std::mutex mutex_;
  std::shared_ptr<Ort::Env> environment_;
};

}  // namespace

auto make_onnxruntime_engine() -> std::unique_ptr<Engine> { return std::make_unique<OnnxRuntimeEngine>(); }

}  // namespace portico
