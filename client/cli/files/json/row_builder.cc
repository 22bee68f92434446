#include "client/cli/files/json/row_builder.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

// These bound the memory that a row takes.
constexpr size_t kMostLevels = 1000;
constexpr size_t kListItemsKept = 4;

absl::Status NoObject(Place place) {
  return FaultAt(place, R"(an entity must be an object, such as {"id": 1, "x": 3, "y": 4})");
}

}  // namespace

bool IsIgnored(absl::string_view name, const ReadOptions& options) {
  return absl::c_any_of(options.choices.ignored, [&](const std::string& ignored) {
    return absl::EqualsIgnoreCase(name, ignored);
  });
}

bool NamesRows(absl::string_view name, const ReadOptions& options) {
  if (options.rows) return name == *options.rows;
  return (name == "features" || name == "entities") && !IsIgnored(name, options);
}

absl::Status RowBuilder::Open(Container container, Place place) {
  if (levels_.size() == kMostLevels) {
    return OfWholeFile(FaultAt(place, "the JSON is nested too deeply; flatten it"));
  }
  const bool object = container == Container::kObject;
  if (object && !levels_.empty() && levels_.back().role == Role::kRowsOrList) {
    if (absl::Status refused = BecomeCollection(); !refused.ok()) return refused;
  }

  Level level{.role = object ? Role::kRow : Role::kRows, .place = place};
  if (!levels_.empty()) {
    Level& parent = levels_.back();
    level.role = RoleWithin(parent, container);
    if (parent.role == Role::kRows && !object) {
      if (absl::Status refused = sink_(NoObject(place)); !refused.ok()) return refused;
    }
    if (parent.role == Role::kPositions && object) shape_.AddCoordinate(0, {"{...}", place});
    if (parent.role == Role::kRow && level.role == Role::kGeometry) geometry_place_ = place;
    // What is nested within an array has no columns.
    const bool member = parent.role != Role::kList && parent.role != Role::kRowsOrList &&
                        parent.role != Role::kPositions;
    if (const std::optional<std::string> name = NameWithin(parent); name && member) {
      AddCell(*name, {.place = place, .kind = Cell::Kind::kJsonNested});
      level.prefix = *name + '.';
    }
    ++parent.items;
  }
  had_rows_ |= level.role == Role::kRows || in_collection_;
  if (level.role == Role::kPositions) shape_.StartArray(place);
  if (level.role == Role::kRow) {
    StartRow(place);
    level.prefix = "";
  }
  levels_.push_back(std::move(level));
  return absl::OkStatus();
}

absl::Status RowBuilder::Close() {
  const Level level = std::move(levels_.back());
  levels_.pop_back();
  if (level.role == Role::kCollection && level.prefix == "") in_collection_ = false;
  if (level.role == Role::kPositions) shape_.EndArray(level.place);
  if (level.role == Role::kRowsOrList && level.items == 0) has_empty_rows_ = true;
  return level.role == Role::kRow ? FinishRow() : absl::OkStatus();
}

void RowBuilder::Key(const std::string& key) { key_ = key; }

absl::Status RowBuilder::Scalar(Cell cell) {
  if (levels_.empty() || levels_.back().role == Role::kRows) return sink_(NoObject(cell.place));
  Level& parent = levels_.back();
  if (parent.role == Role::kPositions) shape_.AddCoordinate(parent.items, cell);
  if (parent.role == Role::kGeometry && key_ == "type") shape_.CheckType(cell);
  if (parent.role == Role::kCollection && key_ == "id_type")
    has_string_ids_ = cell.text == "string";
  if (std::optional<std::string> name = NameWithin(parent)) {
    AddCell(*std::move(name), std::move(cell));
  }
  ++parent.items;
  return absl::OkStatus();
}

RowBuilder::Role RowBuilder::RoleWithin(const Level& parent, Container container) const {
  const bool object = container == Container::kObject;
  // With --rows, a row's own member of that name is a column like any other.
  const bool may_hold_rows = !object && parent.prefix && !(options_.rows && in_collection_);
  const bool holds_rows = may_hold_rows && NamesRows(*parent.prefix + key_, options_);
  switch (parent.role) {
    case Role::kRows:
      return object ? Role::kRow : Role::kPassedOver;
    case Role::kCollection:
      return holds_rows ? Role::kRows : Role::kPassedOver;
    case Role::kRow:
      if (holds_rows) return Role::kRowsOrList;
      if (object && key_ == "geometry") return Role::kGeometry;
      // The row may be a bare geometry.
      [[fallthrough]];
    case Role::kGeometry:
      if (!object && key_ == "coordinates") return Role::kPositions;
      if (!object && key_ == "geometries") return Role::kGeometries;
      [[fallthrough]];
    case Role::kMembers:
      if (holds_rows) return Role::kRowsOrList;
      return object ? Role::kMembers : Role::kList;
    case Role::kGeometries:
      return object ? Role::kGeometry : Role::kPassedOver;
    case Role::kPositions:
      return object ? Role::kPassedOver : Role::kPositions;
    default:
      return Role::kPassedOver;
  }
}

