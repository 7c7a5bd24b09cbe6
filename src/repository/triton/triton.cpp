#include "repository/triton/triton.h"

#include "repository/model_entry.h"

namespace portico::triton {

auto has_config(const Listing& /*folder*/) -> bool { return false; }

auto entry_of_folder(const std::filesystem::path& folder) -> ModelEntry {
  return broken_entry(folder, {Errc::unsupported, "config.pbtxt is not read yet"});
}

}  // namespace portico::triton
