// A ViewStream under watch. It builds a copy of each view from the events alone, fails the test on
// any that is out of order, and compares the copies with brute force.
//
//   Viewer viewer(world);
//   viewer.Put(1, {.range = Circle{{0, 0}, 5}});
//   EXPECT_THAT(viewer.Sync(), ElementsAre("enter 7", "synced"));
//   viewer.ExpectMatches(model);
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "nearfield/client.h"
#include "tests/client/cpp/model_world.h"

namespace nearfield::test {

inline constexpr Columns kViewColumns{.position = true, .tags = true, .data = true};

class Viewer {
 public:
  using Copy = std::map<Id, Record>;
  using Copies = std::map<ViewId, Copy>;
  // Such as "enter 7", "move 7 tags", "leave 7 gone", "synced" and "ended 3: the cause".
  using Log = std::vector<std::string>;

  explicit Viewer(const World& world, const ViewOptions& options = {.columns = kViewColumns})
      : columns_(options.columns), stream_(world.OpenViews(options)) {}

  void Put(ViewId id, const View& view);
  void Drop(ViewId id);

  // Takes one round, if it comes in time.
  const Round* Take(absl::Duration timeout = absl::Minutes(1));
  // Asks for a round, takes all up to it, and returns what has happened since the last call.
  Log Sync();

  // `earlier` holds the members that may linger within a leave radius. With none given, any that
  // are there may.
  void ExpectMatches(const ModelWorld& model) const { ExpectMatches(model, copies_); }
  void ExpectMatches(const ModelWorld& model, const Copies& earlier) const;

  ViewStream& stream() { return stream_; }
  const Copies& copies() const { return copies_; }
  size_t rounds() const { return rounds_; }

 private:
  void Follow(const ViewEvent& event);
  void FollowMarks(const Round& round);

  Columns columns_;
  ViewStream stream_;
  std::map<ViewId, View> views_;
  Copies copies_;
  std::set<ViewId> centers_gone_;
  Log log_;
  size_t rounds_ = 0;
};

// Any kind of view of a world whose entities are numbered below `entities`.
View RandomView(Dice& dice, IdType id_type, size_t entities);

}  // namespace nearfield::test
