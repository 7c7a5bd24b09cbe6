#include "backend/mapped_file.h"

#include <memory>

#include <boost/interprocess/file_mapping.hpp>
#include <boost/interprocess/mapped_region.hpp>

#include "base/text.h"

namespace portico {

auto map_file(const std::filesystem::path& path) -> Result<SharedBytes> try {
  namespace ipc = boost::interprocess;
  const auto region =
      std::make_shared<ipc::mapped_region>(ipc::file_mapping{path.c_str(), ipc::read_only}, ipc::read_only);
  return SharedBytes{{static_cast<const std::byte*>(region->get_address()), region->get_size()}, region};
} catch (const boost::interprocess::interprocess_exception& error) {
  return invalid("cannot read {}: {}", quote(path.native()), error.what());
}

}  // namespace portico
