// Turns a row of cells into an entity. It refuses all that the server would, so that a file is
// known to be good before any of it is sent.
//
//   RowParser parser(names, map, &world);
//   absl::StatusOr<FileEntity> entity = parser.Parse(row);
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/files/column_map.h"
#include "client/cli/files/delimited_reader.h"
#include "client/cli/files/file_entity.h"
#include "client/cli/text/escaping.h"
#include "nearfield/world.h"

namespace nearfield::cli {

class RowParser {
 public:
  // The arguments must outlive the parser. With no `world`, an id is an integer if it can be.
  RowParser(const std::vector<std::string>& names, const ColumnMap& map, const WorldInfo* world)
      : names_(names), map_(map), world_(world) {}

  // An error names the line and the column. Without an id column, the first row parsed has id 1.
  absl::StatusOr<FileEntity> Parse(const TextRow& row);

 private:
  absl::Status CheckWidth() const;
  absl::Status CheckIsNoTotal(Point position);

  // After a failure, which the first of them keeps in status_, these return a stand-in.
  Id ReadId();
  Box ReadPosition();
  Box ReadBox();
  double ReadNumber(Field field);
  double ReadCoordinate(Field field);
  uint64_t ReadTags();
  std::string ReadData();
  double ReadTtl();
  std::string ReadText(Field field, CellKind kind);

  // Empty if the file has no such column.
  absl::string_view Cell(Field field) const;
  void Fail(Field field, absl::string_view fault);
  void FailValue(Field field, absl::string_view fault);

  const std::vector<std::string>& names_;
  const ColumnMap& map_;
  const WorldInfo* world_;
  const TextRow* row_ = nullptr;
  uint64_t row_number_ = 0;
  Point sum_;  // Of the positions so far.
  absl::Status status_;
};

}  // namespace nearfield::cli
