#include "backend/replica.h"

namespace portico {

auto OutputAllocator::allocate(std::size_t /*output*/, std::size_t size) -> Result<Buffer> {
  return Buffer::allocate(size);
}

}  // namespace portico
