#include "client/cli/files/json/shape_builder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

constexpr absl::string_view kNoPosition = "a position must be an array such as [x, y]; mend it";

// Takes -0 to be below 0, so that a box reads back as it was written.
bool IsBelow(double a, double b) { return a < b || (a == b && std::signbit(a)); }

void Widen(double value, double& low, double& high) {
  if (IsBelow(value, low)) low = value;
  if (IsBelow(high, value)) high = value;
}

void Widen(const Point& position, std::optional<Box>& box) {
  if (!box) box = Box(position, position);
  auto& [low, high] = *box;
  Widen(position.x, low.x, high.x);
  Widen(position.y, low.y, high.y);
  if (!position.z) return;
  Widen(*position.z, low.z.emplace(low.z.value_or(*position.z)),
        high.z.emplace(high.z.value_or(*position.z)));
}

}  // namespace

bool IsGeometryType(absl::string_view type) {
  constexpr std::array kTypes = {"Point",   "MultiPoint",   "LineString",        "MultiLineString",
                                 "Polygon", "MultiPolygon", "GeometryCollection"};
  return absl::c_any_of(kTypes,
                        [&](const char* known) { return absl::EqualsIgnoreCase(type, known); });
}

// Another type, such as a circle, may reach beyond its coordinates.
void ShapeBuilder::CheckType(const Cell& type) {
  if (!absl::EqualsIgnoreCase(type.text, "GeometryCollection")) {
    only_points_ = only_points_.value_or(true) && absl::EndsWithIgnoreCase(type.text, "Point");
    only_polygons_ =
        only_polygons_.value_or(true) && absl::EndsWithIgnoreCase(type.text, "Polygon");
  }
  if (IsGeometryType(type.text)) return;
  Fail(type.place, absl::StrCat(Quoted(type.text),
                                " is no GeoJSON geometry; use a type such as Point or Polygon"));
}

void ShapeBuilder::AddCoordinate(size_t index, const Cell& cell) {
  if (index != numbers_++) Fail(cell.place, kNoPosition);
  if (index > 2) return;
  const std::optional<double> number = ParseNumber(cell.text);
  const bool finite = number && std::isfinite(*number);
  if (index == 2) {
    if (finite) position_.z = number;
    has_bad_z_ |= !finite && !cell.text.empty();
  } else if (finite) {
    (index == 0 ? position_.x : position_.y) = *number;
  } else {
    Fail(cell.place, absl::StrCat("the coordinate ",
                                  cell.text.empty() ? "is null, NaN or empty"
                                                    : Quoted(cell.text) + " is not a finite number",
                                  "; write a plain one, such as -1234.5"));
  }
}

void ShapeBuilder::StartArray(Place place) {
  if (numbers_ > 0) Fail(place, kNoPosition);
  depths_.push_back(0);
}

void ShapeBuilder::EndArray(Place place) {
  if (numbers_ == 1) Fail(place, kNoPosition);
  if (numbers_ >= 2) {
    Widen(position_, box_);
    Widen(position_, part_);
    positions_.Add(position_.x, position_.x);
  } else if (part_) {
    parts_.Add(part_->min.x, part_->max.x);
    part_.reset();
  }
  const size_t depth = numbers_ >= 2 ? 1 : depths_.back();
  depths_.pop_back();
  if (depth > 0 && !depths_.empty()) depths_.back() = depth + 1;
  Gather(depth);
  position_ = {};
  numbers_ = 0;
}

void ShapeBuilder::Gather(size_t depth) {
  if (depth == 1) ++points_;
  // This bounds the memory.
  if (points_ > Polygon::kMostPoints) return;
  if (depth == 1) ring_.push_back({position_.x, position_.y});
  if (depth == 2) rings_.push_back(std::exchange(ring_, {}));
  if (depth == 3) polygons_.push_back(std::exchange(rings_, {}));
}

void ShapeBuilder::Sides::Add(double low, double high) {
  if (low + high < 0) {
    west_ends = std::max(west_ends, high);
  } else {
    east_begins = std::min(east_begins, low);
  }
}

// RFC 7946 has a shape that crosses the antimeridian cut there, so no edge of a part does. One with
// longitudes from 0 to 360 needs no cut.
std::optional<Crossing> ShapeBuilder::CrossingOf(const Box& box) const {
  const bool only_points = only_points_.value_or(false);
  Sides sides = only_points ? positions_ : parts_;
  if (!only_points && part_) sides.Add(part_->min.x, part_->max.x);
  const double gap = sides.east_begins - sides.west_ends;
  if (!std::isfinite(gap) || gap <= std::max(0.0, 360 - (box.max.x - box.min.x)) ||
      box.max.x > 181) {
    return std::nullopt;
  }
  return Crossing{.west = sides.east_begins, .east = sides.west_ends};
}

void ShapeBuilder::Fail(Place place, absl::string_view fault) {
  if (!fault_.empty()) return;
  fault_place_ = place;
  fault_ = std::string{fault};
}

Shape ShapeBuilder::Finish(Place place) const {
  if (!fault_.empty()) return {.place = fault_place_, .fault = fault_};
  if (box_) {
    Shape shape{.box = *box_, .crossing = CrossingOf(*box_), .place = place};
    if (has_bad_z_) shape.box.min.z = shape.box.max.z = std::numeric_limits<double>::quiet_NaN();
    if (!only_polygons_.value_or(false)) return shape;
    if (points_ > Polygon::kMostPoints) {
      shape.fault = absl::StrCat("the polygon has ", points_, " points, but may have at most ",
                                 Polygon::kMostPoints, "; simplify it, or split it");
    } else if (!ring_.empty() || !rings_.empty()) {
      shape.fault = "a polygon must be an array of rings, such as [[[0, 0], [4, 0], [0, 3]]]";
    } else {
      shape.outline = Polygon::FromParts(polygons_);
    }
    return shape;
  }
  return {.place = place,
          .fault =
              "the geometry is missing or has no coordinates; give it some, or name "
              "properties with --x and --y"};
}

}  // namespace nearfield::cli
