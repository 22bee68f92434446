#include "client/cli/commands/range_flags.h"

#include <limits>
#include <type_traits>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/forms.h"
#include "client/cli/ids.h"

namespace nearfield::cli {

void RangeFlags::Declare(Syntax& syntax) {
  const auto add = [&]<typename Figure>(const char* flag, Form<Figure> form, const char* help) {
    if (use_ == kForView && !std::is_constructible_v<ViewRange, Figure>) return;
    syntax.Option(flag, form, choices_.emplace_back(Choice{flag}).given, help);
  };
  add("--box", kBox, "The entities that touch a box");
  add("--circle", kCircle, "The entities that touch a circle, or in a volume a sphere");
  add("--nearest", kNearest, "The --k entities nearest to a point");
  add("--segment", kSegment, "The entities that a segment hits, in the order that it does");
  add("--cone", kCone, "The entities whose middle is in a cone with this apex and radius");
  syntax.Option("--polygon", Text("WKT"), wkt_, "The entities that touch a polygon");
  syntax.Option("--around", Text("ID"), around_,
                absl::StrCat("The others within --radius of an entity",
                             use_ == kForQuery ? ", or its --k nearest" : "",
                             "; or stand a segment, a cone or a polygon on it"));
  syntax.Option("--radius", Number("R"), radius_,
                "How far to look around the entity, or beside the segment");
  syntax.Option("--toward", kDirection, toward_, "The cone's direction");
  syntax.Option("--angle", Number("DEGREES"), angle_, "The cone's angle, from edge to edge");
  syntax.Option("--z", kZInterval, heights_,
                "The heights between which a polygon stands in a volume");
  syntax.Repeated("--except", Text("ID"), excluded_, "Leave out this entity; repeatable");
  if (use_ == kForView) return;
  syntax.Option("--k", Count("K"), k_, "How many of the nearest, or of the first hits, to find");
  syntax.Option("--max-distance", Number("D"), max_distance_, "How far to look for the nearest");
}

absl::Status RangeFlags::CheckUsage() const {
  const auto given = [](const Choice& choice) { return choice.given.has_value(); };
  const bool may_stand_on_entity = is_segment() || Is<Cone>() || is_polygon();
  const bool around_alone = around_ && !may_stand_on_entity;
  if (absl::c_count_if(choices_, given) + (wkt_ ? 1 : 0) + (around_alone ? 1 : 0) != 1) {
    const auto name = [](std::string* list, const Choice& choice) { *list += choice.flag; };
    return absl::InvalidArgumentError("give one of " + absl::StrJoin(choices_, ", ", name) +
                                      ", --polygon and --around");
  }
  if (absl::Status companions = CheckCompanions(); !companions.ok()) return companions;
  return wkt_ ? Polygon::FromWkt(*wkt_).status() : absl::OkStatus();
}

absl::Status RangeFlags::CheckCompanions() const {
  const auto wrong = [](absl::string_view fault) { return absl::InvalidArgumentError(fault); };
  const bool around_alone = !Given() && !is_polygon();
  if (Is<Nearest>() && !k_) return wrong("--nearest needs --k");
  if (Is<Cone>() && (!toward_ || !angle_)) return wrong("--cone needs --toward and --angle");
  if (around_alone && radius_.has_value() == k_.has_value()) {
    return wrong(use_ == kForView ? "--around needs --radius"
                                  : "--around needs either --radius or --k");
  }
  if (!around_alone && !is_segment()) {
    if (radius_) return wrong("--radius goes only with --segment, or --around alone");
    if (k_ && !Is<Nearest>())
      return wrong("--k goes only with --nearest, --segment, or --around alone");
  }
  if (max_distance_ && !is_nearest())
    return wrong("--max-distance goes only with --k, for the nearest");
  if ((toward_ || angle_) && !Is<Cone>()) return wrong("--toward and --angle go only with --cone");
  if (heights_ && !is_polygon()) return wrong("--z goes only with --polygon");
  return absl::OkStatus();
}

absl::StatusOr<Range> RangeFlags::Chosen(const World& world) const {
  std::optional<Id> around;
  if (around_) {
    const absl::StatusOr<Id> id = ParseId(*around_, InfoOf(world));
    if (!id.ok()) return id.status();
    around = *id;
  }
  if (wkt_) return PolygonRange{Polygon::FromWkt(*wkt_).value(), heights_, around};
  const uint32_t k = k_.value_or(0);
  const double max_distance = max_distance_.value_or(std::numeric_limits<double>::infinity());
  const std::optional<Range> given = Given();
  if (!given) {
    const Id id = around.value_or(Id(0));
    return radius_ ? Range(CircleAround{id, *radius_}) : Range(NearestAround{id, k, max_distance});
  }
  if (const auto* nearest = std::get_if<Nearest>(&*given))
    return Nearest{nearest->center, k, max_distance};
  if (const auto* segment = std::get_if<Segment>(&*given)) {
    return Segment{segment->start, segment->end, radius_.value_or(0), k, around};
  }
  if (const auto* cone = std::get_if<Cone>(&*given)) {
    return Cone{cone->apex, toward_.value_or(Point()), cone->radius, angle_.value_or(0), around};
  }
  return *given;
}

absl::StatusOr<ViewRange> RangeFlags::ChosenForView(const World& world) const {
  const absl::StatusOr<Range> range = Chosen(world);
  if (!range.ok()) return range.status();
  ViewRange viewed;
  // The flags of the other shapes were not declared.
  const auto take = [&]<typename Figure>(const Figure& shape) {
    if constexpr (std::is_constructible_v<ViewRange, Figure>) viewed = shape;
  };
  std::visit(take, *range);
  return viewed;
}

absl::StatusOr<Ids> RangeFlags::Excluded(const World& world) const {
  return ParseIds(excluded_, InfoOf(world));
}

std::optional<Range> RangeFlags::Given() const {
  for (const Choice& choice : choices_) {
    if (choice.given) return choice.given;
  }
  return std::nullopt;
}

}  // namespace nearfield::cli
