#include "tests/server/world/scenes.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <sstream>
#include <string>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "rapidcheck.h"

namespace nearfield::server {

constexpr double kMetresInDegree = Earth::kRadius * kRadiansInDegree;

Scene::Scene(uint64_t seed, size_t size) : random_(seed) {
  settings_.space_kind =
      OneOf({SpaceKind::kPlane, SpaceKind::kPlane, SpaceKind::kVolume, SpaceKind::kEarth});
  if (!on_earth() && OneIn(3)) {
    settings_.wrap = OneIn(2);
    if (!settings_.wrap) settings_.wrap_axes = 1 + Below(settings_.all_axes() - 1);
  }
  if (on_earth()) {
    unit_ = OneOf({0x1p-16, 1.0, 11.25});
    origin_ =
        Point{OneOf({0.0, 180.0, -180.0}), OneOf({0.0, 60.0, 90.0, -90.0})} - Point{16, 16} * unit_;
  } else {
    // With powers of two, brute force can wrap exactly.
    unit_ = settings_.has_seams() ? OneOf({1.0, 0x1p-10, 0x1p20}) : OneOf({1.0, 0.1, 1e-7, 3e9});
    const Point axes = {1, 1, settings_.is_volume() ? 1.0 : 0.0};
    origin_ = axes * (unit_ * OneOf({0.0, -16.0, 4096.0}));
    if (settings_.has_seams() || OneIn(2))
      settings_.bounds = Box{origin_, origin_ + Point{32, 24, 16 * axes.z} * unit_};
  }
  boxes_ = !settings_.has_seams() && OneIn(2);
  balls_ = OneIn(2);
  for (auto count = OneOf<size_t>({0, 2, kMostFields}); count > 0; --count)
    settings_.fields.push_back(absl::StrCat("f", count));
  settings_.cell_size =
      unit_ * (on_earth() ? kMetresInDegree : 1) * OneOf({0.0, 0.0, 0.01, 1.0, 3.7, 1000.0});
  settings_.id_type = OneIn(3) ? IdType::kString : IdType::kInt;
  for (uint64_t i = 0; i <= size; ++i) {
    const uint64_t id = OneOf<uint64_t>({i, ~i, random_()});
    const std::string text =
        OneOf<std::string>({"", "é", std::string(100, 'x')}) + std::to_string(id);
    ids_.push_back(settings_.id_type == IdType::kInt ? Name(id) : Name(text.c_str()));
  }
}

double Scene::AnyLength() {
  if (OneIn(20)) return OneOf({0.0, 1e300, kInfinity, 100 * unit_});
  return unit_ * static_cast<double>(OneIn(2) ? Below(4) * 1024 + 2048 : Below(16 * 1024)) / 1024;
}

double Scene::AnyDistance() { return AnyLength() * (on_earth() ? kMetresInDegree : 1); }

double Scene::AnyCoordinate(int axis) {
  const bool any_bits = !settings_.has_seams() && !on_earth();
  if (any_bits && OneIn(200)) return OneOf({kMaxCoordinate, -kMaxCoordinate, -0.0, 1e-200});
  const size_t span = axis == 2 ? 12 : 40;
  const double steps =
      static_cast<double>(OneIn(2) ? Below(span) * 1024 : Below(span * 1024)) / 1024;
  const double coordinate = origin_[axis] + unit_ * (steps - 4);
  if (on_earth()) {
    return axis == 0 ? coordinate + (coordinate < -180  ? 360
                                     : coordinate > 360 ? -360
                                                        : 0)
                     : std::clamp(coordinate, -90.0, 90.0);
  }
  return any_bits && OneIn(10) ? std::nextafter(coordinate, OneOf({-1e300, 1e300})) : coordinate;
}

Point Scene::AnyPoint() {
  return {AnyCoordinate(0), AnyCoordinate(1), settings_.is_volume() ? AnyCoordinate(2) : 0};
}

Point Scene::AnySize() {
  return {AnyLength(), AnyLength(), settings_.is_volume() ? AnyLength() : 0};
}

Box Scene::AnyPosition() {
  const Point corner = !OneIn(10)   ? AnyPoint()
                       : on_earth() ? Point{180, std::clamp(origin_.y, -90.0, 90.0)}
                                    : origin_;
  if (!boxes_ || OneIn(2)) return Box::At(corner);
  Point far = corner + AnySize();
  for (int axis = 0; axis < 3; ++axis)
    far[axis] = std::min(far[axis], CoordinatesOf(settings_.space_kind, axis).max);
  if (on_earth() && far.x > 180 && far.x - corner.x < 360 && OneIn(2)) far.x -= 360;
  return {corner, far};
}

Point Scene::AnyWay() {
  const auto steps = [&](size_t most) {
    const double whole = static_cast<double>(Below(2 * most + 1)) - static_cast<double>(most);
    return OneIn(4) ? 0
                    : unit_ * (OneIn(2) ? whole : whole * static_cast<double>(Below(1024)) / 1024);
  };
  return {steps(32), steps(24), settings_.is_volume() ? steps(16) : 0};
}

// Its rings cross themselves and each other.
SharedOutline Scene::AnyOutline(bool around_origin) {
  const Point middle = around_origin ? Point() : AnyPoint();
  const double scale = OneOf({0.125, 0.5});
  std::vector<std::vector<Vertex>> rings(OneOf<size_t>({1, 1, 2, 5}));
  for (std::vector<Vertex>& ring : rings) {
    for (auto count = OneOf<size_t>({4, 4, 5, 7, 30}); count > 0; --count) {
      const Point point = middle + AnyWay() * scale;
      const auto legal = [&](int axis) {
        return std::clamp(point[axis], CoordinatesOf(settings_.space_kind, axis).min,
                          CoordinatesOf(settings_.space_kind, axis).max);
      };
      ring.push_back({legal(0), legal(1)});
    }
  }
  return OutlineOf(rings);
}

Filter Scene::AnyFilter() {
  const auto mask = [&] { return OneIn(4) ? OneOf<uint64_t>({1, 2, 6, 1ULL << 63}) : 0; };
  Filter filter = {mask(), mask(), mask()};
  while (!settings_.fields.empty() && OneIn(3)) {
    filter.where.push_back({Below(settings_.fields.size()), OneOf({-kInfinity, -1.0, 0.0, 0.5}),
                            OneOf({0.5, 1.0, kInfinity})});
  }
  return filter;
}

Names Scene::SomeIds() {
  Names ids;
  for (size_t count = Below(ids_.size() / 2 + 2); count > 0; --count) ids.push_back(AnyId());
  return ids;
}

std::vector<Change> Scene::SomeChanges() {
  const bool position = !OneIn(8);
  const bool tags = OneIn(2);
  const bool data = OneIn(3);
  const bool ttl = OneIn(4);
  const bool outlines = boxes_ && !settings_.is_volume() && OneIn(2);
  const bool lifetime = OneIn(6);
  const bool radius = balls_ && OneIn(2);
  const uint16_t fields = SomeFields();
  std::vector<Change> changes;
  for (size_t count = Below(2 * ids_.size() + 1); count > 0; --count) {
    Change& change = changes.emplace_back(Change{AnyId()});
    if (position) change.position = AnyPosition();
    if (position && outlines && OneIn(on_earth() ? 40 : 8)) change.outline = AnyOutline(false);
    if (tags) change.tags = Below(8) | (OneIn(2) ? 1ULL << 63 : 0);
    if (data)
      change.data.emplace(OneOf<size_t>({0, 1, 8, 15, 16, 300}), static_cast<char>(random_()));
    if (ttl) change.ttl = OneOf({0.0, 1e6});
    if (lifetime) change.lifetime = OneOf({0.0, 2e6});
    if (radius) {
      const bool is_box = position && !change.position->IsPoint();
      change.radius =
          is_box || OneIn(3) ? 0 : std::min(AnyDistance() * OneOf({0x1p-6, 0.25, 1.0}), kRadii.max);
    }
    for (size_t field = 0; field < kMostFields; ++field) {
      if ((fields >> field & 1) != 0)
        change.fields[field] = OneOf({-2.0, -1.0, 0.0, 0.5, 1.0, 1e300});
    }
  }
  return changes;
}

Question Scene::AnyQuery() {
  using enum RangeKind;
  return AnyQuery(on_earth() ? OneOf({kBox, kCircle, kNearest, kPolygon})
                             : OneOf({kBox, kCircle, kNearest, kSegment, kCone, kPolygon}));
}

Question Scene::AnyQuery(RangeKind kind) {
  Question query = {.shape = kind, .center = AnyPoint(), .filter = AnyFilter()};
  if (OneIn(4)) query.excluded = SomeIds();
  if (OneIn(3)) query.around = AnyId().id();
  if (query.around && kind >= RangeKind::kSegment) query.center = OneIn(2) ? Point() : AnyWay();
  if (kind == RangeKind::kSegment) {
    query.way =
        settings_.has_seams() || query.around || OneIn(2) ? query.center + AnyWay() : AnyPoint();
    query.radius = OneIn(2) ? 0 : std::min(AnyLength() / 4, kRadii.max);
    query.k = OneOf<uint32_t>({0, 0, 1, 3});
  } else if (kind == RangeKind::kCone) {
    while (query.way == Point())
      query.way = OneIn(2) ? AnyWay() : Point{OneOf({-1.0, 0.0, 1.0}), OneOf({-1.0, 0.0, 1.0})};
    query.radius = 2 * AnyLength();
    query.degrees = OneOf({0.0, 1e-3, 30.0, 90.0, 90.0, 180.0, 270.0, 360.0, 360 * AnyFraction()});
  } else if (kind == RangeKind::kPolygon) {
    query.polygon = AnyOutline(query.around.has_value());
    query.box = Box::At({0, 0, query.center.z}).GrownBy({0, 0, std::min(AnySize().z, 1e3 * unit_)});
    query.box.min.z = std::max(query.box.min.z, -kMaxCoordinate);
    query.box.max.z = std::min(query.box.max.z, kMaxCoordinate);
  } else if (query.shape == RangeKind::kBox) {
    query.box = Box::At(query.around ? Point() : query.center).GrownBy(AnySize());
    if (on_earth() && !query.around) {
      if (query.box.max.x > 180 && query.box.Size().x < 360 && OneIn(2)) query.box.max.x -= 360;
      query.center = Earth().Middle(Earth().Fold(query.box));
    }
  } else if (query.shape == RangeKind::kCircle || OneIn(2)) {
    query.radius = AnyDistance();
  }
  if (query.shape == RangeKind::kNearest) query.k = OneOf<uint32_t>({1, 2, 5, 40, UINT32_MAX});
  return query;
}

AnswerForm Scene::AnyFormFor(Question& query) {
  AnswerForm form = {.order = OneOf({Order::kNone, Order::kId, Order::kDistance}),
                     .count_only = OneIn(8)};
  if (OneIn(2)) form.columns = {OneIn(2), OneIn(2), OneIn(2), OneIn(2), OneIn(2), OneIn(2)};
  form.columns.outline = OneIn(4);
  if (query.shape == RangeKind::kSegment) {
    if (OneIn(2)) form.order = Order::kFraction;
    form.columns.fraction = OneIn(2);
    form.columns.touch = OneIn(2);
  }
  if (OneIn(3)) form.columns.fields = SomeFields();
  if (query.shape == RangeKind::kBox && !form.needs_center()) query.center = {};
  return form;
}

NeighborsRequest Scene::AnyNeighborsRequest() {
  NeighborsRequest request = {.k = OneOf<uint32_t>({0, 0, 0, 1, 4, 1000}),
                              .subject_filter = AnyFilter(),
                              .neighbor_filter = AnyFilter(),
                              .order = OneOf({Order::kNone, Order::kId, Order::kDistance})};
  if (request.k == 0 || OneIn(2)) request.radius = AnyDistance();
  return request;
}

OverlapsRequest Scene::AnyOverlapsRequest() {
  OverlapsRequest request = {.margin = OneIn(2) ? 0 : std::min(AnyDistance() / 4, kRadii.max),
                             .order = OneOf({Order::kNone, Order::kId})};
  if (OneIn(2)) request.first = AnyFilter();
  if (OneIn(2)) request.second = OneIn(2) ? request.first : AnyFilter();
  return request;
}

Orbits Scene::AnyOrbits() {
  const double side = OneOf({1e-310, 3e-161, 1e-158, 1e-153, 1e-149, 1e-8, 0.7, 100.0, 4e14});
  const double low = std::min(side * OneOf({0.0, -0.4, 3.0, 1e9}), 3e14);
  const double high = low + side;
  Orbits orbits = {{.bounds = Box{{low, low}, {high, high}}, .wrap = OneIn(3)},
                   {low + side * AnyFraction(), low + side * AnyFraction()}};
  if (OneIn(2)) orbits.settings.cell_size = std::clamp(side * OneOf({0.01, 0.25}), 1e-9, 1e15);
  const auto placed = [&](double value) {
    if (!orbits.settings.wrap) return value;
    value += value < low ? side : value >= high ? -side : 0;
    return std::clamp(value, low, std::nextafter(high, low));
  };
  orbits.center = {placed(orbits.center.x), placed(orbits.center.y)};
  orbits.rows.push_back({Orbits::kHub, Box::At(orbits.center)});
  const bool boxes = !orbits.settings.wrap && OneIn(2);
  for (int ring = 0; ring < 3; ++ring) {
    const double radius = side * AnyFraction() / 2;
    for (int i = 0; i < 12; ++i) {
      // Along an axis, an entity is at the very end of the cells that a circle covers.
      const double angle = OneIn(4) ? std::acos(0) * OneOf({0, 1, 2, 3}) : 7 * AnyFraction();
      const Point way = {radius * std::cos(angle), radius * std::sin(angle)};
      Box box = At(placed(orbits.center.x + way.x), placed(orbits.center.y + way.y));
      if (boxes && OneIn(2)) box = box.Including({box.min.x + way.x / 8, box.min.y + way.y / 8});
      orbits.rows.push_back({random_() | 1, box});
    }
  }
  return orbits;
}

void ForAllScenes(const std::function<void(Scene&)>& property, int count) {
  rc::detail::TestParams params = rc::detail::configuration().testParams;
  // RC_PARAMS="seed=7 max_success=5000" tries others.
  if (std::getenv("RC_PARAMS") == nullptr) {
    params.seed = 1;
    params.maxSuccess = count;
  }
  const rc::detail::TestResult result = rc::detail::checkTestable(
      [&] {
        const auto seed = *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()));
        Scene scene(seed, *rc::gen::inRange<size_t>(0, 250));
        property(scene);
      },
      rc::detail::TestMetadata(), params);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace nearfield::server
