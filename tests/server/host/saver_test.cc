// What the saver puts into one transaction, and which failures it reports to whom.

#include "server/host/saver.h"

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace nearfield::server {
namespace {

using absl::StatusCode;

// Fails the writes of the worlds that it is told to, and counts the others'.
class ChoosyStore final : public Store {
 public:
  absl::StatusOr<std::vector<std::string>> Worlds() override {
    return absl::UnimplementedError("");
  }
  absl::Status Read(std::string_view, PieceVisitor) override { return Worlds().status(); }

  std::vector<absl::Status> Write(std::span<const WorldWrite> writes) override {
    const std::lock_guard lock(mutex_);
    if (on_write) on_write(writes);
    std::vector<absl::Status> outcomes;
    for (const WorldWrite& write : writes) {
      if (outcomes.emplace_back(failures_[write.world]).ok()) ++written_[write.world];
    }
    return outcomes;
  }

  void Fail(const std::string& world, const absl::Status& status) {
    const std::lock_guard lock(mutex_);
    failures_[world] = status;
  }

  int Written(const std::string& world) {
    const std::lock_guard lock(mutex_);
    return written_[world];
  }

  std::function<void(std::span<const WorldWrite>)> on_write;

 private:
  std::mutex mutex_;
  std::map<std::string, absl::Status> failures_;
  std::map<std::string, int> written_;
};

class SaverTest : public testing::Test {
 protected:
  static Saver::Callback Into(std::future<StatusCode>& future) {
    const auto promise = std::make_shared<std::promise<StatusCode>>();
    future = promise->get_future();
    return [promise](const absl::Status& status) { promise->set_value(status.code()); };
  }

  void Create(const std::string& world) {
    saver_.Adopt(world, 1);
    saver_.Save(world, {.first = true, .state = {.incarnation = 1}});
  }

  StatusCode OutcomeOf(const std::string& world) {
    std::future<StatusCode> outcome;
    saver_.WhenStored(world, Into(outcome));
    return outcome.get();
  }

  // All that `work` asks for goes into one round, since the saver's own thread does the asking.
  void Together(const std::function<void()>& work) {
    std::future<StatusCode> asked;
    saver_.WhenAllStored([&work, done = Into(asked)](const absl::Status& status) {
      work();
      done(status);
    });
    asked.get();
  }

  ChoosyStore* const store_ = new ChoosyStore();
  Saver saver_{std::unique_ptr<Store>(store_)};
};

TEST_F(SaverTest, EachWorldInARoundHearsItsOwnOutcome) {
  store_->Fail("damaged", absl::DataLossError(""));
  store_->Fail("large", absl::ResourceExhaustedError(""));
  std::map<std::string, std::future<StatusCode>> outcomes;
  std::future<StatusCode> of_all;
  Together([&] {
    for (const char* world : {"damaged", "large", "sound"}) {
      Create(world);
      saver_.WhenStored(world, Into(outcomes[world]));
    }
    saver_.WhenAllStored(Into(of_all));
  });
  EXPECT_EQ(outcomes["damaged"].get(), StatusCode::kDataLoss);
  EXPECT_EQ(outcomes["large"].get(), StatusCode::kResourceExhausted);
  EXPECT_EQ(outcomes["sound"].get(), StatusCode::kOk);
  EXPECT_EQ(of_all.get(), StatusCode::kResourceExhausted);
}

TEST_F(SaverTest, AWriteThatWasGivenUpIsReportedToThoseWhoAskLater) {
  store_->Fail("a", absl::DataLossError(""));
  saver_.Drop("a");
  EXPECT_EQ(OutcomeOf("a"), StatusCode::kDataLoss);
  EXPECT_EQ(OutcomeOf("a"), StatusCode::kDataLoss);
  store_->Fail("a", absl::OkStatus());
  Create("a");
  EXPECT_EQ(OutcomeOf("a"), StatusCode::kOk);
}

TEST_F(SaverTest, NothingIsStoredAfterAGap) {
  store_->Fail("a", absl::DataLossError(""));
  Create("a");
  ASSERT_EQ(OutcomeOf("a"), StatusCode::kDataLoss);
  store_->Fail("a", absl::OkStatus());
  std::future<StatusCode> later;
  saver_.Save("a", {.state = {.incarnation = 1}}, Into(later));
  EXPECT_EQ(later.get(), StatusCode::kDataLoss);
  EXPECT_EQ(store_->Written("a"), 0);
}

// About 10 MiB, which take the place of all that went before.
ChangeSet LargeSave() {
  ChangeSet save = {
      .state = {.incarnation = 1}, .folds_begun = {kDataLog}, .folds_ended = {kDataLog}};
  Record record = {kDataLog};
  for (int row = 0; row < 64; ++row) record.entities.data.Add(std::string(4096, 'x'));
  save.records.resize(40, record);
  return save;
}

TEST_F(SaverTest, ASmallSaveWaitsForOneSmallPartOfLargeOnes) {
  for (const char* world : {"large-1", "large-2", "small"}) Create(world);
  ASSERT_EQ(OutcomeOf("small"), StatusCode::kOk);
  bool small_waits = false;
  int small_saves = 0;
  std::string turns;
  store_->on_write = [&](std::span<const WorldWrite> writes) {
    if (std::exchange(small_waits, false)) {
      EXPECT_EQ(writes.size(), 1);
      EXPECT_EQ(writes[0].world, "small");
      ++small_saves;
      return;
    }
    size_t bytes = 0;
    for (const WorldWrite& write : writes) bytes += write.bytes();
    EXPECT_LT(bytes, Logs::kWriteBytes * 7 / 4);
    if (bytes == 0) return;  // It only erases, perhaps after the saver has been told to stop.
    turns += writes[0].world.back();
    saver_.Save("small", {.state = {.incarnation = 1}});
    small_waits = true;
  };
  Together([&] {
    for (const char* world : {"large-1", "large-2", "large-1"}) saver_.Save(world, LargeSave());
  });
  EXPECT_EQ(OutcomeOf("large-1"), StatusCode::kOk);
  saver_.Stop();
  EXPECT_GE(small_saves, 14);
  EXPECT_THAT(turns, testing::StartsWith("12121212"));
}

TEST_F(SaverTest, AWorldThatFailsHoldsUpNoOtherAndIsTriedAgain) {
  for (const char* world : {"a", "b"}) Create(world);
  ASSERT_EQ(OutcomeOf("b"), StatusCode::kOk);
  store_->Fail("a", absl::ResourceExhaustedError(""));
  for (const char* world : {"a", "b"}) saver_.Save(world, LargeSave());
  EXPECT_EQ(OutcomeOf("b"), StatusCode::kOk);
  EXPECT_EQ(OutcomeOf("a"), StatusCode::kResourceExhausted);
  store_->Fail("a", absl::OkStatus());
  EXPECT_EQ(OutcomeOf("a"), StatusCode::kOk);
  EXPECT_GT(store_->Written("a"), 4);
}

}  // namespace
}  // namespace nearfield::server
