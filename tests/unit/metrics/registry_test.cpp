#include "metrics/registry.h"

#include <array>
#include <chrono>
#include <thread>

#include <gmock/gmock.h>

#include "serving/meter.h"

namespace portico::metrics {
namespace {

using namespace std::chrono_literals;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr Endpoint endpoint{"Toy", "REST", "Run"};

auto begin_request(Meter& meter) -> Meter::Reply {
  meter.count_admission();
  const Job job{.request = {.arrival = {&endpoint, Clock::now()}}};
  return meter.count_end(job, std::nullopt, {job.arrived, job.arrived});
}

void count_request(const ModelHandle& model) { std::ignore = begin_request(*model->meter); }

class Registering : public ::testing::Test {
 protected:
  auto load(std::int64_t version) -> ModelHandle {
    const auto model = std::make_shared<const ModelVersion>(
        ModelVersion{.spec = {.name = "m", .version = version}, .meter = std::make_shared<Meter>(false)});
    registry.track({model, std::make_shared<QueueDepth>()}, now);
    return model;
  }

  auto read() -> std::vector<Series> {
    return registry.read([](std::string_view) { return true; }, now);
  }

  auto counted() -> Measurements { return read().at(0).counted; }

  Registry registry{{1ms}};
  TimePoint now{24h};
};

TEST_F(Registering, CountsGoOnAcrossAReloadAndIncludeTheOldLoadsLastRequests) {
  ModelHandle old = load(1);
  count_request(old);
  const ModelHandle fresh = load(1);
  count_request(old);
  count_request(fresh);
  EXPECT_EQ(counted().statistics.succeeded.count, 3);

  old.reset();
  now += 1h;
  ASSERT_THAT(read(), SizeIs(1));
  EXPECT_EQ(counted().statistics.succeeded.count, 3);
  EXPECT_EQ(counted().encoding.count(), 3);
  EXPECT_EQ(fresh->statistics().succeeded.count, 1);
}

TEST_F(Registering, AnUnloadedVersionStaysForAWhileFromWhenThatIsNoticed) {
  count_request(load(1));
  now += 1h;
  EXPECT_EQ(counted().statistics.succeeded.count, 1);
  now += Registry::afterlife;
  EXPECT_THAT(read(), SizeIs(1));
  now += 1s;
  EXPECT_THAT(read(), IsEmpty());
}

TEST_F(Registering, OldVersionsGoEvenIfNobodyScrapes) {
  const std::weak_ptr meter = load(1)->meter;
  const ModelHandle next = load(2);
  EXPECT_TRUE(meter.expired());
  now += 1h;
  EXPECT_THAT(read(), SizeIs(1));
}

TEST_F(Registering, AReplyMayOutlastItsVersion) {
  ModelHandle model = load(1);
  const std::weak_ptr meter = model->meter;
  {
    const Meter::Reply reply = begin_request(*model->meter);
    model.reset();
    EXPECT_EQ(counted().in_flight(), 1);
    ASSERT_FALSE(meter.expired());
  }
  EXPECT_EQ(counted().in_flight(), 0);
  EXPECT_EQ(counted().all_traffic().success_times.count(), 1);
  EXPECT_TRUE(meter.expired());
}

TEST_F(Registering, ReadingsNeverFallWhileThreadsCount) {
  constexpr std::uint64_t threads = 4;
  constexpr std::uint64_t requests = 500;
  const ModelHandle model = load(1);
  std::array<std::jthread, threads> counters;
  for (std::jthread& counter : counters) {
    counter = std::jthread{[&] {
      for (std::uint64_t made = 0; made < requests; ++made) count_request(model);
    }};
  }
  for (std::uint64_t seen = 0; seen < threads * requests;) {
    const Measurements reading = counted();
    ASSERT_LE(reading.in_flight(), threads * requests);
    ASSERT_LE(std::exchange(seen, reading.encoding.count()), reading.encoding.count());
  }
}

}  // namespace
}  // namespace portico::metrics
