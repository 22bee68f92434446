// Puts the batches that a crash took from a live world back in their first order.
//
// Every batch gets a number in the world's order, which its writer keeps until it is stored. After
// a reload, new batches wait while the writers that were connected return, say which numbers they
// hold, and resend those batches in turn. A writer that takes too long is late: the others go on,
// and LaterChanges keeps it from undoing what they do.
//
// Not thread-safe: it is guarded by the roster's mutex.

#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "server/writers/writer.h"

namespace nearfield::server {

class Recovery {
 public:
  // For the writers to return, and then for each batch whose turn it is.
  static constexpr absl::Duration kWait = absl::Seconds(5);

  // A writer that may have batches to resend. StartWaiting must follow.
  void Add(Writer& writer, bool late);
  void StartWaiting(absl::Time now) { deadline_ = now + kWait; }

  // The writer has resumed, and its next batches have these numbers.
  void Resume(Writer& writer, std::span<const uint64_t> orders, absl::Time now);
  // It has been told that it may send them.
  void OnReady(const Writer& writer, absl::Time now);
  // It will resend nothing more.
  void Remove(const Writer& writer, absl::Time now);

  bool empty() const { return resenders_.empty(); }
  bool waiting() const { return !absent_.empty() || !turns_.empty(); }
  bool Has(const Writer& writer) const { return resenders_.contains(writer.owner); }
  bool Awaits(const Writer& writer) const;
  std::vector<Writer*> LateWriters() const;

  // Whether the writer's next batch must wait. If so, TakeReady returns its link when it need not.
  bool HoldsBack(const Writer& writer);
  std::vector<LinkId> TakeReady();

  // The number that the writer's next batch had before the crash, if it had one.
  std::optional<uint64_t> NextOrder(const Writer& writer) const;
  void EndBatch(const Writer& writer, absl::Time now);

  absl::Time Due() const { return waiting() ? deadline_ : absl::InfiniteFuture(); }
  // Gives up on those whom the others are waiting for, unless the delay is the server's own.
  void StopWaiting(absl::Time now);

 private:
  struct Resender {
    Writer* writer;
    std::deque<uint64_t> orders;  // Empty until it has resumed.
  };
  using Turn = std::pair<uint64_t, Owner>;

  // Whose batch may run while the others wait.
  Owner Next() const;
  bool LeaveQueue(const Resender& resender);

  std::map<Owner, Resender> resenders_;
  // A resender that is in neither of these is late.
  std::set<Owner> absent_;
  std::set<Turn> turns_;
  absl::Time deadline_ = absl::InfiniteFuture();
  std::set<LinkId> held_back_;
};

}  // namespace nearfield::server
