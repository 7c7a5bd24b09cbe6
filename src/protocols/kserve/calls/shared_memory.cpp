#include <utility>
#include <vector>

#include "base/text.h"
#include "protocols/kserve/calls/calls.h"

namespace portico::kserve {

auto region_status(const Context& context, const wire::SystemSharedMemoryStatusRequest& request)
    -> Result<wire::SystemSharedMemoryStatusResponse> {
  std::vector<RegionHandle> regions;
  if (request.name().empty()) {
    regions = context.regions.all();
  } else {
    PORTICO_ASSIGN(regions.emplace_back(), context.regions.find(request.name()));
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

auto register_region(const Context& context, const wire::SystemSharedMemoryRegisterRequest& request)
    -> Result<wire::SystemSharedMemoryRegisterResponse> {
  PORTICO_TRY(context.regions.add({request.name(), request.key(), request.offset(), request.byte_size()}));
  return {};
}

auto unregister_region(const Context& context, const wire::SystemSharedMemoryUnregisterRequest& request)
    -> Result<wire::SystemSharedMemoryUnregisterResponse> {
  PORTICO_ASSIGN(auto removed, context.regions.remove(request.name()));
  // Whoever closes an object last waits while its pages are freed.
  if (!removed.empty()) context.workers.post([removed = std::move(removed)] mutable { removed.clear(); });
  return {};
}

auto cuda_region_status(const Context&, const wire::CudaSharedMemoryStatusRequest& request)
    -> Result<wire::CudaSharedMemoryStatusResponse> {
  if (request.name().empty()) return {};
  return fail(Errc::not_found, "there is no CUDA shared memory region {}", quote(request.name()));
}

auto register_cuda_region(const Context&, const wire::CudaSharedMemoryRegisterRequest& request)
    -> Result<wire::CudaSharedMemoryRegisterResponse> {
  return fail(Errc::unsupported, "region {}: CUDA shared memory is not supported; use system shared memory",
              quote(request.name()));
}

/// Clients clear both kinds of region before they start, and give up if either call fails.
auto unregister_cuda_region(const Context&, const wire::CudaSharedMemoryUnregisterRequest&)
    -> Result<wire::CudaSharedMemoryUnregisterResponse> {
  return {};
}

}  // namespace portico::kserve
