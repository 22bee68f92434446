#include "server/search/queries.h"

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

absl::Status CheckSize(std::string_view field, RangeColumn::Need need, size_t size, size_t rows) {
  if (need == RangeColumn::kForEach) return CheckLength(field, size, rows);
  if (size == rows || size == 1 || (size == 0 && need == RangeColumn::kOptional)) {
    return absl::OkStatus();
  }
  return Invalid(field, " has ", size, " values for ", rows, rows == 1 ? " query" : " queries",
                 "; give one for each, or one for all");
}

}  // namespace

RangeUse UseIn(const WorldSettings& settings, bool on_entity, bool measured, double leave) {
  RangeUse use = {settings.space_kind, on_entity, measured, leave};
  if (settings.has_seams()) use.period = settings.space().seams()->period();
  return use;
}

absl::Status CheckRange(const Range& range, const RangeUse& use) {
  if (use.space == SpaceKind::kEarth &&
      std::visit([]<typename Typed>(const Typed&) { return kIsOnlyFlat<Typed>; }, range)) {
    return Invalid("the Earth has no segments or cones; use a circle, a box or a polygon");
  }
  absl::Status status;
  const auto require = [&](std::string_view name, double value, const Interval& legal) {
    if (!legal.Holds(value)) status.Update(CheckValue(name, value, legal));
  };
  std::visit([&](const auto& typed) { typed.Check(use, require); }, range);
  return status;
}

absl::Status CheckWhere(const WhereColumn& where, size_t rows, const WorldSettings& settings) {
  const std::string name = settings.NameOf(Field(where.field));
  const std::string min = "the min of " + name;
  const std::string max = "the max of " + name;
  NEARFIELD_TRY(CheckSize(min, RangeColumn::kOptional, where.min.values.size(), rows));
  NEARFIELD_TRY(CheckSize(max, RangeColumn::kOptional, where.max.values.size(), rows));
  for (size_t row = 0; row < rows; ++row) {
    const Where ends = where.At(row);
    if (ends.min <= ends.max) continue;
    absl::Status status = CheckValue(min, ends.min, kEdges);
    status.Update(CheckValue(max, ends.max, {ends.min, kInfinity, "at least the min"}));
    return rows == 1 ? status : Invalid("row ", row, ": ", status.message());
  }
  return absl::OkStatus();
}

absl::Status CheckQueries(const QueryBatch& batch, std::string_view world,
                          const WorldSettings& settings) {
  const size_t rows = batch.size();
  if (batch.around) NEARFIELD_TRY(CheckIds(*batch.around, world, settings.id_type));
  for (const RangeColumn& column : batch.columns) {
    NEARFIELD_TRY(CheckSize(column.name, column.need, column.size(), rows));
  }
  NEARFIELD_TRY(CheckSize("any_tags", RangeColumn::kOptional, batch.any_tags.values.size(), rows));
  NEARFIELD_TRY(CheckSize("all_tags", RangeColumn::kOptional, batch.all_tags.values.size(), rows));
  NEARFIELD_TRY(CheckSize("no_tags", RangeColumn::kOptional, batch.no_tags.values.size(), rows));
  for (const WhereColumn& where : batch.where) NEARFIELD_TRY(CheckWhere(where, rows, settings));
  if (!batch.outlines.empty())
    NEARFIELD_TRY(CheckSize("polygons", RangeColumn::kForEachOrAll, batch.outlines.size(), rows));
  const RangeUse use = UseIn(settings, batch.around.has_value(), batch.form.needs_center());
  for (size_t row = 0; row < rows; ++row) {
    const absl::Status status = CheckRange(batch.RangeAt(row), use);
    if (!status.ok()) return Invalid("row ", row, ": ", status.message());
  }
  return absl::OkStatus();
}

}  // namespace nearfield::server
