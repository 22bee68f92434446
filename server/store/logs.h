// What a store has of one world: some logs of records, and a root that holds the world's state and
// says which of those records count. A save may take many small writes, and yet happens at one
// moment, when its root is written.
//
//   Logs logs("arena");
//   logs.Append(log, record);
//   logs.Commit(state);
//   while (!logs.idle()) store.Write({{logs.TakeWrite()}});
//
// It knows only the bytes of a record, and keeps none that it has handed to the store.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/store/store.h"
#include "server/world/change_set.h"

namespace nearfield::server {

class Logs {
 public:
  // About the most that one write adds, unless told otherwise. A larger one gains little.
  static constexpr size_t kWriteBytes = size_t{2} << 20;

  // Of a world that is to replace any of its name. Its first write must have its first commit.
  explicit Logs(std::string world);

  // Passes on the state, which is empty for a world of format 1, and then each record, log by log.
  // DATA_LOSS if one of those calls fails, or unless all was exactly as it was written. A record of
  // format 1 may be the whole world, so `on_format_1` can take those piece by piece instead.
  using OnPiece = std::function<absl::Status(std::string_view bytes, bool last)>;
  static absl::StatusOr<Logs> Read(
      Store& store, std::string world, absl::FunctionRef<absl::Status(std::string_view)> on_state,
      absl::FunctionRef<absl::Status(LogId, std::string_view)> on_record,
      const OnPiece& on_format_1 = nullptr);

  // The one write that makes a checked copy of a world. `edit` may change its state and each record
  // of kFormat1Log.
  static absl::StatusOr<WorldWrite> Copy(
      Store& store, const std::string& world,
      absl::FunctionRef<void(std::string&)> edit = [](std::string&) {});

  void Append(LogId log, std::string record);

  // The records that the log had at BeginFold stop counting with the first commit after EndFold.
  void BeginFold(LogId log);
  void EndFold(LogId log);

  // Nothing more may be appended until `committing` is false again.
  void Commit(std::string_view state);

  bool committing() const { return !queue_.empty() && queue_.back().number == kRoot; }
  bool has_full_write() const { return queued_bytes_ >= kWriteBytes; }
  bool idle() const { return queue_.empty() && garbage_.empty(); }

  // The writes must be stored in the order in which they are taken.
  WorldWrite TakeWrite(size_t most_bytes = kWriteBytes);

 private:
  class Reader;

  static constexpr int64_t kRoot = 0;

  struct Stored {
    int64_t number;
    size_t bytes;
    uint64_t checksum = 0;
  };

  struct Log {
    std::vector<Stored> pieces;
    uint64_t checksum = 0;  // The sum of theirs.
    size_t folding = 0;     // How many of them the fold under way will replace.
    int64_t last = 0;       // Counting from 1 within the log.
  };

  uint64_t ChecksumOf(int64_t number, bool last, std::string_view bytes) const;
  void Note(int64_t number, bool last, std::string_view bytes);
  void EraseSome(WorldWrite& write, size_t most_written, size_t& bytes);

  std::string world_;
  uint64_t seed_;
  Head head_;
  std::map<LogId, Log> logs_;
  std::list<Piece> queue_;
  size_t queued_bytes_ = 0;
  std::vector<Stored> folded_;   // They count until the next root is written.
  std::vector<Stored> garbage_;  // These no longer do, or never did.
};

}  // namespace nearfield::server
