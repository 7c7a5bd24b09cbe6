#include "serving/queue_depth.h"

namespace portico {

auto QueueDepths::for_new_version(const std::string& model) -> std::shared_ptr<QueueDepth> {
  const std::scoped_lock lock{mutex_};
  std::erase_if(by_model_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<QueueDepth::Count>& known = by_model_[model];
  std::shared_ptr<QueueDepth::Count> count = known.lock();
  if (!count) known = count = std::make_shared<QueueDepth::Count>();
  return std::make_shared<QueueDepth>(std::move(count));
}

}  // namespace portico
