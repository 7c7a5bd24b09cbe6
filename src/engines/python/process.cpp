#include "engines/python/process.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <format>
#include <span>
#include <string_view>
#include <vector>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/resources.h"
#include "base/text.h"
#include "engines/python/worker_source.h"

namespace portico::python {
namespace {

constexpr int unfit_status = 78;
constexpr std::string_view choose_another = "choose one with --python, or with python: in portico.yaml";

// Any Python 3 can parse these. A process's descriptors are 5 for its source and 6 for its lifeline.
constexpr std::string_view preamble = R"(import sys
if sys.path[0] == "": del sys.path[0]
def unfit(problem):
    print(sys.executable, problem)
    sys.exit(78)
sys.modules["_portico"] = type(sys)("_portico")
sys.modules["_portico"].__path__ = ["/proc/self/fd/5"])";

// A worker's channels are 3 and 4.
constexpr std::string_view worker_script = R"(
if sys.version_info < (3, 9): unfit("is Python %d.%d, but 3.9 or later is needed" % sys.version_info[:2])
try: import numpy
except ImportError as error: unfit("has no usable NumPy (%s); run %s -m pip install numpy" % (
    str(error).strip().split("\n")[-1], sys.executable))
from _portico.worker.main import main
main())";

struct Pair {
  Descriptor ours;
  Descriptor theirs;
};

auto make_sockets() -> Result<Pair> {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return system_failure("make a socket");
  return Pair{Descriptor{ends[0]}, Descriptor{ends[1]}};
}

auto make_pipe(bool we_read) -> Result<Pair> {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("make a pipe");
  return Pair{Descriptor{ends[we_read ? 0 : 1]}, Descriptor{ends[we_read ? 1 : 0]}};
}

auto make_source_file() -> Result<Descriptor> {
  constexpr std::string_view what = "hand a worker its source";
  PORTICO_ASSIGN(Descriptor file, Descriptor::checked(memfd_create("portico-worker", MFD_CLOEXEC), what));
  const std::string_view source = worker_source();
  if (write(file.get(), source.data(), source.size()) != std::ssize(source)) return system_failure(what);
  return file;
}

auto program_of(const std::string& interpreter) -> std::string {
  if (interpreter.empty()) return "python3";
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(interpreter, ignored);
  return is_folder ? interpreter + "/bin/python" : interpreter;
}

/// The server's own, and some more unless it has them.
auto make_environment(unsigned threads) -> std::vector<std::string> {
  std::vector<std::string> variables;
  for (char** variable = environ; variable && *variable; ++variable) variables.emplace_back(*variable);
  for (const std::string& added : {std::string{"ORT_DISABLE_TELEMETRY=1"}, std::string{"HF_HUB_DISABLE_TELEMETRY=1"},
                                   std::format("OMP_NUM_THREADS={}", threads)}) {
    const std::string name = added.substr(0, added.find('=') + 1);
    const auto has_name = [&](const std::string& variable) { return variable.starts_with(name); };
    if (std::ranges::none_of(variables, has_name)) variables.push_back(added);
  }
  return variables;
}

auto pointers_to(std::vector<std::string>& strings) -> std::vector<char*> {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& each) { return each.data(); });
  return pointers;
}

