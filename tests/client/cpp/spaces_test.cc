// Volumes, the Earth, balls, fields, owners and lifetimes, beside a model that keeps a volume in a
// map and searches it by brute force.

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "nearfield/client.h"
#include "tests/client/cpp/expectations.h"
#include "tests/support/server_process.h"

namespace nearfield::test {
namespace {

using ::testing::ElementsAre;

struct Body {
  // From its nearest part.
  double DistanceTo(const Point& center) const {
    const auto gap = [](double at, double low, double high) {
      return std::clamp(at, low, high) - at;
    };
    const double dx = gap(center.x, box.min.x, box.max.x);
    const double dy = gap(center.y, box.min.y, box.max.y);
    const double dz = gap(center.z.value_or(0), box.min.z.value_or(0), box.max.z.value_or(0));
    return std::max(std::sqrt(dx * dx + dy * dy + dz * dz) - radius, 0.0);
  }

  bool Passes(const std::vector<Where>& where) const {
    return std::ranges::all_of(where, [&](const Where& test) {
      const double value = test.field == "hp" ? hp : mana;
      return test.min <= value && value <= test.max;
    });
  }

  bool operator==(const Body&) const = default;

  Box box;
  double radius = 0;
  double hp = 0;
  double mana = 0;
};

using Bodies = std::map<uint64_t, Body>;

template <typename Table>
Bodies BodiesOf(const Table& table) {
  Bodies bodies;
  for (const Row row : table) {
    bodies[row.id().integer()] = {row.box(), row.radius(), row.field("hp"), row.field("mana")};
  }
  return bodies;
}

// The server takes only small requests, so that every kind of batch has to be split.
class Volume : public testing::Test {
 protected:
  static constexpr uint64_t kIds = 300;

  int Below(int end) { return std::uniform_int_distribution(0, end - 1)(random_); }
  Point Anywhere() { return {1.0 * Below(40), 1.0 * Below(40), 1.0 * Below(40)}; }

  // Makes one change of any kind, to the model as well.
  void ChangeOne(Writer& writer) {
    const uint64_t id = Below(kIds);
    if (Below(20) == 0) {
      model_.erase(id);
      EXPECT_OK(writer.Remove(id));
      return;
    }
    Body& body = model_[id];
    Attributes attributes;
    if (Below(3) == 0) attributes.fields.push_back({"mana", body.mana = Below(10)});
    if (Below(3) == 0) attributes.fields.push_back({"hp", body.hp = Below(10)});
    const Point low = Anywhere();
    if (Below(4) == 0) {
      body.box = {low, {low.x + Below(2), low.y + Below(2), low.z.value_or(0) + 1}};
      body.radius = 0;
      EXPECT_OK(writer.Put(id, body.box, attributes));
      return;
    }
    if (Below(4) == 0) attributes.radius = body.radius = Below(4);
    body.box = {low, low};
    EXPECT_OK(writer.Put(id, low, attributes));
  }

  void ChangeMany(int count) {
    Writer writer = world_.OpenWriter();
    for (int i = 0; i < count; ++i) ChangeOne(writer);
    ASSERT_OK(writer.Close());
  }

  std::vector<Where> AnyWhere() {
    std::vector<Where> where(Below(4));
    for (Where& test : where)
      test = {Below(2) == 0 ? "hp" : "mana", Below(3) * 1.0, Below(6) + 4.0};
    return where;
  }

  Ids AnyIds(size_t count) {
    Ids ids;
    while (ids.size() < count) ids.push_back(Below(kIds));
    return ids;
  }

  Bodies Within(const Circle& sphere, const std::vector<Where>& where, const Ids& excluded) const {
    Bodies found = model_;
    for (const uint64_t id : excluded.integers) found.erase(id);
    std::erase_if(found, [&](const auto& entry) {
      return entry.second.DistanceTo(sphere.center) > sphere.radius || !entry.second.Passes(where);
    });
    return found;
  }

