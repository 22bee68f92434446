// A Writer whose connection is cut loses nothing, and applies nothing twice.

#include <numeric>
#include <vector>

#include "client/cpp/src/writing/inbox.h"
#include "tests/client/cpp/served_world.h"
#include "tests/support/tcp_proxy.h"

namespace nearfield::test {
namespace {

using Resume = ServedWorld;

std::vector<uint64_t> Sequence(uint64_t first, size_t count) {
  std::vector<uint64_t> ids(count);
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

absl::Status PutAll(Writer& writer, const std::vector<uint64_t>& ids, bool own = false) {
  const std::vector<double> x(ids.begin(), ids.end());
  return writer.Put({.ids = ids, .x = x, .y = x, .own = own});
}

TEST_F(Resume, EveryBatchAndEveryOutcomeCountsOnce) {
  const TcpProxy proxy(server_.address(), {.mean_bytes = 100'000});
  Writer writer =
      Client(proxy.address()).world("arena").OpenWriter({.max_buffered_bytes = 200'000});
  // Each batch puts and removes ids of its own. One that was lost, or applied twice, would leave
  // them out of the outcome, or list them twice.
  constexpr size_t kBatches = 400;
  constexpr size_t kRows = 200;
  for (size_t batch = 0; batch < kBatches; ++batch) {
    const std::vector<uint64_t> ids = Sequence(batch * kRows, kRows);
    ASSERT_OK(PutAll(writer, ids));
    ASSERT_OK(writer.RemoveAll(ids, {.report_removed = true}));
    writer.EndBatch();
  }
  ASSERT_OK(writer.Close());

  const Outcome outcome = writer.TakeOutcome();
  EXPECT_TRUE(outcome.removed.integers == Sequence(0, kBatches * kRows)) << outcome.removed.size();
  EXPECT_EQ(outcome.notices_dropped, 0);
  EXPECT_EQ(IdsIn(world_), Ids{});
  EXPECT_GT(proxy.cuts(), 10);
}

TEST_F(Resume, OutcomesThatTakeSeveralMessagesComeOnce) {
  const TcpProxy proxy(server_.address(), {.mean_bytes = 150'000});
  Writer writer = Client(proxy.address()).world("arena").OpenWriter();
  for (size_t batch = 0; batch < 40; ++batch) {
    const std::vector<uint64_t> ids = Sequence(batch * 5000, 5000);
    ASSERT_OK(writer.Move({.ids = ids}));
    ASSERT_OK(writer.Flush());
    ASSERT_TRUE(writer.TakeOutcome().absent.integers == ids) << "batch " << batch;
  }
  EXPECT_GT(proxy.cuts(), 5);
}

class Outage : public ServedWorld {
 protected:
  Writer OpenAndCutOff(const WriterOptions& options) {
    Writer writer = Client(proxy_.address()).world("arena").OpenWriter(options);
    EXPECT_OK(writer.Put(1, {0, 0}, {.own = true}));
    EXPECT_OK(writer.Flush());
    proxy_.Block();
    EXPECT_TRUE(Eventually([&] { return !writer.progress().connected; }));
    return writer;
  }

  TcpProxy proxy_{server_.address()};
};

TEST_F(Outage, AWriterWaitsForItsFirstConnection) {
  proxy_.Block();
  Writer writer = Client(proxy_.address()).world("arena").OpenWriter();
  ASSERT_OK(writer.Put(1, {0, 0}));
  EXPECT_TRUE(Eventually([&] {
    return testing::Matches(Fails(Code::kDeadlineExceeded, "is unavailable"))(
        writer.Flush({.timeout = absl::Milliseconds(10)}));
  }));
  proxy_.Unblock();
  ASSERT_OK(writer.Flush());
  AwaitSettings([&] { return writer.Put("bob", {0, 1e16}); }, "integer ids");
  EXPECT_THAT(writer.Put("bob", {0, 0}), Fails(Code::kInvalidArgument, "integer ids"));
  EXPECT_EQ(IdsIn(world_), Ids{1});
}

TEST_F(Outage, AWriterThatWasReplacedMeanwhileStaysOut) {
  Writer older = OpenAndCutOff({.name = "ann"});
  ASSERT_OK(older.Remove(1));
  Writer newer = world_.OpenWriter({.name = "ann"});
  ASSERT_OK(newer.Flush());
  proxy_.Unblock();
  EXPECT_THAT(older.Flush(), Fails(Code::kAborted, "ann"));
  EXPECT_OK(newer.Close());
  EXPECT_EQ(IdsIn(world_), Ids{1});
}

TEST_F(Outage, AWriterLearnsThatItsLeaseLapsed) {
  // Long enough not to lapse before the cut, if the test is held up.
  Writer writer = OpenAndCutOff({.lease_seconds = 1.5, .on_lapse = LapseAction::kRemove});
  ASSERT_TRUE(Eventually([&] { return IdsIn(world_).empty(); }));
  ASSERT_OK(writer.Put(2, {0, 0}));
  proxy_.Unblock();
  EXPECT_THAT(writer.Flush(), Fails(Code::kAborted));
}

TEST_F(Outage, AWriterLearnsThatTheWorldWasCleared) {
  Writer writer = OpenAndCutOff({});
  ASSERT_OK(world_.Clear().status());
  ASSERT_OK(writer.Put(2, {0, 0}));
  proxy_.Unblock();
  EXPECT_PRED1(MustPutAgain, writer.Flush());
  EXPECT_EQ(IdsIn(world_), Ids{});
}

TEST_F(Outage, AWriterGivesUpIfAskedTo) {
  Writer writer = OpenAndCutOff({.reconnect_timeout = absl::Milliseconds(50)});
  EXPECT_TRUE(Eventually([&] { return !writer.status().ok(); }));
  EXPECT_THAT(writer.status(), Fails(Code::kUnavailable));
}

TEST_F(Outage, AWriterWithNothingLeftToSendClosesAnyway) { EXPECT_OK(OpenAndCutOff({}).Close()); }

TEST_F(Outage, ALossThatNoCallHasToldOfGoesToStandardError) {
  const auto printed_after = [&](void (*use)(Writer&)) {
    testing::internal::CaptureStderr();
    {
      proxy_.Unblock();
      Writer writer = OpenAndCutOff({.linger = absl::ZeroDuration()});
      use(writer);
    }
    return testing::internal::GetCapturedStderr();
  };
  const auto loss = testing::HasSubstr("world \"arena\" ended with changes that are not stored");
  EXPECT_THAT(printed_after([](Writer& writer) { EXPECT_OK(writer.Put(2, {0, 0})); }), loss);
  EXPECT_THAT(printed_after([](Writer&) {}), testing::Not(loss));
  EXPECT_THAT(printed_after([](Writer& writer) {
                EXPECT_OK(writer.Put(2, {0, 0}));
                EXPECT_THAT(writer.Close({.timeout = absl::ZeroDuration()}),
                            Fails(Code::kDeadlineExceeded));
              }),
              testing::Not(loss));
}

TEST_F(Outage, AWriterIsToldHowManyNoticesWereDropped) {
  Writer bob = OpenAndCutOff({.name = "bob", .max_outcome_ids = 10});
  Writer ann = world_.OpenWriter();
  const std::vector<uint64_t> ids = Sequence(2, 100'000);
  // Each round makes notices of 8 bytes an id for the handover, and as much for the removal.
  constexpr size_t kRounds = 12;
  for (size_t round = 0; round < kRounds; ++round) {
    ASSERT_OK(PutAll(ann, ids, /*own=*/true));
    ASSERT_OK(ann.HandOver(ids, "bob"));
    ASSERT_OK(ann.RemoveAll(ids, {.force = true}));
  }
  ASSERT_OK(ann.Close());
  proxy_.Unblock();
  ASSERT_TRUE(Eventually([&] { return bob.progress().connected; }));
  const Outcome outcome = bob.TakeOutcome();
  EXPECT_GT(outcome.notices_dropped, 0);
  EXPECT_EQ(outcome.gained.size(), 10);
  EXPECT_GT(outcome.gained_not_listed, 0);
  EXPECT_LT(outcome.gained_not_listed + 10, kRounds * ids.size());
}

TEST(Inbox, DropsAnAckThatWasCutShort) {
  v1::StreamUpdatesResponse start;
  start.mutable_gained()->add_ids(1);
  start.set_continues(true);
  v1::StreamUpdatesResponse end;
  end.mutable_gained()->add_ids(2);
  end.set_notice(1);

  internal::Inbox inbox(10);
  EXPECT_EQ(inbox.Receive(start), nullptr);
  inbox.Interrupt();
  EXPECT_EQ(inbox.Receive(start), nullptr);
  EXPECT_EQ(inbox.TakeOutcome().gained, Ids{});
  EXPECT_NE(inbox.Receive(end), nullptr);
  EXPECT_EQ(inbox.TakeOutcome().gained, (Ids{1, 2}));
}

TEST(Inbox, AsksToConfirmNoticesBeforeManyPileUp) {
  internal::Inbox inbox(10);
  v1::StreamUpdatesResponse notice;
  notice.mutable_lost()->add_ids(1);
  while (!inbox.confirmation_due()) {
    ASSERT_LT(inbox.heard(), 1000);
    notice.set_notice(inbox.heard() + 1);
    inbox.Receive(notice);
  }
  EXPECT_EQ(inbox.Confirm(), notice.notice());
  EXPECT_FALSE(inbox.confirmation_due());
}

TEST(Inbox, ConfirmsNoMessagesWhileTooManyWaitOrAfterAClose) {
  internal::Inbox inbox(1);
  v1::StreamUpdatesResponse notice;
  notice.mutable_opened()->set_generation(1);
  inbox.Receive(notice);
  notice.Clear();
  notice.mutable_messages()->mutable_ids()->add_ids(7);
  notice.mutable_messages()->add_data(std::string(6 << 20, 'x'));
  notice.mutable_messages()->add_senders("ann");
  const auto receive = [&](std::initializer_list<uint64_t> numbers) {
    for (const uint64_t number : numbers) {
      notice.set_notice(number);
      inbox.Receive(notice);
    }
  };
  receive({1, 2, 3, 4});
  EXPECT_EQ(inbox.Confirm(), 2);
  receive({3, 4, 5});  // As after a resume.
  EXPECT_FALSE(inbox.confirmation_due());
  EXPECT_EQ(inbox.TakeOutcome().messages.size(), 5);
  EXPECT_TRUE(inbox.confirmation_due());
  EXPECT_EQ(inbox.Confirm(), 5);

  receive({6, 7, 8});
  inbox.StopHearing();
  receive({9});
  EXPECT_EQ(inbox.TakeOutcome().messages.size(), 3);
  EXPECT_EQ(inbox.Confirm(), 8);
}

}  // namespace
}  // namespace nearfield::test
