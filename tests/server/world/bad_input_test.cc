// Each refusal names its cause.

#include <cmath>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/search/query_run.h"
#include "tests/server/world/test_world.h"

namespace nearfield::server {
namespace {

using testing::HasSubstr;

using Doubles = std::vector<double>;

std::string Refusal(const absl::Status& status) {
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
  return std::string(status.message());
}

std::string Refusal(const std::vector<Change>& rows, const WorldSettings& settings = {}) {
  return Refusal(CheckBatch(BatchBuilder().Put(rows).Build(), "arena", settings));
}

std::string Refusal(const Put& put) { return Refusal(CheckBatch({{put}}, "arena", {})); }
std::string Refusal(const QueryBatch& batch) { return Refusal(CheckQueries(batch, "arena", {})); }

RangeColumn Each(std::string_view name, const Doubles& values) {
  return {name, RangeColumn::kForEach, {values}};
}

QueryBatch Circles(const Doubles& x, const Doubles& y, const Doubles& radius) {
  return {{},
          {Each("x", x), Each("y", y), {"radius", RangeColumn::kForEachOrAll, {radius}}},
          [](const QueryBatch::Numbers& n) -> Range {
            return Circle{{n[0], n[1]}, n[2]};
          }};
}

QueryBatch NearestTo(const Doubles& x, const std::vector<uint32_t>& k) {
  return {{},
          {Each("x", x), {"k", RangeColumn::kForEachOrAll, {}, {k}}},
          [](const QueryBatch::Numbers& n) -> Range {
            return Nearest{{{n[0], 0}, kInfinity}, static_cast<uint32_t>(n[1])};
          }};
}

QueryBatch Boxes(const Doubles& x, const Doubles& y, const Doubles& max_x, const Doubles& max_y) {
  return {{},
          {Each("min_x", x), Each("min_y", y), Each("max_x", max_x), Each("max_y", max_y)},
          [](const QueryBatch::Numbers& n) -> Range {
            return BoxRange{{{n[0], n[1]}, {n[2], n[3]}}};
          }};
}

TEST(BadInput, APositionNamesItsRowAndField) {
  EXPECT_EQ(Refusal({{1, At(0, 0)}, {2, At(NAN, 0)}, {3, At(0, 0)}}), "row 1: x is NaN");
  EXPECT_EQ(Refusal({{1, At(0, -2e15)}}), "row 0: y is -2e+15, but must be within ±1e15");
  EXPECT_THAT(Refusal({{1, Box{{0, 0}, {kInfinity, 1}}}}), HasSubstr("row 0: max_x is inf"));
  EXPECT_EQ(Refusal({{1, Box{{0, 5}, {1, 4}}}}),
            "row 0: the box is inverted: y is 5 and max_y is 4");
  EXPECT_THAT(Refusal({{1, Box{{0, 0}, {1, 1}}}}, {Box{{0, 0}, {9, 9}}, /*wrap=*/true}),
              HasSubstr("a wrapping world holds points"));
}

TEST(BadInput, OneOfSeveralGroupsIsNamed) {
  const Batch batch = BatchBuilder().Remove({1}).Put({{1, At(0, 0), 0, "", -1}}).Build();
  EXPECT_EQ(Refusal(CheckBatch(batch, "arena", {})),
            "group 1, row 0: ttl_seconds is -1, but must be from 0 to 1e9");
}

TEST(BadInput, IdsMustSuitTheWorld) {
  const WorldSettings strings = {.id_type = IdType::kString};
  EXPECT_EQ(Refusal({{"b\"o\nb", At(0, 0)}}),
            R"(world "arena" has integer ids, but got "b\"o\nb"; create it with --ids string)");
  EXPECT_THAT(Refusal({{7, At(0, 0)}}, strings), HasSubstr("has string ids"));
  EXPECT_EQ(Refusal({{std::string(129, 'a').c_str(), At(0, 0)}}, strings),
            "row 0: the id has 129 bytes, but must have 1 to 128");
}

TEST(BadInput, ColumnsMustFitTogether) {
  const std::vector<uint64_t> ids = {1, 2};
  const std::vector<uint32_t> lengths = {1, 1};
  const Doubles one = {1};
  const Doubles two = {1, 2};
  EXPECT_EQ(Refusal(PutOf({ids}, {two, one})), "y has 1 value for 2 rows");
  EXPECT_EQ(Refusal(PutOf({ids}, {{}, {}, two, two})), "x has 0 values for 2 rows");
  EXPECT_EQ(Refusal(PutOf({ids}, {two, two, two})), "max_y has 0 values for 2 rows");
  EXPECT_EQ(Refusal(PutOf({}, {two, two})), "x has 2 values for 0 rows");
  EXPECT_THAT(Refusal(Put{.ids = {ids}, .data = DataColumn("abc", {}, 2)}),
              HasSubstr("give data_lengths"));
  EXPECT_EQ(Refusal(Put{.ids = {ids}, .data = DataColumn("abc", lengths, 2)}),
            "data_lengths add up to 2, but data has 3 bytes");
  EXPECT_EQ(Refusal({{1, At(0, 0), 0, std::string(4097, 'a')}}),
            "row 0: data has 4097 bytes, but may have at most 4096");
}

TEST(BadInput, AQueryNamesItsRowAndField) {
  const Doubles three = {1, 2, 3};
  const Doubles negative = {1, 1, -1};
  const Doubles two = {1, 2};
  const Doubles infinite = {kInfinity, kInfinity, kInfinity};
  const std::vector<uint32_t> zero = {0};
  EXPECT_EQ(Refusal(Circles(three, three, negative)), "row 2: radius is -1, but must be 0 or more");
  EXPECT_THAT(Refusal(Circles(three, three, two)), HasSubstr("radius has 2 values for 3 queries"));
  EXPECT_THAT(Refusal(Circles(infinite, three, three)), HasSubstr("x is inf"));
  EXPECT_THAT(Refusal(NearestTo(two, zero)), HasSubstr("k is 0"));
  EXPECT_THAT(Refusal(Boxes(three, three, negative, three)),
              HasSubstr("row 1: the box is inverted"));
  QueryBatch endless = Boxes(three, three, infinite, three);
  EXPECT_TRUE(CheckQueries(endless, "arena", {}).ok());
  endless.form.columns.distance = true;
  EXPECT_THAT(Refusal(endless), HasSubstr("measured from the middle of the box"));
  EXPECT_EQ(Refusal(NeighborsRequest().Check()), "give a radius, k or both");
  EXPECT_EQ(Refusal(NeighborsRequest{.radius = NAN}.Check()), "radius is NaN");
}

TEST(BadInput, SettingsAndNamesAreChecked) {
  EXPECT_EQ(Refusal(CheckSettings({.wrap = true})), "a wrapping world needs bounds");
  EXPECT_THAT(Refusal(CheckSettings({.bounds = Box{{0, 0}, {0, 1}}})), HasSubstr("min_x < max_x"));
  EXPECT_THAT(Refusal(CheckSettings({.bounds = Box{{0, 0}, {NAN, 1}}})), HasSubstr("NaN"));
  EXPECT_THAT(Refusal(CheckSettings({.cell_size = -1})), HasSubstr("cell_size is -1"));
  EXPECT_THAT(Refusal(CheckSettings({.idle_timeout_seconds = NAN})), HasSubstr("is NaN"));
  for (const std::string& name :
       {std::string(), std::string(".a"), std::string("a/b"), std::string(65, 'a')}) {
    EXPECT_THAT(Refusal(CheckName("world", name)), HasSubstr("is not a world name"));
  }
  EXPECT_TRUE(CheckName("world", "Match-7_b.2").ok());
}

TEST(BadInput, AnAnswerOverTheLimitNamesTheFlag) {
  const TestWorld world;
  for (int i = 0; i < 100; ++i) world.Put({{i, At(0, 0), 0, std::string(1024, 'a')}});
  const Doubles zero = {0};
  QueryBatch batch = Circles(zero, zero, zero);
  batch.form.columns.data = true;
  QueryRun query(batch, 64 << 10);
  WorkBudget budget = WorkBudget::Unlimited();
  EXPECT_EQ(
      query.Advance(world->Read(), budget, 1),
      absl::ResourceExhaustedError("the answer would take 101.6 KiB, over the limit of 64 KiB "
                                   "(--max-answer-size); ask for a count or a smaller range"));

  const NeighborsRequest request = {.radius = 1};
  NeighborsRun neighbors(world->Read().Freeze(request.Needs(), budget), request, 1000);
  EXPECT_THAT(std::string(neighbors.Advance(budget).message()), HasSubstr("--max-answer-size"));
}

}  // namespace
}  // namespace nearfield::server
