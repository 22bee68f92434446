// What a tree library leaves to its user: finding an entity by id, telling what is really in range,
// and writing answers down.
//
//   class Tree final : public Peer<Tree, PointEntity, System> {
//     void ForEachEntity(const auto& visit) const;
//     void Search(const Window& window, const auto& on_match) const;
//   };
//
// Not thread-safe.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tests/bench/systems/system.h"

namespace nearfield::bench {

struct Spot {
  double x;
  double y;
};

struct PointEntity {
  static PointEntity At(const Columns& columns, size_t row) {
    return {columns.x[row], columns.y[row], columns.ids[row]};
  }

  Spot Middle() const { return {x, y}; }
  Spot NearestTo(Spot /*center*/) const { return {x, y}; }

  double x, y;
  uint64_t id;
};

struct BoxEntity {
  static BoxEntity At(const Columns& columns, size_t row) {
    return {columns.x[row], columns.y[row], columns.max_x[row], columns.max_y[row],
            columns.ids[row]};
  }

  Spot Middle() const { return {(x + max_x) / 2, (y + max_y) / 2}; }
  Spot NearestTo(Spot center) const {
    return {std::clamp(center.x, x, max_x), std::clamp(center.y, y, max_y)};
  }

  double x, y, max_x, max_y;
  uint64_t id;
};

// One query's range. A square has no limit on distance, and a circle has a square around it.
struct Window {
  Window(Spot middle, Reach reach) : center(middle), round(reach.shape == Shape::kCircle) {
    // The margin keeps rounding from cutting off a circle's edge.
    const double half_side = round ? reach.radius * (1 + 1e-9) : reach.radius;
    min = {center.x - half_side, center.y - half_side};
    max = {center.x + half_side, center.y + half_side};
    squared_limit = round ? reach.squared_limit : std::numeric_limits<double>::infinity();
  }

  bool WithinLimit(const auto& entity) const {
    const Spot nearest = entity.NearestTo(center);
    const double dx = nearest.x - center.x;
    const double dy = nearest.y - center.y;
    return dx * dx + dy * dy <= squared_limit;
  }

  bool WithinSquare(const auto& entity) const {
    const Spot nearest = entity.NearestTo(center);
    return nearest.x >= min.x && nearest.x <= max.x && nearest.y >= min.y && nearest.y <= max.y;
  }

  bool Holds(const auto& entity) const {
    return round ? WithinLimit(entity) : WithinSquare(entity);
  }

  Spot center;
  bool round;
  Spot min, max;
  double squared_limit;
};

// The latest position of each entity, with no index.
template <typename Entity>
class EntityTable {
 public:
  void Insert(Columns columns) {
    for (size_t row = 0; row < columns.size(); ++row) {
      slots_.emplace(columns.ids[row], entities_.size());
      entities_.push_back(Entity::At(columns, row));
    }
  }

  void Move(Columns columns) {
    for (size_t row = 0; row < columns.size(); ++row) {
      entities_[slots_.at(columns.ids[row])] = Entity::At(columns, row);
    }
  }

  void Remove(uint64_t id) {
    const size_t slot = slots_.at(id);
    entities_[slot] = entities_.back();
    slots_[entities_[slot].id] = slot;
    entities_.pop_back();
    slots_.erase(id);
  }

  const std::vector<Entity>& entities() const { return entities_; }

 private:
  absl::flat_hash_map<uint64_t, size_t> slots_;
  std::vector<Entity> entities_;
};

// The ids that a run of queries found. Keeps its memory from one run to the next.
class Matches {
 public:
  void Clear() {
    ids_.clear();
    queries_.clear();
  }

  void Add(uint64_t id) { ids_.push_back(id); }
  void EndQuery(uint64_t subject) { queries_.push_back({subject, ids_.size()}); }

  void Read(Digest& digest) const {
    size_t next = 0;
    for (const auto& [subject, end] : queries_) {
      for (; next < end; ++next) digest.Add(subject, ids_[next]);
    }
  }

 private:
  struct Asked {
    uint64_t subject;
    size_t end;
  };

  std::vector<uint64_t> ids_;
  std::vector<Asked> queries_;
};

// Asks the queries of `Index`, whose ForEachEntity goes in its own spatial order. That order keeps
// what each of a tick's queries needs in cache.
template <typename Index, typename Entity, typename Interface>
class Peer : public Interface {
 public:
  void FindNeighbors(const Survey& survey) override {
    neighbors_.Clear();
    index().ForEachEntity([&](const Entity& subject) {
      if (!survey.Includes(subject.id)) return;
      index().Search(Window(subject.Middle(), survey.reach), [&](uint64_t id) {
        if (id != subject.id) neighbors_.Add(id);
      });
      neighbors_.EndQuery(subject.id);
    });
  }

  void Query(Columns centers, Reach reach) override {
    matches_.Clear();
    for (size_t row = 0; row < centers.size(); ++row) {
      index().Search(Window({centers.x[row], centers.y[row]}, reach),
                     [&](uint64_t id) { matches_.Add(id); });
      matches_.EndQuery(centers.ids[row]);
    }
  }

  void ReadNeighbors(Digest& digest) const override { neighbors_.Read(digest); }
  void ReadMatches(Columns /*centers*/, Digest& digest) const override { matches_.Read(digest); }

 private:
  const Index& index() const { return static_cast<const Index&>(*this); }

  Matches neighbors_;
  Matches matches_;
};

}  // namespace nearfield::bench
