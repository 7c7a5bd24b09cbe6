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

auto WorkerPool::try_borrow(unsigned count) -> bool {
  const std::scoped_lock lock{mutex_};
  if (working_ + tasks_.size() + lent_ + count > threads_.size()) return false;
  lent_ += count;
  return true;
}

void WorkerPool::give_back(unsigned count) {
  const std::scoped_lock lock{mutex_};
  lent_ -= count;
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
  std::unique_lock lock{mutex_};
  while (true) {
    wake_.wait(lock, [this] { return !tasks_.empty() || finishing_; });
    if (tasks_.empty()) return;
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    ++working_;
    lock.unlock();
    task();
    task = nullptr;  // What it holds may post as it goes.
    lock.lock();
    --working_;
  }
}

}  // namespace portico
