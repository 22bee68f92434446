// Which of a writer's batches are one with the next, at moments that a real server cannot be held
// in.

#include "client/cpp/src/writing/outbox.h"

#include <cstdint>
#include <string>
#include <vector>

#include "tests/client/cpp/expectations.h"

namespace nearfield::test {
namespace {

using internal::Outbox;
using testing::MatchesRegex;

// Takes one batch's worth of a call that removes 1,000 entities, and leaves the rest.
class LongCall {
 public:
  bool AddSomeTo(Outbox& outbox) {
    rest_.TakeFront(outbox.Add(rest_, /*more_follow=*/false));
    return rest_.size() > 0;
  }

 private:
  const Ids ids_ = std::vector<uint64_t>(1000);
  internal::Change rest_ = internal::Removal(ids_, {});
};

void AddLongCall(Outbox& outbox) {
  for (LongCall call; call.AddSomeTo(outbox);) {
  }
}

// Sends what is due, and gives a "+" for each batch that continues and a "." for each other.
std::string Drain(Outbox& outbox) {
  std::string flags;
  while (const auto request = outbox.NextToSend()) flags += request->continues() ? '+' : '.';
  return flags;
}

constexpr ServerLimits kSmall = {.max_request_size = 2000};

TEST(Outbox, EndsARunOnlyWithItsCallWhoeverEndsABatchMeanwhile) {
  Outbox outbox(kSmall, {});
  LongCall call;
  std::string flags;
  while (call.AddSomeTo(outbox)) {
    outbox.EndBatch();
    flags += Drain(outbox);
  }
  EXPECT_THAT(flags + Drain(outbox), MatchesRegex("[+]+[.]"));
}

TEST(Outbox, KeepsAFrameWholeWhenItIsCutUpAgain) {
  Outbox outbox({}, {.frames = true});
  AddLongCall(outbox);
  EXPECT_EQ(Drain(outbox), "");
  const uint64_t frame = outbox.EndBatch();
  EXPECT_EQ(Drain(outbox), ".");
  AddLongCall(outbox);

  ASSERT_TRUE(outbox.Refit(kSmall));
  ASSERT_TRUE(outbox.Resume({}));
  const std::string flags = Drain(outbox);
  EXPECT_THAT(flags, MatchesRegex("[+]+[.]"));
  EXPECT_EQ(outbox.LastPieceOf(frame), flags.size());
  outbox.EndBatch();
  EXPECT_EQ(Drain(outbox), std::string(flags.size(), '+') + ".");
}

TEST(Outbox, EndsARunThatFillsItAndAsksForThatToBeStored) {
  Outbox outbox(kSmall, {.max_buffered_bytes = 6000});
  LongCall call;
  std::string flags;
  while (!outbox.full()) {
    EXPECT_FALSE(outbox.AskToStore(/*closing=*/false));
    ASSERT_TRUE(call.AddSomeTo(outbox));
    flags += Drain(outbox);
  }
  EXPECT_THAT(flags, MatchesRegex("[+]+[.]"));
  EXPECT_TRUE(outbox.AskToStore(/*closing=*/false));
}

}  // namespace
}  // namespace nearfield::test
