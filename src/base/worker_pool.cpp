#include "base/worker_pool.h"

#include <utility>

#include <pthread.h>

namespace portico {

WorkerPool::WorkerPool(unsigned threads) {
  try {
    while (threads_.size() < threads) threads_.emplace_back([this] { work(); });
  } catch (...) {
    finish();  // No destructor will, and destroying a running thread ends the process.
    throw;
  }
}

void WorkerPool::post(Task task) {
  {
    const std::scoped_lock lock{mutex_};
    tasks_.push_back(std::move(task));
  }
  wake_.notify_one();
}

void WorkerPool::finish() {
  {
    const std::scoped_lock lock{mutex_};
    finishing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) {
    if (thread.joinable()) thread.join();
  }
}

void WorkerPool::work() {
  pthread_setname_np(pthread_self(), "portico-worker");
  while (true) {
    std::unique_lock lock{mutex_};
    wake_.wait(lock, [this] { return !tasks_.empty() || finishing_; });
    if (tasks_.empty()) return;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace portico
