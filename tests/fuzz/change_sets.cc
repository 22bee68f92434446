// The change-set reader. An input is one world's change sets, as the store gives them once it has
// checked their checksum. A world that loads must then work, and save what can be loaded again.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/store/format.h"
#include "tests/fuzz/target.h"
#include "tests/server/world/test_writer.h"

namespace nearfield::fuzz {
namespace {

using server::At;
using server::BatchBuilder;
using server::IdType;
using server::TestWriter;
using server::World;

constexpr absl::Duration kInterval = absl::Seconds(1);
constexpr absl::Time kStart = absl::FromUnixSeconds(1'000'000);

// A world, with the change sets that a store would have of it.
class SavedWorld : public server::TestWorld {
 public:
  SavedWorld(std::shared_ptr<World> world, std::vector<std::string> change_sets)
      : TestWorld(std::move(world)), disk(std::move(change_sets)) {
    now = kStart;
  }

  void Save() {
    get()->SaveSoon();
    const std::optional<server::ChangeSet> save = get()->Settle(now).save;
    if (!save) return;
    if (save->base) disk.clear();
    disk.push_back(EncodeChangeSet(*save));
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

  std::vector<std::string> disk;
};

void CheckReads(const SavedWorld& world) {
  const size_t size = world->Describe(10).size;
  Require(world.All().size() == size, "a scan finds every entity");
  Require(world.Ids({.radius = server::kInfinity}).size() == size, "a query finds every entity");
  NeighborsIn(world->Read(), {.radius = 5});
}

std::shared_ptr<World> Load(const std::vector<server::ChangeSet>& saves, absl::Time now) {
  return World::Restore("test", saves, kInterval, now);
}

// Only a forged world starts so near the limit that it can count past it, and then be refused.
bool CountsNearTheLimit(const server::ChangeSet& save) {
  uint64_t most = std::max({save.tick.number, save.roster.owners, save.roster.generations});
  for (const server::Writer& writer : save.roster.writers) {
    most = std::max({most, writer.marks.applied, writer.mailbox.posted()});
  }
  return most > server::kMostCounted - 1'000'000;
}

}  // namespace

void Run(std::string_view input) {
  std::vector<std::string> change_sets = Split(input);
  const auto saves = server::DecodeWorld(change_sets);
  // The host takes only the settings of an ephemeral world.
  if (!saves.ok() || saves->front().settings.ephemeral) return;
  SavedWorld world(Load(*saves, kStart), std::move(change_sets));
  CheckReads(world);
  for (const server::Writer& writer : saves->back().roster.writers) {
    world.Write({.name = writer.name, .generation = writer.generation, .worker = writer.worker}, 2);
  }
  world.Write({.name = "new"}, 7);
  world.now += absl::Hours(1);
  world.Save();
  CheckReads(world);

  const auto again = server::DecodeWorld(world.disk);
  if (!again.ok() && CountsNearTheLimit(saves->back())) return;
  Require(again.ok(), "what a world saves can be read: " + again.status().ToString());
  CheckReads(SavedWorld(Load(*again, world.now), {}));
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const server::WorldSettings& settings : std::vector<server::WorldSettings>{
           {},
           {.bounds = server::Box{{0, 0}, {10, 10}}, .wrap = true},
           {.cell_size = 2, .id_type = IdType::kString},
           {.workers = 1},
           {.id_type = IdType::kString, .workers = 1, .tick_deadline_seconds = 1}}) {
    const auto fresh = std::make_shared<World>("test", settings, 1, kInterval);
    SavedWorld world(fresh, {EncodeChangeSet(fresh->Empty())});
    seeds.push_back(Join(world.disk));
    std::vector<server::Change> rows;
    for (int i = 10; i < 22; ++i) {
      rows.push_back({world.IdOf(i), settings.wrap ? At(i, 1) : server::Box{{0, 0}, {1.0 * i, 1}}});
    }
    TestWriter unnamed(world, {});
    Require(unnamed.Send(BatchBuilder().Put(rows)).ok(), "the seed's entities are put");
    for (const int first : {1, 2, 11}) {
      world.Save();
      seeds.push_back(Join(world.disk));
      world.Write({first == 2 ? "b" : "a", 0, {5, first == 1}, settings.stepped() && first != 2},
                  first);
    }
    seeds.push_back(Join(world.disk));
  }
  return seeds;
}

}  // namespace nearfield::fuzz
