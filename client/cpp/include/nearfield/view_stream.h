// Any number of views of one world, whose contents it keeps and whose events it hands to your loop.
//
//   ViewStream views = world.OpenViews();
//   absl::Status status = views.Put(player, {.range = CircleAround{.id = player, .radius = 100}});
//   while (const Round* round = views.Poll()) Tell(round->events);  // Once a frame.
//   status.Update(views.status());
//
// It reads only a little ahead of the caller. One who stops taking rounds holds bounded memory,
// and gets what it missed merged. A lost connection is made again during Poll and Wait, and the
// next round has the difference.
//
// Not thread-safe; a stop token interrupts Wait from another thread. It may outlive its Client.

#pragma once

#include <cstdint>
#include <memory>
#include <stop_token>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "nearfield/entities.h"
#include "nearfield/queries.h"
#include "nearfield/views.h"

namespace nearfield {

struct ViewOptions {
  // Any of position, outline, tags, data and fields. A change of one of them is a move.
  Columns columns = {.position = true};
  // The time between rounds, from 1 ms. Zero means 50 ms, or in a stepped world, every tick.
  // Nothing comes while nothing changes.
  absl::Duration interval;
  // Rounds come only after RequestRound.
  bool on_request = false;
  // Unless 0, the stream ends with MustPutAgain() if the world has another incarnation.
  uint64_t incarnation = 0;
};

struct RoundOptions {
  // Unless null, the round includes all of this writer's changes so far, with no Flush before it.
  // The call ends the writer's batch. If the writer breaks later, the round comes without them.
  Writer* after = nullptr;
};

class ViewStream {
 public:
  ViewStream(ViewStream&&) noexcept;
  ViewStream& operator=(ViewStream&&) noexcept;
  // Ends the stream without waiting.
  ~ViewStream();

  // Adds a view, or changes one, which keeps its contents until a round brings the difference.
  // Never blocks. It fails only for what cannot be sent, or with status(): the server's verdict
  // comes in Round::synced or Round::refused.
  absl::Status Put(ViewId id, const View& view);

  // Forgets a view at once: no later round mentions it. An unknown id is no error.
  void Drop(ViewId id);

  // Asks for a round, even an empty one, that includes every update acked so far and every Put.
  // Returns the number that Round::request reaches with it. Never blocks.
  uint64_t RequestRound();
  // It fails, and asks for nothing, if `after` is broken, is of another world, or is a worker with
  // changes that it has not committed.
  absl::StatusOr<uint64_t> RequestRound(const RoundOptions& options);

  // The next round, or null if none has come. It and its rows are valid until the next Poll or
  // Wait. Call it until it returns null, or rounds will come faster than they are taken.
  const Round* Poll();

  // Like Poll, but returns null only after the timeout, a stop request or the end of the stream.
  const Round* Wait(absl::Duration timeout = absl::InfiniteDuration(),
                    const std::stop_token& stop = {});

  // What a view holds after the last round taken, in id order; nothing for an unknown view. Valid
  // until the next Poll or Wait.
  const Entities& contents(ViewId id) const;

  // OK until Poll or Wait finds that the stream has ended for good: with NOT_FOUND if the world was
  // dropped, or with MustPutAgain() if it was cleared.
  absl::Status status() const;

  // Why the server is out of reach, while it is. The contents stay as they were meanwhile.
  absl::Status outage() const;

 private:
  friend class World;
  struct Parts;
  explicit ViewStream(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace nearfield
