#include "pull/pull.h"

#include <array>
#include <optional>
#include <string_view>
#include <system_error>

#include <absl/strings/ascii.h>
#include <poll.h>
#include <unistd.h>

#include "base/text.h"
#include "engines/python/process.h"
#include "repository/remote.h"

namespace portico {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view script = R"(
if sys.version_info < (3, 10):
    unfit("is Python %d.%d, but 3.10 or later is needed; choose another with --pull-python" % sys.version_info[:2])
from _portico.pull.main import main
main())";

/// As in python/portico/pull/extras.py, which names them once there is a Python to run it.
auto packages_for(std::string_view address) -> std::string_view {
  if (remote::is_on_hub(address)) {
    return "'huggingface-hub>=2.8' onnx 'openvino-tokenizers[transformers]==2026.4.1.0' 'transformers>=5'";
  }
  return address.starts_with("s3://") ? "s3fs tqdm" : "fsspec tqdm";
}

/// The wheel's extras are in the environment that holds the program, which need not be on the PATH.
auto choose_python(const std::string& chosen) -> std::string {
  std::error_code ignored;
  const fs::path beside = fs::read_symlink("/proc/self/exe", ignored).replace_filename("python3");
  return chosen.empty() && fs::exists(beside, ignored) ? beside.native() : chosen;
}

auto cannot_start(const PullJob& job, const Error& error) -> Failure {
  if (error.code != Errc::not_found) return Failure{error};
  return fail(Errc::unsupported,
              "{}; install Python 3.10 or later, or name it with --pull-python, and run: python3 -m pip install {}",
              error.message, packages_for(job.address));
}

/// The last line that the process writes before it ends. Nothing if that is given up on.
auto await_last_line(const python::Process& process, const Descriptor& output, const std::stop_token& give_up)
    -> std::optional<std::string> {
  constexpr int glance_ms = 100;
  std::array<char, 4096> chunk{};
  std::string tail;
  // In this order, so that whenever the ending is seen, so is what was written before it.
  for (std::array<pollfd, 2> files{{{process.end_descriptor(), POLLIN}, {output.get(), POLLIN}}};;) {
    if (give_up.stop_requested()) return std::nullopt;
    if (poll(files.data(), files.size(), glance_ms) <= 0) continue;
    const ssize_t count = files.back().revents == 0 ? 0 : read(output.get(), chunk.data(), chunk.size());
    if (count <= 0) break;
    if (tail.size() > 2 * chunk.size()) tail.erase(0, chunk.size());
    tail.append(chunk.data(), static_cast<std::size_t>(count));
  }
  absl::StripTrailingAsciiWhitespace(&tail);
  return tail.substr(tail.rfind('\n') + 1);
}

auto run(const PullJob& job, const std::stop_token& give_up) -> Result<void> {
  python::Process process;
  const auto output = process.start_script(choose_python(job.python), script, {remote::normal(job.address), job.folder},
                                           job.shows_progress ? std::optional{STDERR_FILENO} : std::nullopt);
  if (!output) return cannot_start(job, output.error());
  const auto line = await_last_line(process, *output, give_up);
  if (!line) return fail(Errc::cancelled, "it was interrupted");

  const python::Process::Ending ending = process.end();
  if (ending.status == 0) return {};
  if (!ending.status || line->empty()) return fail(Errc::unavailable, "Python {}", ending.how);
  return fail(ending.is_unfit ? Errc::unsupported : Errc::unavailable, "{}", as_utf8(*line));
}

}  // namespace

auto pull(const PullJob& job, const std::stop_token& give_up) -> Result<void> {
  return run(job, give_up).transform_error([&](const Error& error) {
    return error.within("cannot pull " + quote(job.address));
  });
}

}  // namespace portico
