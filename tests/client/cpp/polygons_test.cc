// Polygons as text, as outlines and as ranges. The scenarios compare the ranges with brute force.

#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <vector>

#include "tests/client/cpp/served_world.h"

namespace nearfield::test {
namespace {

using Polygons = ServedWorld;
using ::testing::Each;
using ::testing::ElementsAre;

// Closed, with so many points in all, and a radius of 1.
Polygon Disc(double x, size_t points) {
  Polygon::Ring ring;
  for (size_t i = 0; i + 1 < points; ++i) {
    const double angle =
        2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(points - 1);
    ring.push_back({x + std::cos(angle), std::sin(angle)});
  }
  ring.push_back(ring.front());
  return Polygon::FromRing(ring);
}

TEST(PolygonText, WktGeoJsonAndArraysAgree) {
  const Polygon arrays = Polygon::FromRings({{{0, 0}, {9, 0}, {0, 9.5}}, {{1, 1}, {2, 1}, {1, 2}}});
  EXPECT_EQ(arrays.ToWkt(), "POLYGON ((0 0, 9 0, 0 9.5), (1 1, 2 1, 1 2))");
  EXPECT_EQ(
      Must(Polygon::FromWkt("SRID=1; multipolygon z(((0 0 1,+9 0 1,0 95e-1 1),(1 1,2 1,1 2)))")),
      arrays);
  EXPECT_EQ(Must(Polygon::FromGeoJson(R"({"type": "Feature", "geometry": {"type": "Polygon",
      "coordinates": [[[0, 0], [9, 0, 7], [0, 9.5]], [[1, 1], [2, 1], [1, 2]]]}})")),
            arrays);
  for (const char* wkt : {"", "POINT (1 2)", "POLYGON ((1.2.3, 1 1))", "POLYGON ((1 1)) x"}) {
    EXPECT_THAT(Polygon::FromWkt(wkt), Fails(Code::kInvalidArgument, "the WKT needs"));
  }
  for (const char* json :
       {"{", "[]", R"({"type": "Point"})", R"({"type": "Polygon", "coordinates": [[1, 2]]})"}) {
    EXPECT_THAT(Polygon::FromGeoJson(json), Fails(Code::kInvalidArgument));
  }
}

TEST_F(Polygons, ABadRingIsRefusedAtOnceAndLosesNothingElse) {
  Writer writer = world_.OpenWriter();
  const std::vector<uint64_t> ids = {1, 2, 3};
  const std::vector<Polygon> outlines = {Disc(0, 5), Disc(0, 3), Disc(9, Polygon::kMostPoints)};
  EXPECT_THAT(writer.Put({.ids = ids, .outlines = outlines}),
              Fails(Code::kInvalidArgument, "row 1: ring 0: it has 2 points"));
  EXPECT_THAT(writer.Put(4, Disc(NAN, 5)), Fails(Code::kInvalidArgument, "point 0: x is NaN"));
  EXPECT_THAT(writer.Put(5, Disc(0, Polygon::kMostPoints + 1)),
              Fails(Code::kInvalidArgument, "200001 points"));
  EXPECT_THAT(writer.Put(6, Polygon()), Fails(Code::kInvalidArgument, "no parts"));
  ASSERT_OK(writer.Flush());
  const Snapshot all = Must(world_.Scan({.order = Order::kId}));
  EXPECT_THAT(all.ids.integers, ElementsAre(1, 3));
  EXPECT_TRUE(all.outlines == std::vector({outlines[0], outlines[2]}));
}

TEST_F(Polygons, AMoveMakesAnOutlineAPointInTheSameBatch) {
  const World stepped = Must(client_.CreateWorld("stepped", {.workers = 1}));
  for (const World& world : {world_, stepped}) {
    ASSERT_OK(
        world.Update(Batch().Put(1, Disc(0, 5)).Move(1, {3, 4}).Put(2, {3, 4}).Move(2, Disc(0, 5)))
            .status());
    const Snapshot all = Must(world.Scan({.order = Order::kId}));
    EXPECT_THAT(all.outlines, ElementsAre(Polygon(), Disc(0, 5)));
    EXPECT_EQ(all[0].box(), Box({3, 4}, {3, 4}));
  }
}

TEST_F(Polygons, ManyLargeOnesAreSplitToFitTheServersLimit) {
  constexpr size_t kCount = 40;
  std::vector<uint64_t> ids(kCount);
  std::iota(ids.begin(), ids.end(), 0);
  std::vector<Polygon> outlines;
  std::vector<PolygonRange> ranges;
  for (const uint64_t id : ids) {
    outlines.push_back(Disc(3.0 * static_cast<double>(id), 1000 + id));
    ranges.push_back({outlines.back()});
  }
  // The client is not told of the limit, and learns it from the first refusal.
  const ServerProcess small({"--max-request-size", "65536"});
  const World world = Must(Client(small.address()).CreateWorld("small"));
  Writer writer = world.OpenWriter();
  ASSERT_OK(writer.Put({.ids = ids, .outlines = outlines}));
  ASSERT_OK(writer.Flush());

  const Answers answers = Must(world.QueryBatch(ranges, {.columns = {.outline = true}}));
  EXPECT_THAT(answers.counts, Each(1));
  EXPECT_EQ(answers.entities.ids.integers, ids);
  EXPECT_TRUE(answers.entities.outlines == outlines);
}

}  // namespace
}  // namespace nearfield::test
