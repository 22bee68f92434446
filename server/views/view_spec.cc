#include "server/views/view_spec.h"

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

absl::Status CheckFollowed(const ViewSpec::Followed& followed, std::string_view world,
                           IdType type) {
  IdColumn ids;
  if (followed.integer != 0) ids.integers = {&followed.integer, 1};
  if (!followed.text.empty() || type == IdType::kString) ids.strings = {followed.text};
  return CheckIds(ids, world, type);
}

}  // namespace

std::optional<Query> ViewSpec::NearestQuery() const {
  const auto* circle = std::get_if<Circle>(&range);
  if (circle == nullptr || k == 0) return std::nullopt;
  return QueryFor(Nearest{*circle, k});
}

Query ViewSpec::QueryFor(const Range& looked_for) const {
  return {looked_for, around ? std::optional(around->id()) : std::nullopt, filter, excluded.Of(0)};
}

Query ViewSpec::OuterQuery() const {
  const auto* circle = std::get_if<Circle>(&range);
  if (circle != nullptr && k > 0 && leave <= circle->radius) return *NearestQuery();
  Query query =
      QueryFor(std::visit([&](const auto& typed) { return Range(typed.Widened(leave)); }, range));
  if (auto* segment = std::get_if<Segment>(&query.range); segment != nullptr && leave == 0)
    segment->k = k;
  return query;
}

absl::Status CheckView(const ViewSpec& spec, std::string_view world,
                       const WorldSettings& settings) {
  if (spec.around) NEARFIELD_TRY(CheckFollowed(*spec.around, world, settings.id_type));
  const bool on_entity = spec.around.has_value();
  NEARFIELD_TRY(CheckRange(spec.range, UseIn(settings, on_entity, /*measured=*/false, spec.leave)));
  const absl::Status ranked =
      CheckRange(spec.range, UseIn(settings, on_entity, /*measured=*/spec.k > 0));
  return ranked.ok() ? ranked : Invalid("with a k, ", ranked.message());
}

}  // namespace nearfield::server
