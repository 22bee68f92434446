#include "client/cli/files/json/shape_builder.h"

#include <array>
#include <cmath>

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

}  // namespace

bool IsGeometryType(absl::string_view type) {
  constexpr std::array kTypes = {"Point",   "MultiPoint",   "LineString",        "MultiLineString",
                                 "Polygon", "MultiPolygon", "GeometryCollection"};
  return absl::c_any_of(kTypes,
                        [&](const char* known) { return absl::EqualsIgnoreCase(type, known); });
}

// Another type, such as a circle, may reach beyond its coordinates.
void ShapeBuilder::CheckType(const Cell& type) {
  if (IsGeometryType(type.text)) return;
  Fail(type.place, absl::StrCat(Quoted(type.text),
                                " is no GeoJSON geometry; use a type such as Point or Polygon"));
}

void ShapeBuilder::AddCoordinate(size_t index, const Cell& cell) {
  if (index != numbers_++) Fail(cell.place, kNoPosition);
  if (index >= 2) return;
  const std::optional<double> number = ParseNumber(cell.text);
  if (number && std::isfinite(*number)) {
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
}

void ShapeBuilder::EndArray(Place place) {
  if (numbers_ == 1) Fail(place, kNoPosition);
  if (numbers_ >= 2) {
    Box box = box_.value_or(Box(position_, position_));
    Widen(position_.x, box.min.x, box.max.x);
    Widen(position_.y, box.min.y, box.max.y);
    box_ = box;
  }
  numbers_ = 0;
}

void ShapeBuilder::Fail(Place place, absl::string_view fault) {
  if (!fault_.empty()) return;
  fault_place_ = place;
  fault_ = std::string{fault};
}

Shape ShapeBuilder::Finish(Place place) const {
  if (!fault_.empty()) return {.place = fault_place_, .fault = fault_};
  if (box_) return {.box = *box_, .place = place};
  return {.place = place,
          .fault =
              "the geometry is missing or has no coordinates; give it some, or name "
              "properties with --x and --y"};
}

}  // namespace nearfield::cli
