// What a Writer's changes do to a world, however they are batched and split.

#include <algorithm>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "tests/client/cpp/served_world.h"

namespace nearfield::test {
namespace {

// Makes random changes through a writer and to a model alike.
class RandomChanges {
 public:
  RandomChanges(IdType id_type, Writer& writer) : id_type_(id_type), writer_(writer) {}

  // A run of rows with the same verb and columns, given one by one or as columns.
  absl::Status MakeSome() {
    std::vector<Record> rows(1 + dice_.Below(dice_.Below(4) == 0 ? 300 : 4));
    const size_t length = dice_.Below(20);
    const bool equal_lengths = Flip();
    shape_ = {Flip(), dice_.Below(8) != 0, Flip(), Flip(), Flip(), Flip()};
    for (Record& row : rows) {
      row = {.id = NumberedId(id_type_, dice_.Below(400)),
             .box = dice_.AnyBox(5),
             .tags = dice_.Below(1000),
             .data = dice_.Bytes(equal_lengths ? length : dice_.Below(20)),
             .ttl_seconds = 3600.0 * dice_.Below(5)};
      if (!shape_.box) row.box.max = row.box.min;
    }
    if (dice_.Below(5) == 0) return Remove(rows, {.report_removed = Flip()});
    for (const Record& row : rows) ApplyToModel(row);
    if (Flip()) return WriteColumns(rows, equal_lengths);
    absl::Status status;
    for (const Record& row : rows) status.Update(WriteRow(row));
    return status;
  }

  const ModelWorld& model() const { return model_; }
  const Outcome& outcome() const { return outcome_; }

 private:
  struct Shape {
    bool move, position, box, tags, data, ttl;
  };

  bool Flip() { return dice_.Below(2) == 0; }

  absl::Status Remove(const std::vector<Record>& rows, const RemoveOptions& options) {
    Ids ids;
    for (const Record& row : rows) {
      ids.push_back(row.id);
      if (model_.entities.erase(row.id) && options.report_removed)
        outcome_.removed.push_back(row.id);
    }
    return ids.size() == 1 ? writer_.Remove(ids[0], options) : writer_.RemoveAll(ids, options);
  }

  void ApplyToModel(const Record& row) {
    if ((shape_.move || !shape_.position) && !model_.entities.contains(row.id)) {
      return outcome_.absent.push_back(row.id);
    }
    Record& entity = model_.entities[row.id];
    entity.id = row.id;
    if (shape_.position) entity.box = row.box;
    if (shape_.tags) entity.tags = row.tags;
    if (shape_.data) entity.data = row.data;
    if (shape_.ttl) entity.ttl_seconds = row.ttl_seconds;
  }

  absl::Status WriteRow(const Record& row) {
    Attributes attributes;
    if (shape_.tags) attributes.tags = row.tags;
    if (shape_.data) attributes.data = row.data;
    if (shape_.ttl) attributes.ttl_seconds = row.ttl_seconds;
    const auto write = [&](const auto& place) {
      return shape_.move ? writer_.Move(row.id, place, attributes)
                         : writer_.Put(row.id, place, attributes);
    };
    if (!shape_.position) return writer_.Set(row.id, attributes);
    return shape_.box ? write(row.box) : write(row.box.min);
  }

  absl::Status WriteColumns(const std::vector<Record>& rows, bool equal_lengths) {
    Entities table;
    std::vector<uint32_t> lengths;
    for (const Record& row : rows) {
      table.ids.push_back(row.id);
      if (shape_.position) {
        table.x.push_back(row.box.min.x);
        table.y.push_back(row.box.min.y);
      }
      if (shape_.position && shape_.box) {
        table.max_x.push_back(row.box.max.x);
        table.max_y.push_back(row.box.max.y);
      }
      if (shape_.tags) table.tags.push_back(row.tags);
      if (shape_.ttl) table.ttl_seconds.push_back(row.ttl_seconds);
      if (shape_.data && !equal_lengths) lengths.push_back(row.data.size());
      table.data += row.data;
    }
    EntityColumns columns{table.ids.integers, table.ids.strings, table.x,   table.y,
                          table.max_x,        table.max_y,       table.tags};
    if (shape_.data) columns.data = table.data;
    columns.data_lengths = lengths;
    columns.ttl_seconds = table.ttl_seconds;
    return shape_.move ? writer_.Move(columns) : writer_.Put(columns);
  }