  ServerProcess server_{{"--max-request-size", "65536", "--max-queries", "400"}};
  Client client_{server_.address()};
  World world_ =
      Must(client_.CreateWorld("tower", {.space = Space::kVolume, .fields = {"hp", "mana"}}));
  Bodies model_;
  std::mt19937 random_{15};
};

TEST_F(Volume, AWriterKeepsTheMeaningOfPointsBallsAndBoxesInAnyMixture) {
  for (int round = 0; round < 5; ++round) {
    ChangeMany(3000);
    ASSERT_EQ(BodiesOf(Must(world_.Scan())), model_);
  }
}

TEST_F(Volume, ColumnsOfFieldsAreCutWithTheirRows) {
  std::vector<uint64_t> ids(60'000);
  std::iota(ids.begin(), ids.end(), 0);
  std::vector<double> x, hp, radius, lifetime;
  for (const uint64_t id : ids) {
    x.push_back(Below(1000));
    hp.push_back(id);
    // So that only a chunk in the middle of the scan has these.
    radius.push_back(id == 30'000 ? 2 : 0);
    lifetime.push_back(radius.back() * 1000);
    const Point at = {x.back(), 1.0 * id, x.back()};
    model_[id] = {{at, at}, radius.back(), hp.back(), x.back()};
  }
  hp[5] = std::numeric_limits<double>::infinity();
  const std::vector<double> y(ids.begin(), ids.end());
  model_.erase(5);

  Writer writer = world_.OpenWriter();
  EXPECT_THAT(writer.Put({.ids = ids,
                          .x = x,
                          .y = y,
                          .z = x,
                          .radius = radius,
                          .lifetime_seconds = lifetime,
                          .fields = {{"mana", x}, {"hp", hp}}}),
              Fails(Code::kInvalidArgument, "row 5: field \"hp\" is inf"));
  ASSERT_OK(writer.Close());
  const Snapshot all = Must(world_.Scan({.order = Order::kId}));
  EXPECT_TRUE(BodiesOf(all) == model_);
  for (const Row row : all) ASSERT_EQ(row.lifetime_seconds(), row.radius() * 1000);
}

TEST_F(Volume, EachQueryOfASplitBatchKeepsItsOwnFilters) {
  ChangeMany(1000);
  std::vector<Circle> spheres;
  QueryOptions options = {.columns = kStoredColumns};
  for (int i = 0; i < 1000; ++i) {
    spheres.push_back({Anywhere(), 12});
    options.wheres.push_back(AnyWhere());
    options.excluded_each.push_back(AnyIds(i % 100 == 7 ? 5000 : Below(3) * 20));
  }
  const Answers answers = Must(world_.QueryBatch(spheres, options));
  for (size_t i = 0; i < spheres.size(); ++i) {
    ASSERT_EQ(BodiesOf(answers[i]), Within(spheres[i], options.wheres[i], options.excluded_each[i]))
        << i;
  }
  EXPECT_GT(answers.entities.size(), 3000);
}

TEST_F(Volume, SharedListsAreNotCutEvenIfTheyAreAsLongAsTheBatch) {
  ChangeMany(1000);
  const Client one_by_one(server_.address(), {.limits = {.max_queries = 1}});
  const std::vector<Circle> spheres = {{Anywhere(), 99}, {Anywhere(), 30}};
  const QueryOptions options = {.columns = {.position = true, .fields = {"mana", "hp"}},
                                .where = {{"hp", 0, 8}, {"mana", 0, 8}},
                                .excluded = {model_.begin()->first, model_.rbegin()->first}};
  const Answers answers = Must(one_by_one.world("tower").QueryBatch(spheres, options));
  for (size_t i = 0; i < spheres.size(); ++i) {
    EXPECT_EQ(BodiesOf(answers[i]), Within(spheres[i], options.where, options.excluded));
  }
  const Found found = Must(one_by_one.world("tower").Get(options.excluded, {options.columns}));
  EXPECT_EQ(BodiesOf(found), Bodies({*model_.begin(), *model_.rbegin()}));
}

TEST_F(Volume, ViewsHoldWhatBruteForceFinds) {
  ViewStream stream =
      world_.OpenViews({.columns = {.position = true, .all_fields = true}, .on_request = true});
  // Together they pass the limit of a request.
  std::vector<View> views;
  for (ViewId id = 0; id < 60; ++id) {
    Ids excluded = AnyIds(30);
    excluded.integers.resize(id % 3 == 0 ? 1000 : 30, kIds);
    views.push_back({.range = Circle{Anywhere(), 9}, .where = AnyWhere(), .excluded = excluded});
    ASSERT_OK(stream.Put(id, views.back()));
  }
  std::vector<Bodies> told(views.size());
  for (int step = 0; step < 30; ++step) {
    ChangeMany(60);
    const uint64_t request = stream.RequestRound();
    for (uint64_t answered = 0; answered < request;) {
      const Round* round = stream.Wait(absl::Minutes(1));
      ASSERT_NE(round, nullptr) << stream.status();
      answered = round->request;
      for (const ViewEvent& event : round->events) {
        const auto [id, body] = *BodiesOf(std::vector{event.entity}).begin();
        if (event.kind != ViewEvent::kLeave) {
          told[event.view][id] = body;
        } else {
          ASSERT_EQ(told[event.view].extract(id).mapped(), body);
        }
      }
    }
    for (ViewId id = 0; id < views.size(); ++id) {
      const View& view = views[id];
      ASSERT_EQ(told[id], Within(std::get<Circle>(view.range), view.where, view.excluded));
      ASSERT_EQ(BodiesOf(stream.contents(id)), told[id]);
    }
  }
}

TEST_F(Volume, OffsetsAndReachHaveAThirdAxis) {
  Batch batch;
  batch.Put(1, {0, 0, 0}).Put(2, {1, 2, 2}, {.fields = {{"hp", 1}}}).Put(3, {0, 0, -1});
  Must(world_.Update(batch));
  const Answer near = Must(world_.Query(BoxAround{1, 5, 5, 1}, {.columns = {.offset = true}}));
  ASSERT_EQ(near.ids, Ids({3}));
  EXPECT_EQ(near[0].offset(), (Point{0, 0, -1}));

  const Neighborhoods all = Must(world_.Neighbors({.k = 1,
                                                   .columns = {.offset = true},
                                                   .subject_where = {{.field = "hp", .max = 0}},
                                                   .neighbor_where = {{.field = "hp", .min = 1}}}));
  ASSERT_EQ(all.size(), 2);
  EXPECT_EQ(all[0][0].offset, (Point{1, 2, 2}));
  EXPECT_EQ(all[1][0].offset, (Point{1, 2, 3}));
}

TEST_F(Volume, OwnersAreAColumnAndAFilter) {
  Writer writer = world_.OpenWriter({.name = "north"});
  ASSERT_OK(writer.Put(1, {0, 0, 0}));
  ASSERT_OK(writer.Put(2, {0, 0, 0}, {.own = true}));
  ASSERT_OK(writer.Put(3, {0, 0, 0}, {.own = true, .fields = {{"hp", 1}}}));
  ASSERT_OK(writer.Flush());
  EXPECT_THAT(Must(world_.Scan({.columns = {.owner = true}, .order = Order::kId})).owners,
              ElementsAre("", "north", "north"));
  EXPECT_EQ(Must(world_.Scan({.where = {{"hp", 0, 0}}, .owner = "north"})).ids, Ids({2}));
  EXPECT_THAT(world_.Scan({.owner = "south"}), Fails(Code::kNotFound, "south"));
}

TEST_F(Volume, BadQueriesAreNamed) {
  const auto refused = [](const char* words) { return Fails(Code::kInvalidArgument, words); };
  const std::vector<Circle> two = {{{0, 0, 0}, 1}, {{0, 0, 0}, 1}};
  EXPECT_THAT(world_.Query(Circle{{0, 0}, 1}), refused("is a volume"));
  EXPECT_THAT(world_.Query(BoxAround{1, 1, 1}), refused("half_depth"));
  EXPECT_THAT(world_.Query(Box({0, 0, 0}, {1, 1})), refused("only one corner"));
  EXPECT_THAT(world_.QueryBatch(std::vector<Circle>{two[0], {{0, 0}, 1}}), refused("row 1"));
  EXPECT_THAT(world_.QueryBatch(two, {.wheres = {{}}}), refused("one for each"));
  EXPECT_THAT(world_.QueryBatch(two, {.excluded = {1}, .excluded_each = {{}, {}}}),
              refused("not both"));
  EXPECT_THAT(world_.QueryBatch(two, {.excluded_each = {{1}, {"ann"}}}), refused("row 1"));
  EXPECT_THAT(world_.Query(two[0], {.excluded = {"\xff"}}), refused("UTF-8"));
  EXPECT_THAT(world_.Query(two[0], {.where = {{"\xff"}}}), refused("no field"));
  EXPECT_THAT(world_.OpenViews().Put(1, {.excluded = {1, "ann"}}), refused("mixed"));
  EXPECT_OK(world_.QueryBatch(std::vector<Circle>()).status());
}

TEST_F(Volume, AWriterRefusesWhatDoesNotSuitItsWorldAndGoesOn) {
  const auto refused = [](const char* words) { return Fails(Code::kInvalidArgument, words); };
  Writer volume = world_.OpenWriter();
  EXPECT_THAT(volume.Put(1, {0, 0}), refused("is a volume, but got no z"));
  EXPECT_THAT(volume.Put(1, Box({0, 0, 0}, {1, 1})), refused("max_z"));
  EXPECT_THAT(volume.Put(1, Box({0, 0, 1}, {1, 1, 0})), refused("max_z is 0, less than z"));
  EXPECT_THAT(volume.Put(1, {0, 0, std::nan("")}), refused("z is NaN"));
  EXPECT_THAT(volume.Put(1, {0, 0, 0}, {.radius = -1}), refused("radius is -1"));
  EXPECT_THAT(volume.Put(1, Box({0, 0, 0}, {0, 0, 1}), {.radius = 1}), refused("a box cannot"));
  EXPECT_THAT(volume.Set(1, {.lifetime_seconds = -1}), refused("lifetime_seconds is -1"));
  EXPECT_THAT(volume.Set(1, {.fields = {{"xp", 1}}}), refused("no field \"xp\"; it has hp, mana"));
  EXPECT_THAT(volume.Set(1, {.fields = {{"hp", 1}, {"hp", 2}}}), refused("twice"));

  Writer plane = Must(client_.CreateWorld("plane")).OpenWriter();
  EXPECT_THAT(plane.Put(1, {0, 0, 0}), refused("is a plane, but got z"));
  EXPECT_THAT(plane.Put(1, Box({170, 0}, {-170, 1})), refused("less than x"));

  const WorldSettings one_seam = {.bounds = Box({0, 0}, {9, 9}), .wrap_axes = "y"};
  Writer drum = Must(client_.CreateWorld("drum", one_seam)).OpenWriter();
  EXPECT_THAT(drum.Put(1, Box({0, 0}, {1, 1})), refused("wrapping"));

  Writer earth = Must(client_.CreateWorld("earth", {.space = Space::kEarth})).OpenWriter();
  EXPECT_THAT(earth.Put(1, {0, 90.0000001}), refused("y is 90.0000001, but a latitude"));
  EXPECT_THAT(earth.Put(1, {361, 0}), refused("a longitude"));
  EXPECT_THAT(earth.Put(1, {0, 0, 100}), refused("altitude"));
  EXPECT_THAT(earth.Put(1, Box({0, 1}, {1, 0})), refused("less than y"));

  Writer unaware = client_.world("earth").OpenWriter();
  AwaitSettings([&] { return unaware.Put(1, {0, 1e16}); }, "a latitude");
  EXPECT_THAT(unaware.Put(1, {0, 91}), refused("a latitude"));
  EXPECT_THAT(unaware.Put(1, {0, 0, 100}), refused("altitude"));
  EXPECT_THAT(unaware.Put(1, {0, 0}, {.fields = {{"hp", 1}}}), refused("no field"));

  for (Writer* writer : {&volume, &plane, &drum, &earth, &unaware}) EXPECT_OK(writer->Close());
  for (const WorldInfo& world : Must(client_.ListWorlds())) EXPECT_EQ(world.entity_count, 0);
}

TEST(EarthWorld, TakesBoxesAcrossTheAntimeridian) {
  const ServerProcess server;
  const Client client(server.address());
  const World earth = Must(client.CreateWorld("earth", {.space = Space::kEarth}));
  EXPECT_EQ(Must(earth.Show()).settings, WorldSettings{.space = Space::kEarth});
  const Box pacific({170, 0}, {-170, 10});
  Writer writer = client.world("earth").OpenWriter();
  AwaitSettings([&] { return writer.Put(1, {0, 1e16}); }, "a latitude");
  ASSERT_OK(writer.Put(1, pacific));
  ASSERT_OK(writer.Put(2, {190, 5}));
  ASSERT_OK(writer.Close());
  Must(client.world("earth").Update(Batch().Put(3, pacific).Put(4, {0, 5})));

  const Answer found = Must(earth.Query(pacific, {.columns = kStoredColumns, .order = Order::kId}));
  ASSERT_EQ(found.ids, Ids({1, 2, 3}));
  EXPECT_EQ(found[0].box(), pacific);
  EXPECT_EQ(found[1].position(), (Point{-170, 5}));
}

}  // namespace
}  // namespace nearfield::test
