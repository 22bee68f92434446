// Turns a row of cells into an entity. It refuses all that the server would, so that a file is
// known to be good before any of it is sent.
//
//   RowParser parser(numbers, &world);
//   absl::StatusOr<FileEntity> entity = parser.Parse(row, /*number=*/1, names, map);
//
// Not thread-safe.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/files/column_map.h"
#include "client/cli/files/file_entity.h"
#include "client/cli/files/file_row.h"
#include "client/cli/files/number_reader.h"
#include "client/cli/text/escaping.h"
#include "nearfield/world.h"

namespace nearfield::cli {

class RowParser {
 public:
  // Both must outlive the parser. With no `world`, ids may be of either type.
  RowParser(NumberReader& numbers, const WorldInfo* world) : numbers_(numbers), world_(world) {}

  // `number` is the id if there is no column for that. The row has a cell in every mapped column,
  // and a shape if no coordinate is mapped. An error names the line and the column.
  absl::StatusOr<FileEntity> Parse(const FileRow& row, uint64_t number,
                                   const std::vector<std::string>& names, const ColumnMap& map);

 private:
  // After a failure, which the first of them keeps in status_, these return a stand-in.
  void ReadId(FileEntity& entity);
  Box ReadPosition();
  Box ReadBox();
  Box ReadShape(const Shape& shape);
  double ReadNumber(Field field);
  double ReadCoordinate(Field field);
  std::optional<uint64_t> ReadInteger(Field field);
  uint64_t ReadTags();
  std::string ReadData();
  double ReadAttribute(const Column& column);
  std::string ReadText(Field field, CellKind kind);
  bool RefusesBoxes() const { return world_ != nullptr && world_->settings.wrap; }

  bool Has(Field field) const { return (*map_)[field].has_value(); }
  // These require that the row has the field.
  const Cell& CellOf(Field field) const { return row_->cells[(*map_)[field].value_or(0)]; }
  const std::string& NameOf(Field field) const { return (*names_)[(*map_)[field].value_or(0)]; }
  // Empty if the row lacks the field.
  absl::string_view Text(Field field);

  void Fail(Field field, absl::string_view fault,
            absl::StatusCode code = absl::StatusCode::kInvalidArgument);
  void FailValue(Field field, absl::string_view fault,
                 absl::StatusCode code = absl::StatusCode::kInvalidArgument);

  NumberReader& numbers_;
  const WorldInfo* world_;
  const FileRow* row_ = nullptr;
  const std::vector<std::string>* names_ = nullptr;
  const ColumnMap* map_ = nullptr;
  absl::Status status_;
};

}  // namespace nearfield::cli
