// A world on the Earth, held against S2, which shares no code with it.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <random>
#include <tuple>
#include <vector>

#include "gtest/gtest.h"
#include "s2/s2edge_distances.h"
#include "s2/s2latlng.h"
#include "s2/s2latlng_rect.h"
#include "server/geometry/between.h"
#include "tests/server/world/test_world.h"

namespace nearfield::server {
namespace {

constexpr double kSphere = 6'371'008.8;
constexpr double kMillimetre = 1e-3;

S2LatLng InS2(Point point) { return S2LatLng::FromDegrees(point.y, point.x).Normalized(); }

S2LatLngRect InS2(const Box& box) {
  return {R1Interval(InS2(box.min).lat().radians(), InS2(box.max).lat().radians()),
          S1Interval(InS2(box.min).lng().radians(), InS2(box.max).lng().radians())};
}

double DistanceInS2(Point from, const Shape& to) {
  // S2's distance between two latitudes and longitudes loses digits on opposite sides.
  const S1Angle angle = to.IsPoint() ? S1Angle(InS2(from).ToPoint(), InS2(to.min).ToPoint())
                                     : InS2(to).GetDistance(InS2(from));
  return std::max(angle.radians() * kSphere - to.radius, 0.0);
}

double ToleranceFor(const Shape& entity, double distance) {
  return kMillimetre + (entity.IsPoint() ? 0 : distance * 1e-7);
}

// Points, balls and boxes of every size from a centimetre up, crowded round the poles, the
// antimeridian, a few other places and the places opposite those.
class OnTheEarth : public testing::Test {
 protected:
  OnTheEarth() {
    for (int id = 0; id < 1500; ++id) {
      const Shape shape = id % 3 == 0
                              ? Shape(AnyBox())
                              : Shape(Box::At(AnyPlace()), id % 3 == 1 ? 0 : AnyScale() * 1e4);
      world_.Put({{.id = id, .position = shape, .radius = shape.radius}});
      shapes_.emplace(id, shape);
    }
  }

  double Between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }
  double AnyScale() { return std::pow(10, Between(-7, 2.2)); }

  Point AnyPlace() {
    constexpr std::array<Point, 7> kHubs = {
        {{0, 90}, {0, -90}, {180, 0}, {0, 0}, {-179.99, 65}, {10.75, 59.91}, {-169.25, -59.91}}};
    const Point hub = kHubs[random_() % kHubs.size()];
    const double scale = AnyScale();
    const double east = std::abs(hub.y) == 90 ? Between(-180, 180) : scale * Between(-1, 1);
    const double latitude = hub.y + scale * Between(-1, 1) / 2;
    return {std::remainder(hub.x + east, 360),
            std::abs(latitude) > 90 ? std::copysign(180, latitude) - latitude : latitude};
  }

  Box AnyBox() {
    const Point corner = AnyPlace();
    return {
        corner,
        {std::remainder(corner.x + 2 * AnyScale(), 360), std::min(corner.y + AnyScale(), 90.0)}};
  }

