// A saved world, with a store in memory standing in for the disk.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "tests/server/store/memory_store.h"
#include "tests/server/world/test_writer.h"

namespace nearfield::server {

inline constexpr absl::Duration kInterval = absl::Seconds(1);

class SavedWorld : public TestWorld {
 public:
  explicit SavedWorld(const WorldSettings& settings = {})
      : TestWorld(std::make_shared<World>("test", settings, 1, kInterval)) {
    Store(get()->Empty());
  }

  // Takes the save that is due, if one is, and returns whether one was.
  bool BeginSave() {
    writing = get()->Settle(now).save;
    return writing.has_value();
  }

  void EndSave() {
    Store(*writing);
    get()->OnStored();
  }

  void Save() {
    if (get()->SaveSoon() && BeginSave()) EndSave();
  }

  // Lets `time` pass, and stores the saves that are then due.
  void Wait(absl::Duration time) {
    now += time;
    while (get()->SettlementDue() <= now) {
      if (BeginSave()) EndSave();
    }
    TestWorld::Wait({});
  }

  // Every stream must have ended.
  void Crash() {
    const absl::Time time = now;
    LoadedWorld loaded = LoadWorld(disk, "test", kInterval, time).value();
    static_cast<TestWorld&>(*this) = TestWorld(loaded.world);
    logs = std::move(loaded.logs);
    now = time;
  }

  std::unique_ptr<TestWriter> Open(const Opening& opening, uint64_t heard = 0) {
    auto writer = std::make_unique<TestWriter>(*this, opening, heard);
    if (!writer->opened) Save();
    EXPECT_TRUE(writer->Pump().ok());
    writer->sequence = writer->marks.received;
    return writer;
  }

  // Of the latest save: how many entities and writers it has in `log`.
  size_t RowsIn(LogId log) const {
    size_t rows = 0;
    for (const Record& record : writing->records) {
      if (record.log != log) continue;
      rows += record.entities.size() + record.writers.size() + record.later_changes.orders.size();
    }
    return rows;
  }

  MemoryStore disk;
  Logs logs{"test"};
  std::optional<ChangeSet> writing;

 private:
  void Store(const ChangeSet& save) {
    for (const WorldWrite& write : WritesOf(save, logs)) disk.Write({&write, 1});
  }
};

}  // namespace nearfield::server
