// A stream of changes to one world. It gathers them into batches and sends those by itself: at once
// while the stream is idle, and in bulk while it is busy.
//
//   Writer writer = world.OpenWriter();
//   absl::Status status = writer.Put(7, {3, 4}, {.tags = kPlayer});
//   status.Update(writer.Move({.ids = ids, .x = xs, .y = ys}));
//   status.Update(writer.Flush());  // Only if the next query must see them.
//
// Changes apply in the order of the calls. A call that takes changes returns
//   - INVALID_ARGUMENT for a bad row, which is left out. Every other row is taken, those of the
//     same call too, unless its columns do not fit together or its ids are of the wrong type;
//   - RESOURCE_EXHAUSTED, having taken nothing, if the buffer is full under WhenFull::kRefuse;
//   - status(), once the stream has broken.
//
// Thread-safe, though threads that write a lot are faster with a Writer each.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "nearfield/call.h"
#include "nearfield/geometry.h"
#include "nearfield/id.h"
#include "nearfield/updates.h"

namespace nearfield {

namespace internal {
class UpdateStream;
}  // namespace internal

enum class WhenFull {
  kWait,    // Blocks until there is room, the stream breaks, or Cancel is called.
  kRefuse,  // Never blocks. A call is taken whole if there is any room, however large it is.
};

struct WriterOptions {
  // Bounds the changes that the server has not yet stored.
  size_t max_buffered_bytes = size_t{32} << 20;
  WhenFull when_full = WhenFull::kWait;
  // Bounds each list of ids that waits for TakeOutcome. Further ids are only counted.
  size_t max_outcome_ids = 100'000;
  // Unless 0, the stream breaks with MustPutAgain() if the world has another incarnation. Pass that
  // of a broken Writer to the one that replaces it.
  uint64_t incarnation = 0;
  // How long the destructor waits for what is not yet stored.
  absl::Duration linger = absl::Seconds(5);
};

// Batches are numbered from 1.
struct WriterProgress {
  // Every batch up to this one is visible to queries.
  uint64_t applied = 0;
  // Every batch up to this one is as safe as the world can make it.
  uint64_t stored = 0;
  size_t buffered_bytes = 0;
  // The world's, or 0 while it is not known.
  uint64_t incarnation = 0;
};

class Writer {
 public:
  Writer(Writer&&) noexcept = default;
  Writer& operator=(Writer other) noexcept;
  // Closes it, waiting up to WriterOptions::linger. Call Close to learn how that went.
  ~Writer();

  // Adds or changes entities, and restarts their time to live.
  absl::Status Put(const Id& id, Point position, const Attributes& attributes = {});
  absl::Status Put(const Id& id, const Box& box, const Attributes& attributes = {});
  absl::Status Put(const EntityColumns& entities);

  // Like Put, but skips an absent id, so that a late move cannot bring back a removed entity.
  absl::Status Move(const Id& id, Point position, const Attributes& attributes = {});
  absl::Status Move(const Id& id, const Box& box, const Attributes& attributes = {});
  absl::Status Move(const EntityColumns& entities);

  // Like Move, but leaves the entity where it is.
  absl::Status Set(const Id& id, const Attributes& attributes);

  // An absent id is no error.
  absl::Status Remove(const Id& id, const RemoveOptions& options = {});
  absl::Status RemoveAll(const Ids& ids, const RemoveOptions& options = {});

  // Waits until the stream is open and all changes so far are visible to queries. After a timeout
  // or a stop request they are still on their way.
  absl::Status Flush(const CallOptions& call = {});

  // Flush without the wait: ends the batch being gathered, and returns the number that
  // progress().applied reaches once all changes so far are visible.
  uint64_t EndBatch();
  WriterProgress progress() const;

  // The outcomes that have come since the last call. Never blocks.
  Outcome TakeOutcome();

  // OK until the stream breaks or is closed, and from then on the reason. See also MustPutAgain.
  absl::Status status() const;

  // Takes no more changes, waits until all are stored, and ends the stream even if that fails.
  absl::Status Close(const CallOptions& call = {});

  // Ends the stream at once. Changes that are not yet applied may be lost.
  void Cancel();

 private:
  friend class World;
  explicit Writer(std::shared_ptr<internal::UpdateStream> stream);

  std::shared_ptr<internal::UpdateStream> stream_;
};

}  // namespace nearfield
