// Views, which are standing queries, and the rounds that say how their contents change. To open
// some, see view_stream.h.
//
//   View earshot = {.range = CircleAround{.id = player, .radius = 100}, .leave_radius = 110};
//
//   for (const ViewEvent& event : round.events) {
//     if (event.kind == ViewEvent::kEnter) Show(event.view, event.entity.id());
//   }
//
// Plain values, but for the rows of events, which belong to their ViewStream.

#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "nearfield/entities.h"
#include "nearfield/geometry.h"
#include "nearfield/queries.h"

namespace nearfield {

// The caller's name for a view on one stream. Every value is legal.
using ViewId = uint64_t;

// One that is around an entity follows it, and leaves it out.
using ViewRange = std::variant<Box, Circle, BoxAround, CircleAround, Segment, Cone, PolygonRange>;

// Members farther than `beyond` from a view's center get a move only in every nth round.
struct ViewRing {
  double beyond = 0;
  uint32_t every = 1;
};

struct View {
  ViewRange range;
  TagFilter filter;
  // So that things at the edge do not flicker, what has entered stays until it is beyond this
  // radius of a circle, a segment or a cone, or this much beyond an edge of a box.
  double leave_radius = 0;
  double leave_margin = 0;
  // Unless 0, it holds only the k nearest to its center, or a segment's first k hits. Ties go to
  // the lower id.
  uint32_t k = 0;
  // Makes it a trigger zone, which gets enters, leaves and crossings but no moves.
  bool no_moves = false;
  std::vector<Where> where;
  // Entities that it never holds.
  Ids excluded;
  // Up to 1,000 that it holds wherever they are, besides its `k` and whatever the filters say.
  Ids pinned;
  // Unless 0, a member stays until it is ranked past this, which is at least `k`.
  uint32_t leave_k = 0;
  // Up to 16, from the inside out.
  std::vector<ViewRing> rings;
  // Unless 0, the most moves in a round. The others wait, and those with the most rounds waited for
  // their distance go first. Enters and leaves never wait.
  uint32_t max_moves = 0;
  // For a trigger zone that is a box, a circle or a polygon, with no `k`: an entity also crosses it
  // if its middle or ball goes through, straight from one position to the next, but not teleported.
  bool paths = false;
};

struct ViewEvent {
  enum Kind : uint8_t { kEnter, kMove, kLeave };

  Kind kind;
  // Of a leave: the entity is known to be no longer in the world, rather than out of view.
  bool gone = false;
  // Of a move, which is a change to any column that the stream asked for.
  bool tags_changed = false;
  bool data_changed = false;
  bool outline_changed = false;
  ViewId view;
  // With all of the stream's columns: as it is now, or for a leave, as it was last seen.
  Row entity;
};

// An entity that was in a trigger zone since the round before, and is a member at neither round.
struct ViewCrossing {
  ViewId view = 0;
  Id id;

  bool operator==(const ViewCrossing&) const = default;
};

// A view that was not taken, or that has grown past a limit.
struct ViewRefusal {
  ViewId view = 0;
  absl::Status why;
  // The view is over, and all that it held leaves. Otherwise it was only a change that was refused,
  // and the view goes on as it was.
  bool ended = false;
};

// How a stream's views differ from what they were after the round before.
struct Round {
  uint64_t incarnation = 0;
  // In a stepped world, the tick that the whole round is from.
  std::optional<uint64_t> tick;
  // It answers every ViewStream::RequestRound up to the one that returned this number.
  uint64_t request = 0;

  // Each view's events stand together, in id order, at most one for an entity.
  std::vector<ViewEvent> events;
  // The views whose contents are now complete, after a Put or a lost connection.
  std::vector<ViewId> synced;
  // The views whose entity has left the world, which empties them, and those whose entity is back.
  std::vector<ViewId> center_gone;
  std::vector<ViewId> center_back;
  std::vector<ViewRefusal> refused;
  std::vector<ViewCrossing> crossed;
  // The trigger zones that may have had more crossings: the connection was lost, or the server had
  // no memory for them.
  std::vector<ViewId> gaps;
};

}  // namespace nearfield
