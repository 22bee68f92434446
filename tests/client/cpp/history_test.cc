// What the shared scenarios cannot say: moments of several kinds in a batch, and scans that follow.

#include <vector>

#include "tests/client/cpp/served_world.h"

namespace nearfield::test {
namespace {

using testing::ElementsAre;
using History = ServedWorld;

TEST_F(History, ABatchMixesEveryKindOfMomentHoweverItIsSplit) {
  for (const size_t max_queries : {size_t{100}, size_t{2}}) {
    const Client client(server_.address(), {.limits = {.max_queries = max_queries}});
    const World world = Must(client.CreateWorld("past", {.history_seconds = 3600}));
    Must(world.Update(Batch().SetFrame(1).Put(1, {0, 0}).SetFrame(2).Put(1, {8, 0})));
    const std::vector<Circle> all(4, kEverywhere);
    QueryOptions options{.columns = {.position = true},
                         .at_each = {Moment::At(1), Moment(), Moment::Between(1, 2, 0.25),
                                     Moment::Ago(absl::ZeroDuration())}};
    std::vector<double> xs;
    for (const Rows rows : Must(world.QueryBatch(all, options))) {
      for (const Row row : rows) xs.push_back(row.position().x);
    }
    EXPECT_THAT(xs, ElementsAre(0, 8, 2, 8));
    options.at = Moment::At(1);
    EXPECT_THAT(world.QueryBatch(all, options), Fails(Code::kInvalidArgument, "not both"));
    ASSERT_OK(world.Drop());
  }
}

TEST_F(History, AScanFollowsEveryTickUntilItsVisitEndsIt) {
  const World world = Must(client_.CreateWorld("sim", {.workers = 1}));
  Writer worker = world.OpenWriter({.worker = true});
  Must(worker.AwaitTick());
  std::vector<size_t> sizes;
  const auto visit = [&](const Snapshot& chunk) {
    EXPECT_EQ(chunk.tick, sizes.size());
    sizes.push_back(chunk.size());
    for (uint64_t id = 0; sizes.size() == 1 && id < 3; ++id) {
      EXPECT_OK(worker.Put(id, {0, 0}));
      Must(worker.Commit());
    }
    return sizes.size() < 4 ? absl::OkStatus() : absl::CancelledError("enough");
  };
  EXPECT_THAT(world.ScanChunks({.follow = true}, visit), Fails(Code::kCancelled, "enough"));
  EXPECT_THAT(sizes, ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(world.Scan({.follow = true}), Fails(Code::kInvalidArgument, "ScanChunks"));
}

}  // namespace
}  // namespace nearfield::test
