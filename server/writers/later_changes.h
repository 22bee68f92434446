// What has changed since a reload, kept for as long as some writer may yet resend batches from
// before it. Rows of those batches that would undo a later change are skipped.
//
// Thread-safe. Its mutex comes after the ownership mutex, and before the population's locks.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "server/columns/strings.h"
#include "server/entities/batch.h"
#include "server/entities/population.h"
#include "server/index/buffer.h"
#include "server/limits/memory_quota.h"

namespace nearfield::server {

class LaterChanges {
 public:
  // A key is a byte that says which part of an entity changed, and the entity's id. Its order is
  // that of the last batch to change it.
  struct Entries {
    Strings keys;
    Buffer<uint64_t> orders;
  };

  // How many entries an entity can have, besides that of its removal, in a world with `fields`.
  static size_t PartsOfEntity(uint16_t fields);

  // The most that it takes to note one part of an entity, and all that a batch changes.
  static size_t BytesToNote(size_t id_bytes);
  static size_t BytesToNote(const Batch& batch);

  void Restore(const Entries& entries);
  void ChargeTo(MemoryQuota& quota);

  // Batches from this one on are new since the reload. It is set before the first.
  void set_first_order(uint64_t order) { first_order_ = order; }

  // What a save should hold, and whether that is every entry. It is with `all`, or after Clear.
  // Otherwise it is those since the last call.
  std::pair<Entries, bool> Take(bool all);

  // For rows of the batch numbered `order`: lists in `outcome` those that are superseded, calls
  // `apply` with each run of the others, and notes what that changed. It takes the memory for that
  // out of `room`, and notes nothing if that is null.
  void Apply(const Group& group, RowRange rows, uint64_t order, Charge* room, Outcome& outcome,
             absl::FunctionRef<void(RowRange)> apply);

  size_t size() const;
  // This one takes no lock.
  size_t bytes() const { return bytes_; }
  void Clear();

 private:
  bool IsSuperseded(Id id, std::string_view parts, uint64_t order) const;
  void Note(Id id, std::string_view parts, uint64_t order);

  mutable std::mutex mutex_;
  uint64_t first_order_ = 0;
  absl::flat_hash_map<std::string, uint64_t> orders_;
  Entries unsaved_;
  bool cleared_ = false;
  std::atomic<size_t> bytes_ = 0;
  Charge charge_{MemoryQuota::Unlimited()};
};

}  // namespace nearfield::server
