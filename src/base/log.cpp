#include "base/log.h"

#include <atomic>

namespace portico::log {
namespace {

std::atomic<Writer> current_writer;

}  // namespace

void set_writer(Writer writer) { current_writer = writer; }

void write(Level level, std::string_view line) {
  if (const Writer writer = current_writer) writer(level, line);
}

}  // namespace portico::log
