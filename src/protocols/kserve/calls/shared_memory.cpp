#include <utility>
#include <vector>

#include "base/text.h"
#include "protocols/kserve/calls/calls.h"

namespace portico::kserve {

auto region_status(Services& services, const wire::SystemSharedMemoryStatusRequest& request)
    -> Result<wire::SystemSharedMemoryStatusResponse> {
  std::vector<RegionHandle> regions;
  if (request.name().empty()) {
    regions = services.regions.all();
  } else {
    PORTICO_ASSIGN(regions.emplace_back(), services.regions.find(request.name()));
  }
  wire::SystemSharedMemoryStatusResponse reply;
  for (const RegionHandle& region : regions) {
    const RegionSpec& spec = region->spec();
    auto& status = (*reply.mutable_regions())[spec.name];
    status.set_name(spec.name);
    status.set_key(spec.key);
    status.set_offset(spec.offset);
    status.set_byte_size(spec.size);
  }
  return reply;
}

auto register_region(Services& services, const wire::SystemSharedMemoryRegisterRequest& request)
    -> Result<wire::SystemSharedMemoryRegisterResponse> {
  PORTICO_TRY(services.regions.add({request.name(), request.key(), request.offset(), request.byte_size()}));
  return {};
}

auto unregister_region(Services& services, const wire::SystemSharedMemoryUnregisterRequest& request)
    -> Result<wire::SystemSharedMemoryUnregisterResponse> {
  PORTICO_ASSIGN(auto removed, services.regions.remove(request.name()));
  // Whoever closes an object last waits while its pages are freed.
  if (!removed.empty()) services.workers.post([removed = std::move(removed)] mutable { removed.clear(); });
  return {};
}

auto cuda_region_status(Services&, const wire::CudaSharedMemoryStatusRequest& request)
    -> Result<wire::CudaSharedMemoryStatusResponse> {
  if (request.name().empty()) return {};
  return fail(Errc::not_found, "there is no CUDA shared memory region {}", quote(request.name()));
}

auto register_cuda_region(Services&, const wire::CudaSharedMemoryRegisterRequest& request)
    -> Result<wire::CudaSharedMemoryRegisterResponse> {
  return fail(Errc::unsupported, "region {}: CUDA shared memory is not supported; use system shared memory",
              quote(request.name()));
}

/// Clients clear both kinds of region before they start, and give up if either call fails.
auto unregister_cuda_region(Services&, const wire::CudaSharedMemoryUnregisterRequest&)
    -> Result<wire::CudaSharedMemoryUnregisterResponse> {
  return {};
}

}  // namespace portico::kserve
