#include "transport/event_loop.h"

#include <cstddef>
#include <numeric>
#include <vector>

#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <gtest/gtest.h>

namespace portico::transport {
namespace {

TEST(EventLoop, ASocketIsHeardBetweenLongTasksWhichKeepTheirOrder) {
  using Socket = boost::asio::local::stream_protocol::socket;
  std::vector<int> all(100);
  std::ranges::iota(all, 0);
  std::vector<int> done;
  std::size_t done_when_heard = all.size();

  EventLoop loop;
  Socket sender{loop.executor()};
  Socket receiver{loop.executor()};
  boost::asio::local::connect_pair(sender, receiver);
  loop.post([&] {
    receiver.async_wait(Socket::wait_read, [&](boost::system::error_code) { done_when_heard = done.size(); });
    loop.post_long([&] { sender.send(boost::asio::buffer("x")); });
    for (const int number : all) loop.post_long([&, number] { done.push_back(number); });
  });
  loop.finish();

  EXPECT_EQ(done, all);
  EXPECT_LE(done_when_heard, 2);
}

}  // namespace
}  // namespace portico::transport
