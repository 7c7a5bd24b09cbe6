#include "engines/python/engine.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

#include "base/text.h"
#include "engines/python/details.h"
#include "engines/python/supervisor.h"
#include "engines/python/worker.h"

namespace portico::python {
namespace {

/// A module of python/portico/worker/runners.
struct Runner {
  Format format;
  std::string_view module;
};

constexpr auto runners = std::to_array<Runner>({
    {Format::python_model, "python_model"},
    {Format::mindir, "mindir"},
    {Format::paddle_program, "paddle_program"},
    {Format::torchscript, "torchscript"},
    {Format::torch_export, "torch_export"},
    {Format::servable_config, "servable_config"},
});

/// The path is absolute, since a model may change its working folder.
auto settings_for(const ModelFile& file, const HostOptions& options) -> std::string {
  std::error_code ignored;
  return write_settings(std::ranges::find(runners, file.format, &Runner::format)->module,
                        std::filesystem::absolute(file.path, ignored), options);
}

auto take_patience(HostOptions& options) -> Result<Patience> {
  const auto given = options.properties.extract("patience");
  if (!given) return Patience{};
  const double seconds = parse_number<double>(given.mapped()).value_or(0);
  if (seconds > 0 && seconds <= 1e6) {
    const auto duration = std::chrono::duration_cast<Duration>(std::chrono::duration<double>{seconds});
    return Patience{duration, duration};
  }
  return invalid("a worker's time-out is {}, expected a number of seconds over 0", quote(given.mapped()));
}

/// The engine owns the supervisor too, since this may be dropped on the supervisor's own thread.
class Handle final : public Instance {
 public:
  explicit Handle(std::shared_ptr<Supervisor> supervisor) : supervisor_{std::move(supervisor)} {}
  ~Handle() override {
    supervisor_->request_stop();
    supervisor_->join();
  }

  auto await_facts() -> Result<HostedFacts> override { return supervisor_->await_facts(); }
  void serve(std::shared_ptr<WorkSource> source) override { supervisor_->serve(std::move(source)); }
  void check_ready(ModelCaller::Done done) override { supervisor_->check_ready(std::move(done)); }

 private:
  std::shared_ptr<Supervisor> supervisor_;
};

class PythonEngine final : public HostedEngine {
 public:
  ~PythonEngine() override { stop(); }

  auto name() const -> std::string_view override { return "python"; }
  auto reads(Format format) const -> bool override { return std::ranges::contains(runners, format, &Runner::format); }

  auto start(const ModelFile& file, HostOptions options) -> Result<std::unique_ptr<Instance>> override try {
    PORTICO_ASSIGN(const Patience patience, take_patience(options));
    PORTICO_ASSIGN(auto mailbox, Mailbox::open());
    std::string settings = settings_for(file, options);

    const std::scoped_lock lock{mutex_};
    if (is_stopped_) return fail(Errc::unavailable, "the server is stopping");
    std::erase_if(supervisors_, [](const auto& supervisor) { return supervisor->has_ended(); });
    return std::make_unique<Handle>(supervisors_.emplace_back(
        std::make_shared<Supervisor>(std::move(settings), std::move(options), patience, std::move(mailbox))));
  } catch (const std::system_error& error) {
    return fail(Errc::unavailable, "cannot start a thread for its worker: {}", error.what());
  }

  auto describe(const ModelFile& file, const HostOptions& options) -> Result<std::string> override {
    PORTICO_ASSIGN(const auto unused, Mailbox::open());
    PORTICO_ASSIGN(const auto worker, Worker::start(options, *unused));
    return worker->ask(Kind::describe, settings_for(file, options), options.give_up);
  }

  void stop() override {
    std::unique_lock lock{mutex_};
    is_stopped_ = true;
    const std::vector supervisors = supervisors_;
    lock.unlock();
    for (const auto& supervisor : supervisors) supervisor->request_stop();
    for (const auto& supervisor : supervisors) supervisor->join();
  }

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<Supervisor>> supervisors_;
  bool is_stopped_ = false;
};

}  // namespace
}  // namespace portico::python

auto portico::make_python_engine() -> std::unique_ptr<HostedEngine> { return std::make_unique<python::PythonEngine>(); }
