#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "backend/hosted.h"
#include "serving/stage.h"
#include "serving/wait_graph.h"
#include "serving/work_queue.h"

namespace portico {

/// Where the jobs of a model that runs elsewhere wait for its instances. It counts them as they end.
class HostedQueue final : public WorkSource, public std::enable_shared_from_this<HostedQueue> {
 public:
  struct Setup {
    std::string model;
    std::map<std::string, Signature> signatures;
    unsigned instances = 1;
    QueuePolicy policy;
    bool is_warm_up = false;
  };

  HostedQueue(Setup setup, const QueueResources& resources, std::shared_ptr<WaitGraph> waits);

  /// The last stage for one of the signatures.
  auto entrance(const std::string& signature) -> std::shared_ptr<Stage>;

  /// Fails while no instance can serve.
  auto check_open() const -> Result<void> { return queue_->check_open(); }

  auto take(Executor& instance) -> std::vector<Call> override;
  void withdraw(Executor& instance) override { queue_->withdraw(instance); }
  void set_fault(Executor& instance, std::optional<Error> fault) override;
  auto occupy(std::span<const std::shared_ptr<const CallChain>> callers) -> Occupation override;
  auto is_warm_up() const -> bool override { return setup_.is_warm_up; }

 private:
  class Entrance;

  void push(Job&& job);

  const Setup setup_;
  const std::shared_ptr<WaitGraph> waits_;
  const WaitGraph::Model node_{setup_.instances};
  const std::shared_ptr<WorkQueue> queue_;

  std::mutex mutex_;
  std::vector<const Executor*> faulty_;
};

}  // namespace portico
