// What the index suite asks of each spatial index that it measures.
//
//   system.Insert(start);
//   system.Move(moved);
//   system.FindNeighbors(100);
//   system.ReadNeighbors(digest);
//
// A system writes answers in whatever form suits it and keeps them, so that reading them back for
// the check is not timed. The suite uses a system from one thread.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/hash/hash.h"

namespace nearfield::bench {

// Points with ids, as columns of equal length.
struct Columns {
  size_t size() const { return ids.size(); }

  Columns Slice(size_t first, size_t count) const {
    return {ids.subspan(first, count), x.subspan(first, count), y.subspan(first, count)};
  }

  std::span<const uint64_t> ids;
  std::span<const double> x;
  std::span<const double> y;
};

// A fingerprint of who found whom. Order does not matter, but a repeated pair does.
struct Digest {
  void Add(uint64_t subject, uint64_t found) {
    ++pairs;
    sum += absl::HashOf(subject, found);
  }

  bool operator==(const Digest&) const = default;

  uint64_t pairs = 0;
  uint64_t sum = 0;
};

// An entity is within a radius when dx*dx + dy*dy <= radius*radius.
class System {
 public:
  virtual ~System() = default;

  // Adds entities whose ids are new.
  virtual void Insert(Columns entities) = 0;

  // Gives entities that are present a new position.
  virtual void Move(Columns entities) = 0;

  // Finds, for every entity, all the others within `radius`, in any order. A system that is built
  // afresh for each tick does so here, and need not answer Query until then.
  virtual void FindNeighbors(double radius) = 0;

  // Adds (entity, neighbor) for each pair that the last FindNeighbors found.
  virtual void ReadNeighbors(Digest& digest) const = 0;

  // Finds the ids within `radius` of each center: one query at a time, in the order given.
  virtual void Query(Columns centers, double radius) = 0;

  // Adds (centers.ids[row], match) for each match of the last Query, which was given `centers`.
  virtual void ReadMatches(Columns centers, Digest& digest) const = 0;
};

// A system whose queries see each change at once. Only for these are insert, move and remove
// reported: the others put that work off until FindNeighbors.
class LiveSystem : public System {
 public:
  // Removes entities that are present.
  virtual void Remove(std::span<const uint64_t> ids) = 0;
};

}  // namespace nearfield::bench
