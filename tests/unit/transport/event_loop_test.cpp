#include "transport/event_loop.h"

#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include <gmock/gmock.h>
#include <sys/socket.h>

namespace portico::transport {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

struct SocketPair {
  SocketPair() {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
    near = Descriptor{ends[0]};
    far = Descriptor{ends[1]};
  }

  void send_from_far() const { EXPECT_EQ(send(far.get(), "x", 1, 0), 1); }

  Descriptor near;
  Descriptor far;
};

TEST(EventLoop, ASocketIsHeardBetweenLongTasksWhichKeepTheirOrder) {
  std::vector<int> all(100);
  std::ranges::iota(all, 0);
  std::vector<int> done;
  std::size_t done_when_heard = all.size();

  const SocketPair sockets;
  EventLoop loop;
  EventLoop::Watch watch{loop, sockets.near.get()};
  loop.post([&] {
    watch.when_readable([&] { done_when_heard = done.size(); });
    loop.post_long([&] { sockets.send_from_far(); });
    for (const int number : all) loop.post_long([&, number] { done.push_back(number); });
  });
  loop.finish();

  EXPECT_EQ(done, all);
  EXPECT_LE(done_when_heard, 2);
}

TEST(EventLoop, EachThreadsTasksRunOnceAndInOrder) {
  std::vector<int> all(5000);
  std::ranges::iota(all, 0);
  std::array<std::vector<int>, 3> done;
  EventLoop loop;
  {
    std::vector<std::jthread> posters;
    posters.reserve(done.size());
    for (std::vector<int>& own : done) {
      posters.emplace_back([&] {
        for (const int number : all) loop.post([&, number] { own.push_back(loop.is_current() ? number : -1); });
      });
    }
  }
  loop.finish();
  EXPECT_THAT(done, ::testing::Each(all));
}

TEST(EventLoop, TimersRingInOrderUnlessMovedOrCancelled) {
  std::vector<int> rung;
  EventLoop loop;
  EventLoop::Timer first{loop};
  EventLoop::Timer moved{loop};
  EventLoop::Timer cancelled{loop};
  EventLoop::Timer overdue{loop};
  loop.post([&] {
    const TimePoint start = Clock::now();
    moved.set(start + 1ms, [&] { rung.push_back(-1); });
    moved.set(start + 20ms, [&, start] { rung.push_back(Clock::now() >= start + 20ms ? 2 : -2); });
    cancelled.set(start + 1h, [&] { rung.push_back(-3); });
    first.set(start + 10ms, [&] {
      rung.push_back(1);
      cancelled.cancel();
    });
    overdue.set(TimePoint{}, [&] { rung.push_back(0); });
  });
  loop.finish();
  EXPECT_THAT(rung, ElementsAre(0, 1, 2));
}

TEST(EventLoop, ASocketThatIsReadyGoesBeforeATimerThatRangEarlier) {
  const SocketPair sockets;
  std::vector<char> order;
  EventLoop loop;
  EventLoop::Watch watch{loop, sockets.near.get()};
  EventLoop::Timer timer{loop};
  loop.post([&] {
    watch.when_readable([&] { order.push_back('s'); });
    timer.set(TimePoint{}, [&] { order.push_back('t'); });
    std::this_thread::sleep_for(5ms);
    sockets.send_from_far();
  });
  loop.finish();
  EXPECT_THAT(order, ElementsAre('s', 't'));
}

TEST(EventLoop, AWatchThatEndsInATurnIsNotCalledLaterInIt) {
  const std::array<SocketPair, 2> sockets;
  std::array<std::unique_ptr<EventLoop::Watch>, 2> watches;
  int calls = 0;
  EventLoop loop;
  loop.post([&] {
    for (std::size_t index = 0; index < 2; ++index) {
      sockets.at(index).send_from_far();
      watches.at(index) = std::make_unique<EventLoop::Watch>(loop, sockets.at(index).near.get());
      watches.at(index)->when_readable([&] {
        ++calls;
        watches = {};
      });
    }
  });
  loop.finish();
  EXPECT_EQ(calls, 1);
}

TEST(EventLoop, AHangUpEndsBothWaitsAndIsThenLeftAlone) {
  SocketPair sockets;
  const std::array<char, 4096> filler{};
  while (send(sockets.near.get(), filler.data(), filler.size(), 0) > 0) {
  }
  int calls = 0;
  EventLoop loop;
  EventLoop::Watch watch{loop, sockets.near.get()};
  loop.post([&] {
    watch.when_readable([&] { ++calls; });
    watch.when_writable([&] { ++calls; });
    sockets.far = {};
  });
  loop.finish();  // Which would never return if the socket were still watched.
  EXPECT_EQ(calls, 2);
}

}  // namespace
}  // namespace portico::transport
