#include "serving/queue_depth.h"

#include <algorithm>

namespace portico {

auto QueueDepth::check_room(std::size_t waiting, std::size_t capacity) const -> Result<void> {
  constexpr std::size_t guaranteed_fraction = 32;  // So that a busy version shuts no other out.
  if (waiting * guaranteed_fraction < capacity) return {};
  // Other threads may have changed one count and not yet the other.
  const auto in_other_versions = static_cast<std::size_t>(std::max<std::int64_t>(*in_all_versions_ - own_, 0));
  if (waiting + in_other_versions < capacity) return {};
  return fail(Errc::unavailable, "{} requests are waiting already; try again or raise --max-queue", capacity);
}

auto QueueDepths::for_new_version(const std::string& model) -> std::shared_ptr<QueueDepth> {
  const std::scoped_lock lock{mutex_};
  std::erase_if(by_model_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<QueueDepth::Count>& known = by_model_[model];
  std::shared_ptr<QueueDepth::Count> count = known.lock();
  if (!count) known = count = std::make_shared<QueueDepth::Count>();
  return std::make_shared<QueueDepth>(std::move(count));
}

}  // namespace portico
