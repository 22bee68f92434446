#include "tests/server/world/brute_force.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "server/geometry/overlap.h"
#include "tests/server/world/test_world.h"

namespace nearfield::server {
namespace {

bool Passes(const Filter& filter, const Entity& entity) {
  for (const Where& where : filter.where) {
    if (entity.fields[where.field] < where.min || entity.fields[where.field] > where.max)
      return false;
  }
  if (filter.any != 0 && (entity.tags & filter.any) == 0) return false;
  return (~entity.tags & filter.all) == 0 && (entity.tags & filter.none) == 0;
}

double Length(Point way) { return std::sqrt(way.x * way.x + way.y * way.y + way.z * way.z); }

Entity Only(const Columns& columns, Entity entity) {
  if (!columns.position) entity.position = {};
  if (!columns.outline) entity.rings = {};
  if (!columns.fraction) entity.fraction = 0;
  if (!columns.touch) entity.touch = entity.normal = {};
  if (!columns.tags) entity.tags = 0;
  if (!columns.data) entity.data = "";
  if (!columns.ttl) entity.ttl = entity.lifetime = 0;
  if (!columns.distance) entity.distance = 0;
  if (!columns.offset) entity.offset = {};
  for (size_t field = 0; field < kMostFields; ++field) {
    if ((columns.fields >> field & 1) == 0) entity.fields[field] = 0;
  }
  return entity;
}

}  // namespace

BruteForce::BruteForce(const WorldSettings& settings)
    : space_(settings.space()),
      on_earth_(settings.space_kind == SpaceKind::kEarth),
      bounds_(settings.bounds.value_or(Box())) {
  for (int axis = 0; axis < 3; ++axis) {
    if (settings.wrap || (settings.wrap_axes >> axis & 1) != 0)
      period_[axis] = bounds_.Size()[axis];
  }
}

// Exact for the scenes, in which what lies outside a wrapping world has coordinates with few bits.
Point BruteForce::Wrapped(Point point) const {
  if (on_earth_ && point.x > 180) point.x -= 360;
  for (int axis = 0; axis < 3; ++axis) {
    if (period_[axis] == 0 || (point[axis] >= bounds_.min[axis] && point[axis] < bounds_.max[axis]))
      continue;
    point[axis] -= std::floor((point[axis] - bounds_.min[axis]) / period_[axis]) * period_[axis];
  }
  return point;
}

Point BruteForce::Middle(const Box& box) const {
  if (on_earth_) return Earth().Middle(Earth().Fold(box));
  return {(box.min.x + box.max.x) / 2, (box.min.y + box.max.y) / 2, (box.min.z + box.max.z) / 2};
}

Shape BruteForce::Changed(const Shape& old, const Change& row) const {
  Shape shape = old;
  if (row.position) {
    shape = {{Wrapped(row.position->min), Wrapped(row.position->max)},
             row.position->IsPoint() ? old.radius : 0};
    if (on_earth_ && row.position->Size().x >= 360)
      shape = Box{{-180, shape.min.y}, {180, shape.max.y}};
  }
  shape.radius = row.radius.value_or(shape.radius);
  return shape.radius > 0 ? Shape(Box::At(Middle(shape)), shape.radius) : shape;
}

Measure BruteForce::MeasureTo(Point from, const Shape& to) const {
  if (on_earth_) return Earth().From(from).MeasureTo(to);
  if (to.outline != nullptr) return to.outline->MeasureFrom(from);
  Point way;
  for (int axis = 0; axis < 3; ++axis) {
    const double start = from[axis];
    double& best = way[axis];
    best = start < to.min[axis]   ? to.min[axis] - start
           : start > to.max[axis] ? to.max[axis] - start
                                  : 0;
    for (const double other : {best - period_[axis], best + period_[axis]}) {
      if (std::abs(other) < std::abs(best)) best = other;
    }
  }
  const double length = Length(way);
  if (to.radius == 0) return {way, length};
  if (length <= to.radius) return {};
  return {way * ((length - to.radius) / length), length - to.radius};
}

bool BruteForce::Touches(const Box& range, const Shape& entity) const {
  if (on_earth_) return Earth().Touches(range, entity);
  if (entity.outline != nullptr) return entity.outline->Touches(range);
  Point gap;
  for (int axis = 0; axis < 3; ++axis) {
    const double min = range.min[axis];
    const double max = range.max[axis];
    const double period = period_[axis];
    if (period == 0) {
      gap[axis] = std::max({min - entity.max[axis], entity.min[axis] - max, 0.0});
    } else if (max - min < period) {
      const double image = entity.min[axis] + std::ceil((min - entity.min[axis]) / period) * period;
      gap[axis] = std::clamp(image - max, 0.0, min - (image - period));
    }
  }
  return entity.radius == 0 ? gap == Point() : Length(gap) <= entity.radius;
}

Shape BruteForce::ShapeOf(const Entity& entity) const {
  return {entity.position, entity.position.radius,
          entity.rings.points.empty() ? nullptr : outlines_.at(entity.id).get()};
}

bool BruteForce::Holds(const Question& query, const std::optional<Point>& anchor,
                       Entity& entity) const {
  const Shape shape = ShapeOf(entity);
  const Range range = RangeOf(query);
  return VisitIn(space_, range, [&]<typename Typed>(Typed typed, const auto& surface) {
    typed.Place(surface, anchor);
    if (!typed.Holds(surface, shape)) return false;
    const Measure measure =
        std::isfinite(typed.center.z) ? MeasureTo(typed.center, shape) : Measure();
    entity.distance = measure.distance;
    entity.offset = measure.offset;
    if constexpr (std::is_same_v<Typed, Segment>) {
      const Touch touch = *typed.FirstTouch(surface, shape);
      std::tie(entity.fraction, entity.touch, entity.normal) =
          std::tie(touch.fraction, touch.point, touch.normal);
    }
    return true;
  });
}

std::vector<std::pair<Name, Name>> BruteForce::Overlaps(const OverlapsRequest& request) const {
  std::vector<std::pair<Name, Name>> pairs;
  for (const auto& [lower, a] : entities_) {
    for (const auto& [higher, b] : entities_) {
      const bool wanted = (Passes(request.first, a) && Passes(request.second, b)) ||
                          (Passes(request.first, b) && Passes(request.second, a));
      if (!(lower < higher && wanted)) continue;
      const Shape one = ShapeOf(a);
      const Shape other = ShapeOf(b);
      if (space_.Visit(
              [&](const auto& surface) { return Overlap(surface, one, other, request.margin); }))
        pairs.emplace_back(lower, higher);
    }
  }
  return pairs;
}

Names BruteForce::Put(const std::vector<Change>& rows, bool update_only) {
  Names absent;
  for (const Change& row : rows) {
    if (!entities_.contains(row.id) && (update_only || !row.position)) {
      absent.push_back(row.id);
      continue;
    }
    Entity& entity = entities_.try_emplace(row.id, Entity{row.id}).first->second;
    const Outline* const outline = row.outline.get();
    entity.position = Changed(
        entity.position, outline == nullptr
                             ? row
                             : Change{.id = row.id, .position = outline->bounds(), .radius = 0});
    if (row.position || entity.position.IsPoint()) entity.rings = {};
    if (outline != nullptr && !entity.position.IsPoint())
      entity.rings = (outlines_[row.id] = row.outline)->rings();
    for (const auto& [field, value] : row.fields) entity.fields[field] = value;
    entity.lifetime = row.lifetime.value_or(entity.lifetime);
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
    center = Middle(entities_.at(*query.around).position);
    box = {center + box.min, center + box.max};
  }
  Entities matches;
  for (const auto& [id, entity] : entities_) {
    if (query.around == id.id() || !Passes(query.filter, entity) ||
        std::ranges::count(query.excluded, id) > 0)
      continue;
    if (query.shape >= RangeKind::kSegment) {
      if (!Holds(query, query.around ? std::optional(center) : std::nullopt,
                 matches.emplace_back(entity)))
        matches.pop_back();
      continue;
    }
    const Measure measure = MeasureTo(center, ShapeOf(entity));
    if (query.shape == RangeKind::kBox ? Touches(box, ShapeOf(entity))
                                       : measure.distance <= query.radius) {
      matches.emplace_back(entity).offset = measure.offset;
      matches.back().distance = measure.distance;
    }
  }
  const bool is_segment = query.shape == RangeKind::kSegment;
  std::ranges::stable_sort(matches, {}, is_segment ? &Entity::fraction : &Entity::distance);
  if (query.k > 0 && matches.size() > query.k)
    matches.erase(matches.begin() + query.k, matches.end());
  if (form.order != Order::kFraction) std::ranges::sort(matches, {}, &Entity::id);
  if (form.order == Order::kDistance) std::ranges::stable_sort(matches, {}, &Entity::distance);
  for (Entity& match : matches) match = form.count_only ? Entity{0} : Only(form.columns, match);
  return matches;
}

std::map<Name, Names> BruteForce::Neighbors(const NeighborsRequest& request) const {
  std::map<Name, Names> lists;
  for (const auto& [id, entity] : entities_) {
    if (!Passes(request.subject_filter, entity)) continue;
    const Question query = {.shape = request.k > 0 ? RangeKind::kNearest : RangeKind::kCircle,
                            .around = id.id(),
                            .radius = request.radius.value_or(kInfinity),
                            .k = request.k,
                            .filter = request.neighbor_filter};
    lists[id] = NamesOf(*Ask(query, {.order = request.order}));
  }
  return lists;
}

}  // namespace nearfield::server
