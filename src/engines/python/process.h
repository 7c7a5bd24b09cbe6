#pragma once

#include <string>
#include <utility>

#include <sys/types.h>

#include "engines/python/descriptor.h"

namespace portico::python {

/// A worker's process, in a session of its own, so that a terminal's Ctrl-C reaches only the server. It ends, with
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
    std::string how;        ///< Such as "was ended by SIGSEGV".
    bool is_unfit = false;  ///< The interpreter lacks something, which its last line of output names.
  };

  Process() = default;
  Process(Process&&) = delete;
  ~Process() { end(); }  // NOLINT(bugprone-exception-escape): its format strings are checked as it compiles.

  /// `interpreter` is a program or an environment's folder. Empty means the python3 on the PATH.
  auto start(const std::string& interpreter, unsigned threads) -> Result<Links>;

  /// Readable once it has ended. -1 if the kernel offers no such thing.
  auto end_descriptor() const -> int { return end_watch_.get(); }

  /// Kills what is left of it, and reaps it.
  auto end() -> Ending;

 private:
  pid_t id_ = 0;
  Descriptor lifeline_;
  Descriptor end_watch_;
};

}  // namespace portico::python
