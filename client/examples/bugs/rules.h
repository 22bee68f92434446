// The life of a bug. Nothing here knows of servers or workers, and all of it follows from the seed,
// so any process that sees the same things does the same.
//
//   Bug next = rules.Act(bug, ate, sightings);
//
// Thread-safe.

#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "nearfield/geometry.h"

namespace bugs {

using nearfield::Point;

// Tags.
inline constexpr uint64_t kBug = 1;
inline constexpr uint64_t kFood = 2;

inline constexpr double kSight = 20;

// A bug's data in the world. Food has none.
struct Body {
  float energy = 1;
  float vx = 0;
  float vy = 0;
  // The food that it has just bitten, or 0.
  uint32_t bite = 0;
};

struct Bug {
  uint64_t id = 0;
  Point position;
  Body body;
};

// Something within sight.
struct Sighting {
  uint64_t id = 0;
  Point offset;
  float energy = 0;
};

// Of the bugs that bite one food, the lowest priority gets it: that of the strongest.
uint64_t PriorityOf(const Bug& bug);
inline uint64_t BugWith(uint64_t priority) { return priority & UINT32_MAX; }

class Rules {
 public:
  Rules(uint32_t bugs, uint64_t seed);

  // The world is a square whose opposite edges are joined.
  double side() const { return side_; }

  // Ids count from 0: first the bugs, then the food.
  uint64_t entities() const { return bugs_ + bugs_ / 2 + 1; }
  bool IsBug(uint64_t id) const { return id < bugs_; }

  // Where an entity appears in `tick`. Everything does in tick 1, and food again after it is eaten.
  Point Birthplace(uint64_t id, uint64_t tick) const;

  // The bug in the next tick. One that bites stays where it is. `ate` says that its last bite won.
  // The sightings are in id order, since the order of a floating-point sum changes its result.
  Bug Act(Bug bug, bool ate, std::span<const Sighting> sightings) const;

 private:
  static constexpr int kInputs = 8;
  static constexpr int kHidden = 8;
  using Senses = std::array<double, kInputs>;

  // From 0 up to 1, and always the same for the same arguments.
  double Random(uint64_t a, uint64_t b, uint64_t c) const;
  Point Think(const Senses& senses) const;
  double Wrap(double coordinate) const;

  uint64_t bugs_;
  uint64_t seed_;
  double side_;
  // The weights of the neural network, which all bugs share.
  std::array<Senses, kHidden> in_;
  std::array<Point, kHidden> out_;
};

}  // namespace bugs
