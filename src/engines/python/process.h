#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sys/types.h>

#include "base/descriptor.h"

namespace portico::python {

/// A Python process, in a session of its own, so that a terminal's Ctrl-C reaches only the server. It ends, with
/// whatever it has started, when this object or the server does, however that comes about.
class Process {
 public:
  /// The server's ends.
  struct Links {
    Descriptor main_channel;
    Descriptor side_channel;
    Descriptor output;  ///< Both standard streams. Reading it never blocks.
  };

  struct Ending {
    std::string how;            ///< Such as "was ended by SIGSEGV".
    bool is_unfit = false;      ///< The interpreter lacks something, which its last line of output names.
    std::optional<int> status;  ///< If it exited by itself.
  };

  Process() = default;
  Process(Process&&) = delete;
  ~Process() { end(); }  // NOLINT(bugprone-exception-escape): its format strings are checked as it compiles.

  /// Starts a worker. `interpreter` is a program or an environment's folder. Empty means the python3 on the PATH.
  auto start(const std::string& interpreter, unsigned threads) -> Result<Links>;

  /// Runs `script`, which has `sys` and `unfit(problem)`, and can import from `_portico`. Returns both its standard
  /// streams, where its descriptor 3 goes too unless it is given. `Errc::not_found` if the interpreter cannot be run.
  auto start_script(const std::string& interpreter, std::string_view script, const std::vector<std::string>& arguments,
                    std::optional<int> third) -> Result<Descriptor>;

  /// Readable once it has ended. -1 if the kernel offers no such thing.
  auto end_descriptor() const -> int { return end_watch_.get(); }

  /// Kills what is left of it, and reaps it.
  auto end() -> Ending;

 private:
  /// `files` are its descriptors from 1 to 4. Gives the error number of running the program, or 0.
  auto launch(std::vector<std::string> command, unsigned threads, std::vector<int> files) -> Result<int>;

  pid_t id_ = 0;
  Descriptor lifeline_;
  Descriptor end_watch_;
};

}  // namespace portico::python
