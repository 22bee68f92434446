// The reader of saves. An input is one world's state and records, each after the number of its log,
// with checksums that match. A world that loads must then work, and save what can be loaded again.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/store/format.h"
#include "tests/fuzz/target.h"
#include "tests/server/store/memory_store.h"
#include "tests/server/world/test_writer.h"

namespace nearfield::fuzz {
namespace {

using server::At;
using server::BatchBuilder;
using server::IdType;
using server::LoadedWorld;
using server::Logs;
using server::MemoryStore;
using server::TestWriter;
using server::World;

constexpr absl::Duration kInterval = absl::Seconds(1);
constexpr absl::Time kStart = absl::FromUnixSeconds(1'000'000);

// A world, with the store that it is saved in.
class SavedWorld : public server::TestWorld {
 public:
  SavedWorld(LoadedWorld loaded, MemoryStore store)
      : TestWorld(loaded.world), disk(std::move(store)), logs(std::move(loaded.logs)) {
    now = kStart;
  }

  void Save() {
    get()->SaveSoon();
    const std::optional<server::ChangeSet> save = get()->Settle(now).save;
    if (!save) return;
    for (const server::WorldWrite& write : WritesOf(*save, logs)) disk.Write({&write, 1});
    get()->OnStored();
  }

  server::Name IdOf(int number) const {
    if (get()->settings().id_type == IdType::kInt) return number;
    return std::to_string(number).c_str();
  }

  // Has the writer open, change a few entities, and be cut off.
  void Write(const server::Opening& opening, int first) {
    TestWriter writer(*this, opening);
    Save();
    if (!writer.Pump().ok() || !writer.opened) return;
    writer.sequence = writer.marks.received;
    BatchBuilder batch;
    batch.Own({{IdOf(first), At(first, 2), 5, "data", 9}, {IdOf(first + 1), At(3, 4), 0, "", 0}});
    batch.Handover({IdOf(first)}, opening.name).Remove({IdOf(first - 1)}, /*force=*/true);
    writer.Send(batch, opening.worker ? writer.opened->open_tick : 0).IgnoreError();
    Save();
    writer.Pump().IgnoreError();
  }

  MemoryStore disk;
  Logs logs;
};

void CheckReads(const SavedWorld& world) {
  const size_t size = world->Describe(10).size;
  Require(world.All().size() == size, "a scan finds every entity");
  Require(world.Ids({.radius = server::kInfinity}).size() == size, "a query finds every entity");
  NeighborsIn(world->Read(), {.radius = 5});
}

MemoryStore StoreOf(std::string_view input) {
  const std::vector<std::string> parts = Split(input);
  Logs logs("test");
  for (size_t i = 1; i < parts.size(); ++i) {
    if (!parts[i].empty()) logs.Append(parts[i].front(), parts[i].substr(1));
  }
  logs.Commit(parts.empty() ? "" : parts.front());
  MemoryStore store;
  store.Write({{logs.TakeWrite(SIZE_MAX)}});
  return store;
}

std::string InputOf(MemoryStore& store) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view part) {
    parts.emplace_back(part);
    return absl::OkStatus();
  };
  const auto add_record = [&](server::LogId log, std::string_view bytes) {
    return add(std::string(1, static_cast<char>(log)).append(bytes));
  };
  Require(Logs::Read(store, "test", add, add_record).ok(), "a seed can be read");
  return Join(parts);
}

absl::StatusOr<LoadedWorld> Load(MemoryStore& store, absl::Time now) {
  return LoadWorld(store, "test", kInterval, now);
}

// Only a forged world starts so near the limit that it can count past it, and then be refused.
bool CountsNearTheLimit(World& world) {
  server::Roster& roster = world.intake()->roster();
  const server::RosterState state = roster.BeginSave();
  uint64_t most =
      std::max({world.Read().tick().value_or(0), state.owners, state.generations, state.orders});
  for (const auto& [name, writer] : roster.writers()) {
    most = std::max({most, writer->marks.applied, writer->mailbox.posted()});
  }
  return most > server::kMostCounted - 1'000'000;
}

}  // namespace

void Run(std::string_view input) {
  MemoryStore store = StoreOf(input);
  absl::StatusOr<LoadedWorld> loaded = Load(store, kStart);
  // The host takes only the settings of an ephemeral world.
  if (!loaded.ok() || loaded->world->settings().ephemeral) return;
  SavedWorld world(*std::move(loaded), store);
  CheckReads(world);
  std::vector<server::Opening> openings;
  for (const auto& [name, writer] : world->intake()->roster().writers()) {
    openings.push_back(
        {.name = writer->name, .generation = writer->generation, .worker = writer->worker});
  }
  for (const server::Opening& opening : openings) world.Write(opening, 2);
  world.Write({.name = "new"}, 7);
  world.now += absl::Hours(1);
  world.Save();
  CheckReads(world);

  absl::StatusOr<LoadedWorld> again = Load(world.disk, world.now);
  if (!again.ok() && CountsNearTheLimit(*Load(store, kStart)->world)) return;
  Require(again.ok(), "what a world saves can be read: " + again.status().ToString());
  CheckReads(SavedWorld(*std::move(again), {}));
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const server::WorldSettings& settings : std::vector<server::WorldSettings>{
           {},
           {.bounds = server::Box{{0, 0}, {10, 10}}, .wrap = true},
           {.cell_size = 2, .id_type = IdType::kString},
           {.workers = 1},
           {.id_type = IdType::kString, .workers = 1, .tick_deadline_seconds = 1}}) {
    MemoryStore store;
    Logs logs("test");
    store.Write(WritesOf(World("test", settings, 1, kInterval).Empty(), logs));
    SavedWorld world(Load(store, kStart).value(), store);
    seeds.push_back(InputOf(world.disk));
    std::vector<server::Change> rows;
    for (int i = 10; i < 22; ++i) {
      rows.push_back({world.IdOf(i), settings.wrap ? At(i, 1) : server::Box{{0, 0}, {1.0 * i, 1}}});
    }
    TestWriter unnamed(world, {});
    Require(unnamed.Send(BatchBuilder().Put(rows)).ok(), "the seed's entities are put");
    for (const int first : {1, 2, 11}) {
      world.Save();
      seeds.push_back(InputOf(world.disk));
      world.Write({first == 2 ? "b" : "a", 0, {5, first == 1}, settings.stepped() && first != 2},
                  first);
    }
    seeds.push_back(InputOf(world.disk));
  }
  return seeds;
}

}  // namespace nearfield::fuzz
