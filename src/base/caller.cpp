#include "base/caller.h"

namespace portico {

void Trail::note(std::string Notes::* field, std::string_view text) {
  constexpr std::size_t longest = 256;
  const std::scoped_lock lock{mutex_};
  notes_.*field = text.substr(0, longest);
}

auto Trail::notes() const -> Notes {
  const std::scoped_lock lock{mutex_};
  return notes_;
}

}  // namespace portico
