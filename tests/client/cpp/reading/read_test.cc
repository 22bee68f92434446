// Queries, Neighbors, Get and Scan against brute force: small, split into many requests, and
// answered in many chunks.

#include <cmath>
#include <ostream>
#include <vector>

#include "tests/client/cpp/served_world.h"

namespace nearfield {

void PrintTo(IdType type, std::ostream* out) { *out << (type == IdType::kInt ? "Int" : "String"); }

}  // namespace nearfield

namespace nearfield::test {
namespace {

constexpr Columns kAllColumns{true, true, true, true, true, true};

template <typename Query>
void ExpectRightAnswers(const World& world, const ModelWorld& model,
                        const std::vector<Query>& queries, QueryOptions options) {
  const Answers answers = Must(world.QueryBatch(queries, options));
  ASSERT_EQ(answers.size(), queries.size());
  std::vector<size_t> unknown_centers;
  for (size_t i = 0; i < queries.size(); ++i) {
    if (!options.filters.empty()) options.filter = options.filters[i];
    const std::vector<Record> right = model.Query(queries[i], options);
    ASSERT_EQ(answers.counts[i], right.size()) << "query " << i;
    ASSERT_EQ(Records(answers[i]), options.count_only ? std::vector<Record>{} : right)
        << "query " << i;
    if constexpr (requires { queries[i].id; }) {
      if (!model.entities.contains(queries[i].id)) unknown_centers.push_back(i);
    }
  }
  EXPECT_EQ(answers.unknown_centers, unknown_centers);
}

// `search` gives the query that finds one subject's neighbors.
void ExpectRightNeighbors(const World& world, const ModelWorld& model,
                          const NeighborsOptions& options, Range (*search)(const Id&)) {
  const Neighborhoods all = Must(world.Neighbors(options));
  const std::vector<Record> subjects = model.Scan({options.subject_filter, options.columns});
  ASSERT_EQ(all.size(), subjects.size());
  const QueryOptions same{
      .filter = options.neighbor_filter, .columns = options.columns, .order = options.order};
  for (size_t i = 0; i < all.size(); ++i) {
    ASSERT_EQ(RecordOf(all[i].subject()), subjects[i]);
    ASSERT_EQ(Records(all[i]), model.Query(search(subjects[i].id), same)) << subjects[i];
  }
}

// The server's limits are so low that a batch fails unless it is split.
class SplitReads : public testing::TestWithParam<IdType> {
 protected:
  void SetUp() override { ASSERT_OK(model_.PutInto(world_)); }

  // One in six is unknown.
  Id AnyId() { return NumberedId(GetParam(), dice_.Below(600)); }

  template <typename Make>
  void ExpectRightAnswersTo(Make make) {
    std::vector<decltype(make())> queries;
    std::vector<TagFilter> filters;
    for (int i = 0; i < 250; ++i) {
      queries.push_back(make());
      filters.push_back({dice_.Below(8), dice_.Below(2), dice_.Below(2) * 4U});
    }
    ExpectRightAnswers(world_, model_, queries, {.order = Order::kId});
    ExpectRightAnswers(world_, model_, queries,
                       {.filters = filters, .columns = kAllColumns, .order = Order::kDistance});
    ExpectRightAnswers(world_, model_, queries, {.filter = {.no_tags = 1}, .count_only = true});

    const QueryOptions options{.columns = {.position = true}, .order = Order::kId};
    EXPECT_EQ(Records(Must(world_.Query(queries[0], options))), model_.Query(queries[0], options));
  }

