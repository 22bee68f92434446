// What a world should hold and answer, worked out in the plainest way, with none of the server's
// geometry.

#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "server/entities/settings.h"
#include "server/search/neighbors.h"
#include "server/search/queries.h"
#include "tests/server/world/entity.h"

namespace nearfield::server {

class BruteForce {
 public:
  explicit BruteForce(const WorldSettings& settings)
      : torus_(settings.wrap ? settings.bounds : std::nullopt) {}

  // As in TestWorld.
  Names Put(const std::vector<Change>& rows, bool update_only = false);
  Names Remove(const Names& ids);
  Entities All() const;

  // With no order asked for, in id order.
  std::optional<Entities> Ask(const Question& query, const AnswerForm& form) const;
  std::map<Name, Names> Neighbors(const NeighborsRequest& request) const;

 private:
  Point Wrapped(Point point) const;
  Point Offset(Point from, const Box& to) const;
  bool Touches(const Box& range, const Box& entity) const;

  std::optional<Box> torus_;
  std::map<Name, Entity> entities_;
};

}  // namespace nearfield::server
