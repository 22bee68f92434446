// Tokens, as the library sends them and as it takes a refusal.

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include "client/cpp/src/connection/loopback.h"
#include "nearfield/client.h"
#include "tests/client/cpp/expectations.h"
#include "tests/support/server_process.h"

namespace nearfield::test {
namespace {

constexpr char kToken[] = "0123456789abcdef";

class Access : public testing::Test {
 protected:
  ~Access() override { std::remove(file_.c_str()); }

  // A second server takes the address of the first.
  void Serve(const std::string& tokens) {
    std::vector<std::string> flags = {"--tokens", file_};
    if (server_) flags.insert(flags.end(), {"--listen", server_->address()});
    // First, or it might read the file while that is half written.
    server_.reset();
    std::ofstream(file_) << tokens;
    server_.emplace(flags);
  }

  Client Connect(const std::string& token) { return Client(server_->address(), {.token = token}); }

  // Streams that would reconnect for ever end with `code` once the server has `tokens`.
  void ExpectStreamsEnd(const std::string& tokens, Code code) {
    const absl::StatusOr<World> world = Connect(kToken).CreateWorld("arena");
    ASSERT_OK(world.status());
    Writer writer = world->OpenWriter();
    ASSERT_OK(writer.Flush());
    ViewStream views = world->OpenViews();
    views.RequestRound();
    ASSERT_NE(views.Wait(absl::Minutes(1)), nullptr);

    Serve(tokens);
    while (views.Wait(absl::Minutes(1)) != nullptr) continue;
    EXPECT_THAT(views.status(), Fails(code));
    EXPECT_TRUE(Eventually([&] { return !writer.status().ok(); }));
    EXPECT_THAT(writer.status(), Fails(code));
  }

  void SetUp() override { Serve(std::string(kToken) + " admin arena\n"); }

  const std::string file_ = testing::TempDir() + "nearfield-tokens-" + std::to_string(getpid());
  std::optional<ServerProcess> server_;
};

TEST_F(Access, ClientsThatShareAConnectionKeepTheirOwnTokens) {
  const Client known = Connect(kToken);
  ASSERT_OK(known.CreateWorld("arena").status());
  EXPECT_THAT(known.CreateWorld("other"), Fails(Code::kPermissionDenied, "admin scope"));
  EXPECT_THAT(Connect("").OpenWorld("arena"), Fails(Code::kUnauthenticated, "needs a token"));
  EXPECT_THAT(Connect("guess").OpenWorld("arena"), Fails(Code::kUnauthenticated, "not one of"));
  ASSERT_OK(Connect("").Health());
}

TEST_F(Access, ATokenThatCannotBeSentFailsEveryKindOfCall) {
  const World world = Connect(std::string(kToken) + "\n").world("arena");
  const auto refused = Fails(Code::kInvalidArgument, "a line break");
  EXPECT_THAT(world.Drop(), refused);
  EXPECT_THAT(world.OpenWriter().Flush(), refused);
  ViewStream views = world.OpenViews();
  EXPECT_EQ(views.Wait(absl::Minutes(1)), nullptr);
  EXPECT_THAT(views.status(), refused);
}

TEST_F(Access, StreamsDoNotRetryARevokedToken) {
  ExpectStreamsEnd("fedcba9876543210 admin *\n", Code::kUnauthenticated);
}

TEST_F(Access, StreamsDoNotRetryAScopeThatWasTakenAway) {
  ExpectStreamsEnd(std::string(kToken) + " admin other\n", Code::kPermissionDenied);
}

TEST(Loopback, IsKnownInEverySpellingOfAnAddress) {
  for (const char* own : {"127.8.0.1:1", "[::1]:1", "[0:0::1]:1", "0.0.0.0:1", "[::]:1",
                          "a.localhost.:1", "dns:localhost:1", "dns:///127.0.0.1:1",
                          "ipv4:127.0.0.1:1,127.0.0.2:1", "ipv6:[::1]:1", "unix:/run/a"}) {
    EXPECT_TRUE(internal::IsLoopback(own)) << own;
  }
  for (const char* other : {"128.0.0.1:1", "[::2]:1", "notlocalhost:1", "127.example:1",
                            "dns://127.0.0.1/worlds.example:1", ""}) {
    EXPECT_FALSE(internal::IsLoopback(other)) << other;
  }
}

}  // namespace
}  // namespace nearfield::test