  IdType id_type_;
  Writer& writer_;
  Dice dice_{4};
  Shape shape_{};
  ModelWorld model_;
  Outcome outcome_;
};

void ExpectRandomChangesToMatchAModel(const Client& client, const WriterOptions& options) {
  for (const IdType id_type : {IdType::kInt, IdType::kString}) {
    const World world = Must(client.CreateWorld("random", {.id_type = id_type}));
    Writer writer = world.OpenWriter(options);
    RandomChanges changes(id_type, writer);
    for (int round = 0; round < 30; ++round) {
      for (int i = 0; i < 50; ++i) ASSERT_OK(changes.MakeSome());
      ASSERT_OK(writer.Flush());
      ASSERT_EQ(Contents(world), changes.model().Scan()) << "round " << round;
    }
    const Outcome outcome = writer.TakeOutcome();
    EXPECT_EQ(outcome.absent, changes.outcome().absent);
    EXPECT_EQ(outcome.removed, changes.outcome().removed);
    ASSERT_OK(world.Drop());
  }
}

using Writers = ServedWorld;

TEST_F(Writers, RandomChangesMatchAModel) { ExpectRandomChangesToMatchAModel(client_, {}); }

TEST_F(Writers, RandomChangesMatchAModelThroughATinyBuffer) {
  ExpectRandomChangesToMatchAModel(client_, {.max_buffered_bytes = 4000});
}

TEST(Writer, StaysUnderTheServersLimits) {
  const ServerProcess server({"--max-request-size", "2048", "--max-groups", "3"});
  const Client client(server.address(), {.limits = {.max_request_size = 2048, .max_groups = 3}});
  ExpectRandomChangesToMatchAModel(client, {});
}

TEST_F(Writers, TakeOneCallLargerThanARequestAndTheBuffer) {
  std::vector<uint64_t> ids(800'000);
  std::iota(ids.begin(), ids.end(), 0);
  const std::vector<double> x(ids.begin(), ids.end());
  const std::vector<double> y(ids.rbegin(), ids.rend());
  Writer writer = world_.OpenWriter({.max_buffered_bytes = 4 << 20});
  ASSERT_OK(writer.Put({.ids = ids, .x = x, .y = y}));
  ASSERT_OK(writer.Flush());

  const Snapshot all = Must(world_.Scan({.columns = {.position = true}, .order = Order::kId}));
  EXPECT_TRUE(all.ids.integers == ids && all.x == x && all.y == y);
}

TEST_F(Writers, SendWithoutBeingAsked) {
  Writer writer = world_.OpenWriter();
  for (int id = 0; id < 1000; ++id) ASSERT_OK(writer.Put(id, {0, 0}));
  EXPECT_TRUE(Eventually([&] { return Must(world_.Show()).entity_count == 1000; }));
}

TEST_F(Writers, GatherWhileTheServerIsBusyAndReportProgress) {
  Writer writer = world_.OpenWriter();
  ASSERT_OK(writer.Flush());
  server_.Pause();
  for (int id = 0; id < 1000; ++id) ASSERT_OK(writer.Put(id, {0, 0}));
  const uint64_t last = writer.EndBatch();
  EXPECT_LE(last, 2);
  EXPECT_EQ(writer.progress().applied, 0);
  EXPECT_GE(writer.progress().buffered_bytes, 1000 * 24);

  server_.Resume();
  ASSERT_TRUE(Eventually([&] { return writer.progress().stored == last; }));
  EXPECT_EQ(writer.progress().applied, last);
  EXPECT_EQ(writer.progress().buffered_bytes, 0);
  EXPECT_EQ(writer.progress().incarnation, Must(world_.Show()).incarnation);
  EXPECT_EQ(IdsIn(world_).size(), 1000);
}

TEST_F(Writers, DeliverEverythingWhenDestroyedOrReplaced) {
  {
    const WriterOptions patient{.linger = absl::Minutes(1)};
    Writer writer = world_.OpenWriter(patient);
    ASSERT_OK(writer.Put(1, {0, 0}));
    writer = world_.OpenWriter(patient);
    ASSERT_OK(writer.Put(2, {0, 0}));
  }
  EXPECT_EQ(IdsIn(world_), (Ids{1, 2}));
}

TEST_F(Writers, KeepEachThreadsOrder) {
  Writer writer = world_.OpenWriter({.max_buffered_bytes = 1 << 16});
  std::vector<std::thread> threads(4);
  for (size_t id = 0; id < threads.size(); ++id) {
    threads[id] = std::thread([&, id] {
      for (int step = 1; step <= 20'000; ++step) {
        ASSERT_OK(writer.Put(id, {1.0 * step, 0}));
        if (step % 1000 != 0) continue;
        ASSERT_OK(writer.Flush());
        ASSERT_THAT(Must(world_.Get({id})).x, testing::ElementsAre(step));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_F(Writers, ExactlyOneGetsEachPickup) {
  ASSERT_OK(RandomModel({.size = 5000}).PutInto(world_));
  const Ids pickups = IdsIn(world_);
  Writer players[] = {world_.OpenWriter(), world_.OpenWriter()};
  for (Writer& player : players) ASSERT_OK(player.RemoveAll(pickups, {.report_removed = true}));

  std::vector<uint64_t> taken;
  for (Writer& player : players) {
    ASSERT_OK(player.Flush());
    for (const Id& id : player.TakeOutcome().removed) taken.push_back(id.integer());
  }
  std::sort(taken.begin(), taken.end());
  EXPECT_EQ(taken, pickups.integers);
}

TEST_F(Writers, OnlyCountOutcomesPastTheirBound) {
  Writer writer = world_.OpenWriter({.max_outcome_ids = 2});
  for (int id = 0; id < 5; ++id) ASSERT_OK(writer.Move(id, {0, 0}));
  ASSERT_OK(writer.Flush());
  const Outcome outcome = writer.TakeOutcome();
  EXPECT_EQ(outcome.absent, (Ids{0, 1}));
  EXPECT_EQ(outcome.absent_not_listed, 3);
  EXPECT_EQ(writer.TakeOutcome().absent, Ids{});
}

}  // namespace
}  // namespace nearfield::test
