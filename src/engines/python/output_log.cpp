#include "engines/python/output_log.h"

#include <array>
#include <format>

#include "base/log.h"
#include "base/text.h"

namespace portico::python {
namespace {

constexpr std::size_t longest_line = 8UZ << 10;

constexpr std::array<std::pair<std::string_view, log::Level>, 3> levels{
    {{"<3>", log::Level::error}, {"<4>", log::Level::warning}, {"<6>", log::Level::info}}};

/// Quotes and backslashes stay as they are, or no traceback would be readable.
auto without_control_characters(std::string_view utf8) -> std::string {
  std::string text;
  for (const char character : utf8) {
    const auto code = static_cast<unsigned char>(character);
    const bool is_latin_control = code < 0xa0 && text.ends_with('\xc2');
    if (is_latin_control) text.pop_back();
    if (is_latin_control || (code < ' ' && code != '\t') || code == 0x7f) {
      text += std::format("\\x{:02x}", code);
    } else {
      text += character;
    }
  }
  return text;
}

}  // namespace

auto OutputLog::read() -> bool {
  std::array<char, 16UZ << 10> chunk;
  const ssize_t size = ::read(output_.get(), chunk.data(), chunk.size());
  if (size == 0) output_ = {};
  if (size <= 0) return false;
  for (const char character : std::string_view{chunk.data(), static_cast<std::size_t>(size)}) {
    const bool is_break = character == '\n' || character == '\r';
    const bool starts_character = (character & 0xc0) != 0x80;
    if (is_break || line_.size() >= longest_line + (starts_character ? 0 : 3)) end_line();
    if (!is_break) line_ += character;
  }
  return true;
}

void OutputLog::finish() {
  constexpr int most_reads = 64;  // A process that has left the worker's group may write on.
  for (int reads = 0; reads < most_reads && read();) ++reads;
  end_line();
}

void OutputLog::end_line() {
  std::string_view text = line_;
  log::Level level = log::Level::info;
  for (const auto& [prefix, its_level] : levels) {
    if (!line_.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    level = its_level;
  }
  if (!text.empty()) {
    last_line_ = without_control_characters(as_utf8(text));
    log::write(level, std::format("{}: {}", label_, last_line_));
  }
  line_.clear();
}

}  // namespace portico::python
