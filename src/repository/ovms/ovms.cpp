#include "repository/ovms/ovms.h"

namespace portico::ovms {

auto is_config(const std::filesystem::path& /*path*/) -> bool { return false; }

auto list_config(const std::filesystem::path& /*path*/) -> Result<std::vector<ModelEntry>> {
  return fail(Errc::unsupported, "config.json is not read yet");
}

}  // namespace portico::ovms