  std::mt19937_64 random_{1};
  TestWorld world_{{.space_kind = SpaceKind::kEarth}};
  std::map<Name, Shape> shapes_;
};

TEST_F(OnTheEarth, ACircleHoldsWhatS2MeasuresAsWithinIt) {
  for (int query = 0; query < 150; ++query) {
    const Point center = AnyPlace();
    const double radius = AnyScale() * 1.5e5;
    std::map<Name, double> found;
    const Entities rows =
        *Ask(world_->Read(), {.center = center, .radius = radius}, {{.distance = true}});
    for (const Entity& row : rows) found[row.id] = row.distance;
    for (const auto& [id, shape] : shapes_) {
      const double distance = DistanceInS2(center, shape);
      const double tolerance = ToleranceFor(shape, distance);
      if (found.contains(id)) {
        ASSERT_NEAR(found[id], distance, tolerance) << "query " << query << ", entity " << id;
        ASSERT_LE(found[id], radius);
      } else {
        ASSERT_GT(distance, radius - tolerance) << "query " << query << ", entity " << id;
      }
    }
  }
}

TEST_F(OnTheEarth, ABoxHoldsWhatS2SaysThatItTouches) {
  for (int query = 0; query < 150; ++query) {
    const Box box = AnyBox();
    const Names found = world_.Ids({.shape = RangeKind::kBox, .box = box});
    for (const auto& [id, shape] : shapes_) {
      bool touches = InS2(box).Intersects(InS2(shape)) || std::min(box.max.y, shape.max.y) == 90;
      if (shape.radius > 0) {
        const double distance = DistanceInS2(shape.min, box);
        if (std::abs(distance - shape.radius) < ToleranceFor(box, distance)) continue;
        touches = distance < shape.radius;
      }
      ASSERT_EQ(std::ranges::binary_search(found, id), touches)
          << "query " << query << ", entity " << id;
    }
  }
}

TEST_F(OnTheEarth, NeighborsAreWhatS2MeasuresAsWithinTheRadius) {
  for (const double radius : {0.5, 1e3, 5e6}) {
    const std::map<Name, Names> lists =
        NeighborsIn(world_->Read(), {.radius = radius, .order = Order::kId});
    for (int subject = 0; subject < 150; ++subject) {
      const S2LatLng middle = InS2(shapes_.at(subject)).GetCenter();
      for (const auto& [id, shape] : shapes_) {
        const double distance =
            DistanceInS2({middle.lng().degrees(), middle.lat().degrees()}, shape);
        if (id == subject || std::abs(distance - radius) < ToleranceFor(shape, distance)) continue;
        ASSERT_EQ(std::ranges::binary_search(lists.at(subject), id), distance < radius)
            << subject << " and " << id;
      }
    }
  }
}

// The least distance to an edge, by trying points along it, and then closer ones round the best.
double DistanceInS2(Point from, Vertex start, Vertex end) {
  constexpr int kSteps = 200;
  double best = 0;
  double least = kInfinity;
  for (int round = 0; round < 5; ++round) {
    const double around = best;
    for (int step = -kSteps; step <= kSteps; ++step) {
      const double fraction =
          std::clamp(around + step * std::pow(1.0 / kSteps, round + 1), 0.0, 1.0);
      const double distance =
          DistanceInS2(from, Box::At(Point(start) + (Point(end) - start) * fraction));
      if (distance < least) std::tie(least, best) = std::pair(distance, fraction);
    }
  }
  return least;
}

TEST_F(OnTheEarth, TheDistanceToAnOutlineIsThatToItsEdges) {
  for (int query = 0; query < 150; ++query) {
    const Point corner = AnyPlace();
    const double scale = AnyScale();
    const auto nearby = [&](double reach) {
      return Vertex{std::clamp(corner.x + reach * Between(-1, 1), -180.0, 360.0),
                    std::clamp(corner.y + reach * Between(-1, 1), -90.0, 90.0)};
    };
    const std::vector<Vertex> ring = {nearby(scale), nearby(scale), nearby(scale)};
    const TestWorld world({.space_kind = SpaceKind::kEarth});
    world.Put({{.id = 1, .outline = OutlineOf({ring})}});
    const Point center = query % 3 == 0 ? AnyPlace() : Earth().Wrap(nearby(scale));
    double least = kInfinity;
    bool inside = false;
    for (const double longitude : {center.x, center.x + 360}) {
      int turns = 0;
      for (size_t i = 0; i < 3; ++i) {
        const Point start = ring[i];
        turns += (Point(ring[(i + 1) % 3]) - start).Cross(Point{longitude, center.y} - start).z > 0
                     ? 1
                     : -1;
      }
      inside |= std::abs(turns) == 3;
    }
    for (size_t i = 0; i < 3; ++i)
      least = std::min(least, DistanceInS2(center, ring[i], ring[(i + 1) % 3]));
    const double distance =
        Ask(world->Read(), {.center = center}, {{.distance = true}})->front().distance;
    ASSERT_NEAR(distance, inside ? 0 : least, kMillimetre + least / 1000) << "query " << query;
  }
}

TEST_F(OnTheEarth, GoingEastAndNorthByTheOffsetLeadsToThePoint) {
  for (int query = 0; query < 30; ++query) {
    const Point center = AnyPlace();
    const S2Point from = InS2(center).ToPoint();
    const S2Point east = S2LatLng::FromDegrees(0, center.x + 90).Normalized().ToPoint();
    const S2Point north = from.CrossProd(east);
    const Entities rows = *Ask(world_->Read(), {.center = center},
                               {{.position = true, .distance = true, .offset = true}});
    for (const Entity& row : rows) {
      ASSERT_NEAR(row.offset.Length(), row.distance, kMillimetre);
      if (!row.position.IsPoint() || row.position.radius > 0 || row.distance == 0) continue;
      const S2Point heading = (east * row.offset.x + north * row.offset.y) / row.distance;
      const S2Point to =
          from * std::cos(row.distance / kSphere) + heading * std::sin(row.distance / kSphere);
      ASSERT_LT((to - InS2(row.position.min).ToPoint()).Norm() * kSphere, kMillimetre) << row;
    }
  }
}

TEST(Earth, BetweenTwoFramesAPointIsOnTheGreatCircle) {
  std::mt19937_64 random(1);
  const auto within = [&](double most) {
    return std::uniform_real_distribution(-most, most)(random);
  };
  for (int i = 0; i < 3000; ++i) {
    const Point from = {i % 3 == 0 ? 180 : within(180), i % 7 == 0 ? 90 : within(90)};
    const double step = std::array{1e-7, 0.1, 80.0, 170.0}[i % 4];
    const Point to =
        Earth().Wrap({from.x + within(step), std::clamp(from.y + within(step), -89.0, 90.0)});
    const double fraction = 0.5 + within(0.5);
    const S2Point expected = S2::Interpolate(InS2(from).ToPoint(), InS2(to).ToPoint(), fraction);
    const Point got = Between(Earth(), Box::At(from), Box::At(to), fraction).min;
    EXPECT_LT(S1Angle(InS2(got).ToPoint(), expected).radians() * kSphere, kMillimetre);
  }
  EXPECT_NEAR(Between(Earth(), At(10, 0), At(-170, 0), 0.25).min.y, 45, 1e-9);
  EXPECT_EQ(Between(Earth(), Box{{170, 0}, {174, 2}}, Box{{-178, 0}, {-170, 4}}, 0.5),
            Shape(Box{{176, 0}, {-178, 3}}));
}

}  // namespace
}  // namespace nearfield::server
