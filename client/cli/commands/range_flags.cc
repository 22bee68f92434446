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
  syntax.Option("--around", Text("ID"), around_,
                absl::StrCat("The others within --radius of an entity",
                             use_ == kForQuery ? ", or its --k nearest" : ""));
  syntax.Option("--radius", Number("R"), radius_, "How far to look around the entity");
  syntax.Repeated("--except", Text("ID"), excluded_, "Leave out this entity; repeatable");
  if (use_ == kForView) return;
  syntax.Option("--k", Count("K"), k_, "How many of the nearest to find");
  syntax.Option("--max-distance", Number("D"), max_distance_, "How far to look for the nearest");
}

absl::Status RangeFlags::CheckUsage() const {
  const auto wrong = [](absl::string_view fault) { return absl::InvalidArgumentError(fault); };
  const auto given = [](const Choice& choice) { return choice.given.has_value(); };
  if (absl::c_count_if(choices_, given) + (around_ ? 1 : 0) != 1) {
    const auto name = [](std::string* list, const Choice& choice) { *list += choice.flag; };
    return wrong("give one of " + absl::StrJoin(choices_, ", ", name) + " and --around");
  }
  if (Is<Nearest>() && !k_) return wrong("--nearest needs --k");
  if (around_ && radius_.has_value() == k_.has_value()) {
    return wrong(use_ == kForView ? "--around needs --radius"
                                  : "--around needs either --radius or --k");
  }
  if (radius_ && !around_) return wrong("--radius goes only with --around");
  if (k_ && !Is<Nearest>() && !around_) return wrong("--k goes only with --nearest or --around");
  if (max_distance_ && !k_) return wrong("--max-distance goes only with --k");
  return absl::OkStatus();
}

absl::StatusOr<Range> RangeFlags::Chosen(const World& world) const {
  const uint32_t k = k_.value_or(0);
  const double max_distance = max_distance_.value_or(std::numeric_limits<double>::infinity());
  if (const std::optional<Range> given = Given()) {
    const auto* nearest = std::get_if<Nearest>(&*given);
    return nearest != nullptr ? Range(Nearest{nearest->center, k, max_distance}) : *given;
  }
  const absl::StatusOr<Id> id = ParseId(around_.value_or(""), InfoOf(world));
  if (!id.ok()) return id.status();
  return radius_ ? Range(CircleAround{*id, *radius_}) : Range(NearestAround{*id, k, max_distance});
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