/// The process has `files` as its descriptors from 1 on, and no others. Returns an error number.
auto spawn(pid_t& id, std::vector<std::string> arguments, std::vector<std::string> environment,
           std::span<const int> files) -> int {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // By way of numbers that are free, since some may now have the numbers that others are to get.
  const int count = static_cast<int>(files.size());
  int spare = count;
  std::vector<int> stops;
  for (const int file : files) {
    do ++spare;
    while (std::ranges::contains(files, spare));
    posix_spawn_file_actions_adddup2(&actions, file, stops.emplace_back(spare));
  }
  for (int number = 1; const int stop : stops) posix_spawn_file_actions_adddup2(&actions, stop, number++);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, count + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error = posix_spawnp(&id, arguments.front().c_str(), &actions, &attributes, pointers_to(arguments).data(),
                                 pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/// Has the kernel kill the group as the pipe's other end closes. Unlike PR_SET_PDEATHSIG, this follows no one thread,
/// and reaches the processes that a worker starts, or one that is started through a script.
void tie_to(const Descriptor& pipe, pid_t group) {
  fcntl(pipe.get(), F_SETOWN, -group);
  fcntl(pipe.get(), F_SETSIG, SIGKILL);
  fcntl(pipe.get(), F_SETFL, O_ASYNC);
}

auto cannot_run(const std::string& interpreter, int error) -> Failure {
  if (interpreter.empty() && error == ENOENT) {
    return fail(Errc::unsupported, "it needs Python 3.9 or later with NumPy, but the PATH has no python3; {}",
                choose_another);
  }
  if (interpreter.ends_with(".gz")) {
    return invalid("the Python environment {} is an archive; unpack it, and give its folder", quote(interpreter));
  }
  return invalid("cannot run the Python interpreter {}: {}; {}", quote(program_of(interpreter)),
                 std::generic_category().message(error), choose_another);
}

auto describe_status(int status) -> Process::Ending {
  if (WIFEXITED(status)) {
    return {std::format("exited with status {}", WEXITSTATUS(status)), WEXITSTATUS(status) == unfit_status,
            WEXITSTATUS(status)};
  }
  if (WTERMSIG(status) == SIGKILL) return {"was killed, perhaps for lack of memory"};
  const char* name = sigabbrev_np(WTERMSIG(status));
  return {name ? std::format("was ended by SIG{}", name) : std::format("was ended by signal {}", WTERMSIG(status))};
}

auto reap(pid_t which, int& status) -> bool {
  while (waitpid(which, &status, 0) < 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace

auto Process::start(const std::string& interpreter, unsigned threads) -> Result<Links> {
  PORTICO_ASSIGN(Pair main_channel, make_sockets());
  PORTICO_ASSIGN(Pair side_channel, make_sockets());
  PORTICO_ASSIGN(Pair output, make_pipe(true));
  fcntl(output.ours.get(), F_SETFL, O_NONBLOCK);

  const std::string code = std::format("# Portico's worker\n{}{}", preamble, worker_script);
  const std::vector files{output.theirs.get(), output.theirs.get(), main_channel.theirs.get(),
                          side_channel.theirs.get()};
  PORTICO_ASSIGN(const int error,
                 launch({program_of(interpreter), "-u", "-X", "faulthandler", "-c", code}, threads, files));
  if (error != 0) return cannot_run(interpreter, error);
  return Links{std::move(main_channel.ours), std::move(side_channel.ours), std::move(output.ours)};
}

auto Process::start_script(const std::string& interpreter, std::string_view script,
                           const std::vector<std::string>& arguments, std::optional<int> third) -> Result<Descriptor> {
  PORTICO_ASSIGN(Pair output, make_pipe(true));
  std::vector<std::string> command{program_of(interpreter), "-u", "-c", std::format("{}{}", preamble, script)};
  command.append_range(arguments);
  const int pipe = output.theirs.get();
  PORTICO_ASSIGN(const int error, launch(std::move(command), usable_cpus(), {pipe, pipe, third.value_or(pipe), pipe}));
  if (error == 0) return std::move(output.ours);
  return fail(Errc::not_found, "cannot run {}: {}", quote(program_of(interpreter)),
              std::generic_category().message(error));
}

auto Process::launch(std::vector<std::string> command, unsigned threads, std::vector<int> files) -> Result<int> {
  PORTICO_ASSIGN(Pair lifeline, make_pipe(false));
  PORTICO_ASSIGN(const Descriptor source, make_source_file());
  files.insert(files.end(), {source.get(), lifeline.theirs.get()});
  pid_t id = 0;
  if (const int error = spawn(id, std::move(command), make_environment(threads), files); error != 0) return error;

  // Should the server die before this, a worker finds its channel closed, and has run none of the model's code.
  tie_to(lifeline.theirs, id);
  id_ = id;
  lifeline_ = std::move(lifeline.ours);
  end_watch_ = Descriptor{static_cast<int>(syscall(SYS_pidfd_open, id, 0))};
  return 0;
}

auto Process::end() -> Ending {
  const pid_t id = std::exchange(id_, 0);
  if (id == 0) return {};
  kill(-id, SIGKILL);
  int status = 0;
  // A program that embeds the server may reap every child itself.
  Ending ending = reap(id, status) ? describe_status(status) : Ending{"ended"};
  while (reap(-id, status)) {  // A container's first process inherits the worker's children.
  }
  return ending;
}

}  // namespace portico::python
