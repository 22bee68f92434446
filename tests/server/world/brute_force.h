// What a world should hold and answer, worked out in the plainest way, with none of the server's
// index. For points, boxes, balls and circles in flat spaces it has none of the server's geometry
// either. For the rest it uses the server's own tests of one entity, to compare every bit, and
// tests/server/geometry holds those against S2 and exact arithmetic.

#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "server/entities/settings.h"
#include "server/pairs/neighbors.h"
#include "server/pairs/overlaps.h"
#include "server/search/queries.h"
#include "tests/server/world/entity.h"

namespace nearfield::server {

class BruteForce {
 public:
  explicit BruteForce(const WorldSettings& settings);

  // As in TestWorld.
  Names Put(const std::vector<Change>& rows, bool update_only = false);
  Names Remove(const Names& ids);
  Entities All() const;
  std::optional<Entity> Find(const Name& id) const {
    return entities_.contains(id) ? std::optional(entities_.at(id)) : std::nullopt;
  }

  // With no order asked for, in id order.
  std::optional<Entities> Ask(const Question& query, const AnswerForm& form) const;
  std::map<Name, Names> Neighbors(const NeighborsRequest& request) const;

  // In id order.
  std::vector<std::pair<Name, Name>> Overlaps(const OverlapsRequest& request) const;

  // Of an entity, or of a range that is a box.
  Point Middle(const Box& box) const;

 private:
  Point Wrapped(Point point) const;
  Shape Changed(const Shape& old, const Change& row) const;
  Measure MeasureTo(Point from, const Shape& to) const;
  bool Touches(const Box& range, const Shape& entity) const;

  // Whether one of the ranges that BruteForce has no geometry of its own for holds the entity.
  bool Holds(const Question& query, const std::optional<Point>& anchor, Entity& entity) const;
  Shape ShapeOf(const Entity& entity) const;

  Space space_;
  std::map<Name, SharedOutline> outlines_;
  bool on_earth_;
  Box bounds_;
  Point period_;  // 0 where it does not wrap.
  std::map<Name, Entity> entities_;
};

}  // namespace nearfield::server
