// An update stream that runs on the test's own thread, and keeps what it is told.
//
//   TestWriter writer(world, {.name = "a"});
//   writer.Send(BatchBuilder().Own({{1, At(0, 0)}}));
//   EXPECT_EQ(writer.marks.applied, 1);

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "server/writers/writer_link.h"
#include "tests/server/world/test_world.h"

namespace nearfield::server {

class TestWriter {
 public:
  TestWriter(const TestWorld& world, const Opening& opening, uint64_t heard = 0);
  ~TestWriter() { link.Disconnect(world_.now); }

  // Sends the next batch, and does what Pump does.
  absl::Status Send(const BatchBuilder& batch, uint64_t commit_tick = 0);
  absl::Status Commit(uint64_t tick) { return Send({}, tick); }
  void Close();
  // Sends a message with no batch.
  absl::Status Beat();

  // Goes as far as it can, publishing any tick that is due. OK unless the stream has failed.
  absl::Status Pump();

  // Why the stream failed, which must be with `code`.
  std::string Failure(absl::StatusCode code);

  // From all the notices so far.
  Names Listed(IdList Outcome::*list) const;
  Names Listed(IdList Notice::*list) const;

  static constexpr size_t kMaxTickBytes = 1000;

  WriterLink link;
  uint64_t sequence = 0;
  std::optional<Opened> opened;
  Marks marks;
  uint64_t last_notice = 0;
  std::vector<Notice> notices;
  std::map<uint64_t, uint64_t> orders;  // By batch.
  bool confirms = false;                // Its messages say what it has heard.
  const bool settles;  // In a saved world that is left to the test, which must store the saves.

 private:
  const TestWorld& world_;
};

}  // namespace nearfield::server
