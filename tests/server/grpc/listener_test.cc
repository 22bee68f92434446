#include "server/grpc/listener.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <vector>

#include "gtest/gtest.h"

namespace nearfield::server {
namespace {

int ConnectTo(int port) {
  const int connected = socket(AF_INET, SOCK_STREAM, 0);
  const sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  EXPECT_EQ(connect(connected, reinterpret_cast<const sockaddr*>(&address), sizeof(address)), 0);
  return connected;
}

bool CanWriteWithin(int milliseconds, int socket) {
  pollfd wait = {socket, POLLOUT};
  return poll(&wait, 1, milliseconds) == 1;
}

TEST(Listener, ASenderThatIsCutWithItsWindowFullLearnsOfIt) {
  std::promise<int> accepted;
  OpenSockets sockets(1);
  const auto listener = Listener::Bind("127.0.0.1:0").value();
  listener->Start(sockets, [&](int socket) { accepted.set_value(socket); });
  const int sender = ConnectTo(listener->port());
  const int receiver = accepted.get_future().get();

  std::vector<char> bytes(size_t{1} << 20);
  const auto receive = [&] { return recv(receiver, bytes.data(), bytes.size(), 0); };
  // The first megabyte is read, which makes it a fast sender whatever the size of the buffers.
  for (size_t received = 0; received < bytes.size() || CanWriteWithin(100, sender);) {
    send(sender, bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (received < bytes.size()) received += std::max<ssize_t>(receive(), 0);
  }
  ASSERT_EQ(sockets.ReviewSenders(/*cut=*/true), 1);

  // As gRPC does.
  while (receive() > 0) continue;
  close(receiver);
  EXPECT_TRUE(CanWriteWithin(20'000, sender));
  close(sender);
}

}  // namespace
}  // namespace nearfield::server
