#include "http/connections.h"

#include <sys/socket.h>

#include "host/descriptor.h"
#include "support/rig.h"

namespace pciemon::test {
namespace {

struct Client {
  Client() {
    std::array<int, 2> ends{};
    EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    ours = Descriptor(ends[0]);
    theirs = Descriptor(ends[1]);
  }
  [[nodiscard]] bool was_closed() const {
    char byte = 0;
    return ::recv(theirs.get(), &byte, 1, MSG_DONTWAIT) == 0;
  }

  Descriptor ours;
  Descriptor theirs;
};

TEST(Connections, ANewcomerDisplacesWhoHasWaitedLongest) {
  const std::array<Client, 3> clients;
  http::Connections connections(2);
  connections.opened(clients[0].ours.get(), TimePoint(1s));
  connections.opened(clients[1].ours.get(), TimePoint(2s));
  connections.answered(clients[0].ours.get(), TimePoint(3s));
  connections.opened(clients[2].ours.get(), TimePoint(4s));
  EXPECT_FALSE(clients[0].was_closed());
  EXPECT_TRUE(clients[1].was_closed());
  EXPECT_FALSE(clients[2].was_closed());
}

TEST(Connections, OverdueOnesAreClosedButNotANumberThatWasGivenUp) {
  const std::array<Client, 3> clients;
  http::Connections connections(9);
  connections.opened(clients[0].ours.get(), TimePoint(1s));
  connections.opened(clients[1].ours.get(), TimePoint(1s));
  connections.opened(clients[2].ours.get(), TimePoint(70s));
  connections.closed(clients[1].ours.get());
  connections.close_waiting_since(TimePoint(10s));
  EXPECT_TRUE(clients[0].was_closed());
  EXPECT_FALSE(clients[1].was_closed());
  EXPECT_FALSE(clients[2].was_closed());
}

}  // namespace
}  // namespace pciemon::test