// The array that is open holds rows, so the object around it is not one.
absl::Status RowBuilder::BecomeCollection() {
  auto level = levels_.rbegin();
  const Level list = std::exchange(*level, {.role = Role::kRows});
  while (std::exchange((++level)->role, Role::kCollection) != Role::kRow) continue;
  in_collection_ = true;
  absl::Status taken;
  for (size_t item = 0; item < list.items && taken.ok(); ++item)
    taken = sink_(NoObject(list.place));
  return taken;
}

std::optional<std::string> RowBuilder::NameWithin(const Level& parent) const {
  if (!parent.prefix) return std::nullopt;
  switch (parent.role) {
    case Role::kRow:
    case Role::kMembers:
    case Role::kGeometry:
      if (parent.prefix->size() + key_.size() > kLongestName) return std::nullopt;
      return *parent.prefix + key_;
    case Role::kList:
    case Role::kRowsOrList:
    case Role::kPositions:
      if (parent.items >= kListItemsKept) return std::nullopt;
      return absl::StrCat(*parent.prefix, parent.items);
    default:
      return std::nullopt;
  }
}

void RowBuilder::StartRow(Place place) {
  if (!row_.ok()) row_ = NamedRow();
  row_->names.clear();
  row_->row.cells.clear();
  row_->row.shape.reset();
  row_->row.place = place;
  shape_ = {};
  geometry_place_.reset();
  has_empty_rows_ = false;
}

void RowBuilder::AddCell(std::string name, Cell cell) {
  if (!row_.ok()) return;
  row_->names.push_back(std::move(name));
  row_->row.cells.push_back(std::move(cell));
  if (row_->names.size() > kMostCells) {
    row_ =
        FaultAt(row_->row.place,
                "the object has too many members; write an array with an object for each entity");
  }
}

absl::Status RowBuilder::FinishRow() {
  if (!row_.ok()) return sink_(row_);
  const absl::string_view type = TextOf("type");
  if (has_empty_rows_ && (options_.rows || type == "FeatureCollection" || row_->names.size() == 1 ||
                          TextOf("columns.0") == "id")) {
    has_string_ids_ = TextOf("id_type") == "string";
    return absl::OkStatus();
  }
  if (options_.rows && !in_collection_) {
    return OfWholeFile(FaultAt(
        row_->row.place, absl::StrCat("no array of objects is called ", Quoted(*options_.rows),
                                      "; give --rows the name of one, or leave it out")));
  }
  if (type == "Topology") {
    return absl::FailedPreconditionError("the file is TopoJSON; save it as GeoJSON");
  }
  was_row_ = levels_.empty();

  // A plain object may have a "type" or a "geometry" of its own, which means something else.
  const auto named = [&](const char* name) { return absl::c_linear_search(row_->names, name); };
  if ((type == "Feature" && (named("geometry") || named("properties"))) ||
      (geometry_place_ && (named("geometry.coordinates") || named("geometry.geometries"))) ||
      (IsGeometryType(type) && (named("coordinates") || named("geometries")))) {
    if (!geometry_place_ && IsGeometryType(type)) shape_.CheckType({.text = std::string(type)});
    row_->row.shape = shape_.Finish(geometry_place_.value_or(row_->row.place));
    LiftProperties();
  }
  return sink_(row_);
}

// Gives properties their own names. Only "properties.id" yields, to a feature that has an id.
void RowBuilder::LiftProperties() {
  constexpr absl::string_view kPrefix = "properties.";
  const bool has_id = !TextOf("id").empty();
  for (std::string& name : row_->names) {
    if (name == "id" && !has_id) name = "feature.id";
    if (name == "type") name = "feature.type";
    const bool shadowed = has_id && absl::EqualsIgnoreCase(name, "properties.id");
    if (absl::StartsWith(name, kPrefix) && !shadowed) name.erase(0, kPrefix.size());
  }
}

absl::string_view RowBuilder::TextOf(absl::string_view name) const {
  const auto found = absl::c_find(row_->names, name);
  if (found == row_->names.end()) return {};
  return row_->row.cells[found - row_->names.begin()].text;
}

}  // namespace nearfield::cli
