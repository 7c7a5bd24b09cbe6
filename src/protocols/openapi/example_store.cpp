#include "protocols/openapi/example_store.h"

#include <utility>

namespace portico::openapi {

void ExampleStore::get(const ModelHandle& model, std::move_only_function<void(std::optional<Example>)> done) {
  std::unique_lock lock{mutex_};
  if (const auto known = known_.find(model); known != known_.end()) {
    std::optional<Example> example = known->second;
    lock.unlock();
    done(std::move(example));
    return;
  }
  lock.unlock();
  find_example(model, [this, version = Version{model}, done = std::move(done)](const Result<Example>& found) mutable {
    std::optional<Example> example = found ? std::optional{*found} : std::nullopt;
    if (found || found.error().code != Errc::unavailable) remember(std::move(version), example);
    done(std::move(example));
  });
}

void ExampleStore::remember(Version version, std::optional<Example> example) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(known_, [](const auto& entry) { return entry.first.expired(); });
  known_.insert_or_assign(std::move(version), std::move(example));
}

}  // namespace portico::openapi
