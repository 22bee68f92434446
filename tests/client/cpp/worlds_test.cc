// Creating, listing, clearing and dropping worlds, and changing them one batch at a time.

#include <cmath>
#include <string>
#include <vector>

#include "tests/client/cpp/served_world.h"

namespace nearfield::test {
namespace {

using Worlds = ServedWorld;
using Updates = ServedWorld;

TEST_F(Worlds, KeepTheirSettings) {
  const WorldSettings settings{.bounds = Box({-1, -2}, {30, 40}),
                               .wrap = true,
                               .cell_size = 5,
                               .id_type = IdType::kString,
                               .idle_timeout_seconds = 600};
  const World created = Must(client_.CreateWorld("torus", settings));
  EXPECT_FALSE(created.existed());
  EXPECT_EQ(created.info().value_or(WorldInfo{}).settings, settings);

  const WorldInfo shown = Must(Must(client_.OpenWorld("torus")).Show());
  EXPECT_EQ(shown.name, "torus");
  EXPECT_EQ(shown.settings, settings);
  EXPECT_EQ(shown.cell_size, 5);
  EXPECT_NE(shown.incarnation, 0);
  EXPECT_EQ(Must(world_.Show()).settings, WorldSettings{});
}

TEST_F(Worlds, CanBeCreatedAgainOnlyWithTheSameSettings) {
  EXPECT_TRUE(Must(client_.CreateWorld("arena")).existed());
  EXPECT_THAT(client_.CreateWorld("arena", {.cell_size = 3}), Fails(Code::kAlreadyExists, "arena"));
}

TEST_F(Worlds, RefuseBadNamesAndSettings) {
  for (const char* name : {"", ".hidden", "two words", "\xff"}) {
    EXPECT_THAT(client_.CreateWorld(name), Fails(Code::kInvalidArgument, "name"));
  }
  EXPECT_THAT(client_.CreateWorld("torus", {.wrap = true}),
              Fails(Code::kInvalidArgument, "bounds"));
  EXPECT_EQ(Must(client_.ListWorlds()).size(), 1);
}

TEST_F(Worlds, AreListedInNameOrderAcrossPages) {
  std::vector<std::string> names = {"arena"};
  std::vector<Pending<World>> creations;
  for (int i = 10'000; i < 12'100; ++i) {
    names.push_back("match-" + std::to_string(i));
    creations.push_back(client_.CreateWorldAsync(names.back()));
  }
  for (Pending<World>& creation : creations) ASSERT_OK(creation.Take().status());

  std::vector<std::string> listed;
  for (const WorldInfo& info : Must(client_.ListWorlds())) listed.push_back(info.name);
  EXPECT_EQ(listed, names);
}

TEST_F(Worlds, AreEmptiedUnderANewIncarnation) {
  const uint64_t before = Must(world_.Update(Batch().Put(1, {2, 3}))).incarnation;
  EXPECT_EQ(Must(world_.Show()).entity_count, 1);

  const WorldInfo cleared = Must(world_.Clear());
  EXPECT_NE(cleared.incarnation, before);
  EXPECT_EQ(Must(world_.Query(kEverywhere)).incarnation, cleared.incarnation);

  const absl::Status stale = world_.Update(Batch().Put(1, {2, 3}), {before}).status();
  EXPECT_TRUE(MustPutAgain(stale)) << stale;
  EXPECT_EQ(IdsIn(world_), Ids{});
}

TEST_F(Worlds, AreUnknownToEveryCallOnceDropped) {
  ASSERT_OK(world_.Drop());
  const auto unknown = Fails(Code::kNotFound, "arena");
  EXPECT_THAT(client_.OpenWorld("arena"), unknown);
  EXPECT_THAT(world_.Show(), unknown);
  EXPECT_THAT(world_.Clear(), unknown);
  EXPECT_THAT(world_.Drop(), unknown);
  EXPECT_THAT(world_.Update(Batch().Remove(1)), unknown);
  EXPECT_THAT(world_.OpenWriter().Flush(), unknown);
  EXPECT_THAT(world_.Query(kEverywhere), unknown);
  EXPECT_THAT(world_.QueryBatch(std::vector<Box>{}), unknown);
  EXPECT_THAT(world_.Neighbors({.radius = 1}), unknown);
  EXPECT_THAT(world_.Get({1}), unknown);
  EXPECT_THAT(world_.Scan(), unknown);
  EXPECT_THAT(world_.ScanChunks({}, [](const Snapshot&) { return absl::OkStatus(); }), unknown);
}

TEST_F(Updates, ApplyInOrderAndReportWhatWasSkipped) {
  const std::vector<uint64_t> ids = {4, 5};
  const std::vector<double> first = {1, 2};
  const std::vector<double> second = {3, 4};
  Batch batch;
  batch.Put(0, {1, 1}, {.tags = 6, .data = "zero", .ttl_seconds = 900})
      .Put(1, Box({0, 0}, {2, 2}))
      .Put(2, {9, 9})
      .Put({.ids = ids, .x = first, .y = first})
      .Remove(2)
      .RemoveAll({5, 6}, {.report_removed = true})
      .Move(2, {8, 8})
      .Move(0, {7, 7})
      .Move(1, Box({0, 0}, {3, 3}))
      .Move({.ids = ids, .x = second, .y = second})
      .Set(1, {.data = "one"});

  const Outcome outcome = Must(world_.Update(batch));
  EXPECT_EQ(outcome.absent, (Ids{2, 5}));
  EXPECT_EQ(outcome.removed, Ids{5});
  EXPECT_THAT(Contents(world_), testing::ElementsAre(Record{0, {{7, 7}, {7, 7}}, 6, "zero", 900},
                                                     Record{1, {{0, 0}, {3, 3}}, 0, "one"},
                                                     Record{4, {{3, 3}, {3, 3}}}));
}

TEST_F(Updates, WithOneBadRowChangeNothing) {
  EXPECT_THAT(world_.Update(Batch().Put(1, {0, 0}).Remove(7).Put(2, {NAN, 0}).Put(3, {0, 0})),
              Fails(Code::kInvalidArgument, "row 2: x is NaN"));
  EXPECT_THAT(world_.Update(Batch().Put(1, {0, 0}).Put("bob", {0, 0})),
              Fails(Code::kInvalidArgument, "integer ids"));
  EXPECT_EQ(IdsIn(world_), Ids{});
}

TEST_F(Updates, TooLargeForOneRequestAreRefusedByName) {
  Batch batch;
  for (int id = 0; id < 5000; ++id) batch.Put(id, {0, 0}, {.data = std::string(4096, 'x')});
  EXPECT_THAT(world_.Update(batch), Fails(Code::kResourceExhausted, "--max-request-size"));
}

}  // namespace
}  // namespace nearfield::test
