// A saved world, with a list of encoded change sets standing in for the disk.

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "server/store/format.h"
#include "tests/server/world/test_writer.h"

namespace nearfield::server {

inline constexpr absl::Duration kInterval = absl::Seconds(1);

class SavedWorld : public TestWorld {
 public:
  explicit SavedWorld(const WorldSettings& settings = {})
      : TestWorld(std::make_shared<World>("test", settings, 1, kInterval)),
        disk({EncodeChangeSet(get()->Empty())}) {}

  // Takes the save that is due, if one is, and returns whether one was.
  bool BeginSave() {
    writing = get()->Settle(now).save;
    return writing.has_value();
  }

  void EndSave() {
    if (writing->base) disk.clear();
    disk.push_back(EncodeChangeSet(*writing));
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
    static_cast<TestWorld&>(*this) =
        TestWorld(World::Restore("test", DecodeWorld(disk).value(), kInterval, time));
    now = time;
  }

  std::unique_ptr<TestWriter> Open(const Opening& opening, uint64_t heard = 0) {
    auto writer = std::make_unique<TestWriter>(*this, opening, heard);
    if (!writer->opened) Save();
    EXPECT_TRUE(writer->Pump().ok());
    writer->sequence = writer->marks.received;
    return writer;
  }

  std::vector<std::string> disk;
  std::optional<ChangeSet> writing;
};

}  // namespace nearfield::server
