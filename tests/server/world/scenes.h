// Random worlds, changes and queries for property tests. They favor what goes wrong: entities on
// one spot, on cell borders and exactly on a query's edge, far outliers, huge boxes and balls,
// seams, poles, and ids at the ends of their range.
//
//   ForAllScenes([](Scene& scene) { ... scene.AnyQuery() ... RC_ASSERT(...); });

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <random>
#include <vector>

#include "server/entities/settings.h"
#include "server/pairs/neighbors.h"
#include "server/pairs/overlaps.h"
#include "server/search/queries.h"
#include "tests/server/world/entity.h"

namespace nearfield::server {

// Entities on a few circles round a hub, so that their distances from it are equal but for
// rounding.
struct Orbits {
  static constexpr Id kHub = {};

  WorldSettings settings;
  Point center;  // The hub's.
  std::vector<Change> rows;
};

class Scene {
 public:
  Scene(uint64_t seed, size_t size);

  const WorldSettings& settings() const { return settings_; }

  size_t Below(size_t limit) { return random_() % limit; }
  bool OneIn(size_t odds) { return Below(odds) == 0; }

  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

  // In the units of a coordinate, and of a radius.
  double AnyLength();
  double AnyDistance();
  uint16_t SomeFields() { return random_() & settings_.all_fields(); }
  const Name& AnyId() { return ids_[Below(ids_.size())]; }
  Names SomeIds();
  std::vector<Change> SomeChanges();

  // Its `around` is borrowed from the scene.
  Question AnyQuery();
  Question AnyQuery(RangeKind kind);
  AnswerForm AnyFormFor(Question& query);
  NeighborsRequest AnyNeighborsRequest();
  OverlapsRequest AnyOverlapsRequest();

  // A world of its own, of any size from where squares underflow to the largest.
  Orbits AnyOrbits();

 private:
  double AnyFraction() { return static_cast<double>(random_() >> 11) * 0x1p-53; }
  bool on_earth() const { return settings_.space_kind == SpaceKind::kEarth; }
  double AnyCoordinate(int axis);
  Point AnyPoint();
  Point AnySize();
  Box AnyPosition();
  // A way that is no longer than a world that wraps.
  Point AnyWay();
  SharedOutline AnyOutline(bool around_origin);
  Filter AnyFilter();

  std::mt19937_64 random_;
  WorldSettings settings_;
  double unit_;
  Point origin_;
  bool boxes_;
  bool balls_;
  Names ids_;
};

// Runs `property` on scenes of growing size, always the same ones, and shrinks one that fails.
void ForAllScenes(const std::function<void(Scene&)>& property, int count = 100);

}  // namespace nearfield::server
