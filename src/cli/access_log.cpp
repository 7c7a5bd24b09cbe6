#include "cli/access_log.h"

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <utility>

#include "base/log.h"
#include "base/worker_pool.h"
#include "cli/logger.h"

namespace portico::cli {
namespace {

using transport::AccessRecord;
using transport::Carrier;

void write_line(std::chrono::system_clock::time_point time, const AccessRecord& record) {
  constexpr std::array<std::string_view, 3> carriers{"http1", "http2", "grpc"};
  const transport::Outcome& outcome = record.outcome;
  const auto fields = std::to_array<LogField>({
      {"peer", record.peer},
      {"protocol", carriers.at(std::to_underlying(outcome.carrier))},
      {"method", record.method},
      {"path", record.path},
      {outcome.carrier == Carrier::grpc ? "grpc_status" : "status", static_cast<std::size_t>(outcome.status)},
      {"duration_ms", std::chrono::duration<double, std::milli>{record.duration}.count()},
      {"bytes_sent", record.bytes_sent},
      {"model", record.model},
      {"key_name", record.key_name},
      {"request_id", record.request_id},
      {"inference_id", record.inference_id},
      {"trace_id", record.trace_id},
      {"parent_span_id", record.parent_span_id},
  });
  log_event(time, "request", fields);
}

class Backlog {
 public:
  void add(const AccessRecord& record) {
    if (waiting_ >= most_waiting) {
      ++dropped_;
      return;
    }
    ++waiting_;
    writer_.post([this, record, time = std::chrono::system_clock::now()] {
      write_line(time, record);
      if (--waiting_ == 0 || ++written_ % most_waiting == 0) report_drops();
    });
  }

 private:
  static constexpr std::size_t most_waiting = 8192;

  void report_drops() {
    if (const std::size_t count = dropped_.exchange(0)) {
      log::warning("the access log fell behind, and left out {} requests", count);
    }
  }

  std::atomic<std::size_t> waiting_ = 0;
  std::atomic<std::size_t> dropped_ = 0;
  std::size_t written_ = 0;
  WorkerPool writer_{1};
};

}  // namespace

auto start_access_log() -> transport::AccessLog {
  return [backlog = std::make_shared<Backlog>()](const AccessRecord& record) { backlog->add(record); };
}

}  // namespace portico::cli
