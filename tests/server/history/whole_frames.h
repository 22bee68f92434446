// What a world should remember, worked out in the plainest way: it keeps every frame whole, and the
// whole world after every batch.

#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "server/geometry/between.h"
#include "server/history/moment.h"
#include "tests/server/world/brute_force.h"

namespace nearfield::server {

class WholeFrames {
 public:
  explicit WholeFrames(const WorldSettings& settings)
      : settings_(settings), frames_{BruteForce(settings)} {
    times_.emplace(absl::InfinitePast(), present());
  }

  uint64_t newest() const { return frames_.size() - 1; }
  const BruteForce& present() const { return frames_.back(); }

  void Put(const std::vector<Change>& rows, uint64_t frame, bool update_only, bool teleport) {
    Reach(frame);
    for (const Change& row : rows) {
      const std::optional<Entity> before = present().Find(row.id);
      if (!before && (update_only || !row.position)) continue;
      ForFramesFrom(row.id, frame, [&](BruteForce& whole) { whole.Put({row}); });
      const Entity after = *present().Find(row.id);
      if (teleport && before &&
          (before->position != after.position || before->rings != after.rings))
        jumps_.emplace(row.id, stamps_[row.id]);
    }
  }

  void Remove(const Names& ids, uint64_t frame) {
    Reach(frame);
    for (const Name& id : ids) {
      if (!present().Find(id)) continue;
      ForFramesFrom(id, frame, [&](BruteForce& whole) { whole.Remove({id}); });
      jumps_.emplace(id, stamps_[id]);
    }
  }

  void EndBatch(absl::Time now) { times_.insert_or_assign(now, present()); }

  BruteForce At(const Moment& moment, absl::Time now) const {
    if (moment.seconds_ago)
      return std::prev(times_.upper_bound(now - absl::Seconds(*moment.seconds_ago)))->second;
    if (moment.fraction == 1) return frames_[moment.to_frame];
    BruteForce then = frames_[moment.frame];
    for (const Entity& from : moment.fraction > 0 ? then.All() : Entities()) {
      const std::optional<Entity> to = frames_[moment.to_frame].Find(from.id);
      const bool jumped = jumps_.upper_bound({from.id, moment.frame}) !=
                          jumps_.upper_bound({from.id, moment.to_frame});
      if (jumped || !from.rings.points.empty() || !to->rings.points.empty() ||
          (from.position.radius > 0 && !to->position.IsPoint())) {
        continue;
      }
      then.Put({{from.id, Halfway(from.position, to->position, moment.fraction)}});
    }
    return then;
  }

 private:
  void Reach(uint64_t frame) {
    if (newest() < frame) frames_.resize(frame + 1, BruteForce(present()));
  }

  void ForFramesFrom(const Name& id, uint64_t frame, auto change) {
    stamps_[id] = std::max(stamps_[id], frame);
    for (uint64_t later = stamps_[id]; later <= newest(); ++later) change(frames_[later]);
  }

  Box Halfway(const Shape& from, Box to, double fraction) const {
    // tests/server/geometry holds this against S2.
    if (settings_.space_kind == SpaceKind::kEarth) return Between(Earth(), from, to, fraction);
    Box box;
    for (int axis = 0; axis < 3; ++axis) {
      if (settings_.wrap || (settings_.wrap_axes >> axis & 1) != 0) {
        const double period = settings_.bounds->Size()[axis];
        const double way = to.min[axis] - from.min[axis];
        to.max[axis] = to.min[axis] += 2 * way > period ? -period : 2 * way < -period ? period : 0;
      }
      box.min[axis] = from.min[axis] + (to.min[axis] - from.min[axis]) * fraction;
      box.max[axis] =
          std::max(box.min[axis], from.max[axis] + (to.max[axis] - from.max[axis]) * fraction);
    }
    return box;
  }

  WorldSettings settings_;
  std::vector<BruteForce> frames_;
  std::map<absl::Time, BruteForce> times_;
  std::map<Name, uint64_t> stamps_;
  std::set<std::pair<Name, uint64_t>> jumps_;
};

}  // namespace nearfield::server
