// Finds the objects in a JSON value that stand for entities, and flattens each into a row.
//
//   RowBuilder builder(options, take_row);
//   absl::Status parsed = ParseJsonValue(input, false, builder);
//
// Those are the value itself, or the items of the array that it is, or of a member that
// NamesRows. Within one, {"pos": {"x": 1}} has the column "pos.x" and {"pos": [1, 2]} has "pos.0"
// and "pos.1". A feature's properties are its columns, and its geometry is its shape.
//
// It holds one row at a time. Not thread-safe.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/files/file_row.h"
#include "client/cli/files/json/json_parser.h"
#include "client/cli/files/json/shape_builder.h"
#include "client/cli/files/read_entities.h"

namespace nearfield::cli {

struct NamedRow {
  std::vector<std::string> names;
  FileRow row;
};

// Whether --ignore names an array.
bool IsIgnored(absl::string_view name, const ReadOptions& options);

// Whether an array of objects under this name is the rows, rather than a column of one.
bool NamesRows(absl::string_view name, const ReadOptions& options);

class RowBuilder : public JsonHandler {
 public:
  // Gets each row, or why what stands in its place is none. It must outlive the builder.
  using Sink = absl::FunctionRef<absl::Status(const absl::StatusOr<NamedRow>&)>;

  RowBuilder(const ReadOptions& options, Sink sink) : options_(options), sink_(sink) {}

  absl::Status Open(Container container, Place place) override;
  absl::Status Close() override;
  void Key(const std::string& key) override;
  absl::Status Scalar(Cell cell) override;

  // Whether the value was itself a row, rather than a collection of them.
  bool was_row() const { return was_row_; }
  // Whether an array of rows has been opened.
  bool had_rows() const { return had_rows_; }
  // Whether it was a collection whose rows are followed by "id_type": "string".
  bool has_string_ids() const { return has_string_ids_; }

 private:
  // What an object or an array is for.
  enum class Role {
    kRows,        // An array of rows.
    kRow,         // An object that is a row, unless it turns out to hold some.
    kCollection,  // One that has, or an object on the way from it to them.
    kRowsOrList,  // An array that holds rows if it holds objects.
    kMembers,     // An object within a row.
    kList,        // An array within a row.
    kGeometry,    // A GeoJSON geometry.
    kGeometries,  // An array of those.
    kPositions,   // An array, at any depth, of a geometry's coordinates.
    kPassedOver,
  };

  struct Level {
    Role role;
    Place place;
    // What goes before the names of its columns. If unset, it has none.
    std::optional<std::string> prefix;
    size_t items = 0;
  };

  Role RoleWithin(const Level& parent, Container container) const;
  absl::Status BecomeCollection();
  std::optional<std::string> NameWithin(const Level& parent) const;
  void StartRow(Place place);
  void AddCell(std::string name, Cell cell);
  absl::Status FinishRow();
  void LiftProperties();
  absl::string_view TextOf(absl::string_view name) const;

  const ReadOptions& options_;
  Sink sink_;
  std::vector<Level> levels_;
  std::string key_;
  absl::StatusOr<NamedRow> row_;
  ShapeBuilder shape_;
  std::optional<Place> geometry_place_;
  bool in_collection_ = false;
  bool has_empty_rows_ = false;
  bool was_row_ = false;
  bool had_rows_ = false;
  bool has_string_ids_ = false;
};

}  // namespace nearfield::cli
