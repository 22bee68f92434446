#include "tests/server/world/brute_force.h"

#include <algorithm>
#include <cmath>

#include "tests/server/world/test_world.h"

namespace nearfield::server {
namespace {

bool HasTags(const TagFilter& filter, uint64_t tags) {
  if (filter.any != 0 && (tags & filter.any) == 0) return false;
  return (~tags & filter.all) == 0 && (tags & filter.none) == 0;
}

// What is reported, what is compared with a radius, and what is sorted by.
double Distance(Point offset) { return std::sqrt(offset.x * offset.x + offset.y * offset.y); }

Entity Only(const Columns& columns, const Entity& entity) {
  return {entity.id,
          columns.position ? entity.position : Box(),
          columns.tags ? entity.tags : 0,
          columns.data ? entity.data : "",
          columns.ttl ? entity.ttl : 0,
          columns.distance ? Distance(entity.offset) : 0,
          columns.offset ? entity.offset : Point()};
}

}  // namespace

// Exact for the scenes, in which what lies outside a wrapping world has coordinates with few bits.
Point BruteForce::Wrapped(Point point) const {
  if (!torus_) return point;
  const auto wrap = [](double value, double min, double max) {
    if (value >= min && value < max) return value;
    return value - std::floor((value - min) / (max - min)) * (max - min);
  };
  return {wrap(point.x, torus_->min.x, torus_->max.x), wrap(point.y, torus_->min.y, torus_->max.y)};
}

Point BruteForce::Offset(Point from, const Box& to) const {
  const auto along = [&](double start, double min, double max, double period) {
    double best = start < min ? min - start : start > max ? max - start : 0;
    for (const double other : {best - period, best + period}) {
      if (std::abs(other) < std::abs(best)) best = other;
    }
    return best;
  };
  const Point period = torus_ ? torus_->Size() : Point();
  return {along(from.x, to.min.x, to.max.x, period.x), along(from.y, to.min.y, to.max.y, period.y)};
}

bool BruteForce::Touches(const Box& range, const Box& entity) const {
  if (!torus_) {
    return entity.max.x >= range.min.x && entity.min.x <= range.max.x &&
           entity.max.y >= range.min.y && entity.min.y <= range.max.y;
  }
  const auto some_image_within = [](double value, double min, double max, double period) {
    return max - min >= period || value + std::ceil((min - value) / period) * period <= max;
  };
  return some_image_within(entity.min.x, range.min.x, range.max.x, torus_->Size().x) &&
         some_image_within(entity.min.y, range.min.y, range.max.y, torus_->Size().y);
}

Names BruteForce::Put(const std::vector<Change>& rows, bool update_only) {
  Names absent;
  for (const Change& row : rows) {
    if (!entities_.contains(row.id) && (update_only || !row.position)) {
      absent.push_back(row.id);
      continue;
    }
    Entity& entity = entities_.try_emplace(row.id, Entity{row.id}).first->second;
    if (row.position) entity.position = {Wrapped(row.position->min), Wrapped(row.position->max)};
    entity.tags = row.tags.value_or(entity.tags);
    entity.data = row.data.value_or(entity.data);
    entity.ttl = row.ttl.value_or(entity.ttl);
  }
  return absent;
}

Names BruteForce::Remove(const Names& ids) {
  Names removed;
  for (const Name& id : ids) {
    if (entities_.erase(id) > 0) removed.push_back(id);
  }
  return removed;
}

Entities BruteForce::All() const {
  Entities all;
  for (const auto& [id, entity] : entities_) all.push_back(entity);
  return all;
}

std::optional<Entities> BruteForce::Ask(const Question& query, const AnswerForm& form) const {
  Point center = Wrapped(query.center);
  Box box = query.box;
  if (query.around) {
    if (!entities_.contains(*query.around)) return std::nullopt;
    const Box& own = entities_.at(*query.around).position;
    center = {(own.min.x + own.max.x) / 2, (own.min.y + own.max.y) / 2};
    box = {{center.x + box.min.x, center.y + box.min.y},
           {center.x + box.max.x, center.y + box.max.y}};
  }
  Entities matches;
  for (const auto& [id, entity] : entities_) {
    if (query.around == id.id() || !HasTags(query.filter, entity.tags)) continue;
    const Point offset = Offset(center, entity.position);
    if (query.shape == Shape::kBox ? Touches(box, entity.position)
                                   : Distance(offset) <= query.radius) {
      matches.emplace_back(entity).offset = offset;
    }
  }
  if (query.shape == Shape::kNearest || form.order == Order::kDistance) {
    std::ranges::stable_sort(matches, {}, [](const Entity& e) { return Distance(e.offset); });
  }
  if (query.shape == Shape::kNearest && matches.size() > query.k) {
    matches.erase(matches.begin() + query.k, matches.end());
  }
  if (form.order != Order::kDistance) std::ranges::sort(matches, {}, &Entity::id);
  for (Entity& match : matches) match = form.count_only ? Entity{0} : Only(form.columns, match);
  return matches;
}

std::map<Name, Names> BruteForce::Neighbors(const NeighborsRequest& request) const {
  std::map<Name, Names> lists;
  for (const auto& [id, entity] : entities_) {
    if (!HasTags(request.subject_filter, entity.tags)) continue;
    const Question query = {.shape = request.k > 0 ? Shape::kNearest : Shape::kCircle,
                            .around = id.id(),
                            .radius = request.radius.value_or(kInfinity),
                            .k = request.k,
                            .filter = request.neighbor_filter};
    lists[id] = NamesOf(*Ask(query, {.order = request.order}));
  }
  return lists;
}

}  // namespace nearfield::server