  ServerProcess server_{{"--max-request-size", "4096", "--max-queries", "60"}};
  Client client_{server_.address(), {.limits = {.max_request_size = 4096, .max_queries = 60}}};
  World world_ = Must(client_.CreateWorld("arena", {.id_type = GetParam()}));
  ModelWorld model_ = RandomModel({.size = 500, .id_type = GetParam(), .box_every = 10});
  Dice dice_{2};
};

INSTANTIATE_TEST_SUITE_P(Ids, SplitReads, testing::Values(IdType::kInt, IdType::kString));

TEST_P(SplitReads, EveryKindOfQueryMatchesBruteForce) {
  ExpectRightAnswersTo([&] { return dice_.AnyBox(30); });
  ExpectRightAnswersTo([&] { return Circle{dice_.AnyPoint(), dice_.Length(20)}; });
  ExpectRightAnswersTo([&] { return Circle{dice_.AnyPoint(), 10}; });
  ExpectRightAnswersTo([&] { return Nearest{dice_.AnyPoint(), 5}; });
  ExpectRightAnswersTo([&] {
    return Nearest{dice_.AnyPoint(), 1 + dice_.Below(9), dice_.Length(12)};
  });
  ExpectRightAnswersTo([&] { return BoxAround{AnyId(), dice_.Length(15), 5}; });
  ExpectRightAnswersTo([&] { return CircleAround{AnyId(), dice_.Length(20)}; });
  ExpectRightAnswersTo([&] { return NearestAround{AnyId(), 1 + dice_.Below(9), 10}; });
}

TEST_P(SplitReads, GetKeepsTheOrderAskedAndListsTheMissing) {
  Ids ids;
  std::vector<Record> present;
  std::vector<size_t> missing;
  for (size_t i = 0; i < 1000; ++i) {
    ids.push_back(AnyId());
    const auto entry = model_.entities.find(ids[i]);
    entry == model_.entities.end() ? missing.push_back(i) : present.push_back(entry->second);
  }
  const Found found = Must(world_.Get(ids));
  EXPECT_EQ(Records(found), present);
  EXPECT_EQ(found.missing, missing);
}

TEST_P(SplitReads, NeighborsMatchBruteForce) {
  ExpectRightNeighbors(world_, model_, {.radius = 8, .columns = kAllColumns, .order = Order::kId},
                       [](const Id& id) {
                         return Range(CircleAround{id, 8});
                       });
  ExpectRightNeighbors(
      world_, model_,
      {.k = 4, .subject_filter = {.all_tags = 3}, .neighbor_filter = {.no_tags = 1}},
      [](const Id& id) {
        return Range(NearestAround{id, 4});
      });
}

TEST_P(SplitReads, AnErrorLeadsToItsRowInTheWholeBatch) {
  std::vector<Circle> circles(200, {{0, 0}, 1});
  circles[125].center.y = NAN;
  EXPECT_THAT(world_.QueryBatch(circles), testing::AllOf(Fails(Code::kInvalidArgument, "row 5:"),
                                                         Fails(Code::kInvalidArgument, "row 120")));
}

TEST_P(SplitReads, AClientThatDoesNotKnowTheServersLimitsLearnsThem) {
  const World unaware = Client(server_.address()).world("arena");
  ExpectRightAnswers(unaware, model_, std::vector<Circle>(61, {{0, 0}, 30}), {.order = Order::kId});
}

using Reads = ServedWorld;

TEST_F(Reads, AnswersOfManyChunksAreReassembled) {
  // About 8 MB. The one box comes late, so that only a later chunk has high corners.
  ModelWorld model = RandomModel({.size = 30'000, .max_data = 400});
  model.entities[20'000].box = {{1, 2}, {3, 4}};
  ASSERT_OK(model.PutInto(world_));

  const std::vector<Circle> circles = {{{-9, -9}, 1}, kEverywhere, {{50, 50}, 2}, {{50, 50}, 40}};
  ExpectRightAnswers(world_, model, circles, {.columns = kAllColumns, .order = Order::kId});
  EXPECT_EQ(Contents(world_), model.Scan());
  EXPECT_EQ(Records(Must(world_.Get(IdsIn(world_)))), model.Scan());

  std::vector<Record> visited;
  size_t chunks = 0;
  const ScanOptions options{.filter = {.any_tags = 3}, .order = Order::kId};
  const std::vector<Record> right = model.Scan(options);
  ASSERT_OK(world_.ScanChunks(options, [&](const Snapshot& chunk) {
    ++chunks;
    EXPECT_EQ(chunk.total, right.size());
    for (Row row : chunk) visited.push_back(RecordOf(row));
    return absl::OkStatus();
  }));
  EXPECT_GT(chunks, 3);
  EXPECT_EQ(visited, right);
}

TEST_F(Reads, NeighborsOfManyChunksAreReassembledOnATorus) {
  const World torus =
      Must(client_.CreateWorld("torus", {.bounds = Box({0, 0}, {100, 100}), .wrap = true}));
  ModelWorld model = RandomModel({.size = 3000, .max_data = 1000});
  model.wrap = 100;
  ASSERT_OK(model.PutInto(torus));
  ExpectRightNeighbors(torus, model,
                       {.radius = 9, .columns = kAllColumns, .order = Order::kDistance},
                       [](const Id& id) {
                         return Range(CircleAround{id, 9});
                       });
}

TEST_F(Reads, ABatchPastTheDefaultLimitIsSplit) {
  const ModelWorld model = RandomModel({.size = 20});
  ASSERT_OK(model.PutInto(world_));
  Dice dice(3);
  std::vector<Circle> circles(250'001);
  for (Circle& circle : circles) circle = {dice.AnyPoint(), 15};
  ExpectRightAnswers(world_, model, circles, {.order = Order::kId});
}

TEST_F(Reads, NothingAskedOrNothingThereIsAnEmptyAnswer) {
  EXPECT_TRUE(Must(world_.QueryBatch(std::vector<Circle>{})).empty());
  EXPECT_TRUE(Must(world_.QueryBatch(std::vector<NearestAround>{})).empty());
  EXPECT_TRUE(Must(world_.Query(kEverywhere, {.columns = kAllColumns})).empty());
  EXPECT_TRUE(Must(world_.Neighbors({.radius = 1})).empty());
  EXPECT_TRUE(Must(world_.Get({})).empty());
  EXPECT_TRUE(Must(world_.Scan()).empty());
  EXPECT_TRUE(Must(world_.Query(CircleAround{7, 1})).unknown_center);
}

TEST_F(Reads, ACountComesWithoutRows) {
  ASSERT_OK(RandomModel({.size = 42}).PutInto(world_));
  const Answer answer = Must(world_.Query(kEverywhere, {.count_only = true}));
  EXPECT_EQ(answer.count, 42);
  EXPECT_TRUE(answer.empty());
}

TEST_F(Reads, BadArgumentsAreNamed) {
  const auto bad = [](const char* words) { return Fails(Code::kInvalidArgument, words); };
  EXPECT_THAT(world_.Query(Circle{{0, 0}, -1}), bad("radius"));
  EXPECT_THAT(world_.Query(Circle{{0, 0}, NAN}), bad("radius"));
  EXPECT_THAT(world_.Query(Box({1, 0}, {0, 0})), bad("row 0"));
  EXPECT_THAT(world_.Query(Nearest{.k = 0}), bad("k"));
  EXPECT_THAT(world_.Query(CircleAround{"bob", 1}), bad("integer ids"));
  EXPECT_THAT(world_.Query(CircleAround{"\xc0\x80", 1}), bad("UTF-8"));
  EXPECT_THAT(world_.Query(kEverywhere, {.filters = {{}, {}}}), bad("2 filters for 1"));
  EXPECT_THAT(world_.QueryBatch(std::vector<CircleAround>{{1, 1}, {"bob", 1}}), bad("mixed"));
  EXPECT_THAT(world_.Neighbors({}), bad("radius"));
  EXPECT_THAT(world_.Get({1, "bob"}), bad("mixed"));
  EXPECT_THAT(world_.Get({"ann", "\xff"}), bad("row 1"));
  EXPECT_THAT(world_.Scan({.order = Order::kDistance}), bad("distance"));
}

}  // namespace
}  // namespace nearfield::test
