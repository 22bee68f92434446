// Turns a row of cells into an entity. With Destination, it refuses all that the server would, so
// that a file is known to be good before any of it is sent.
//
//   RowParser parser(numbers, options);
//   absl::StatusOr<FileEntity> entity = parser.Parse(row, /*number=*/1, names, map);
//
// Not thread-safe.

#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "client/cli/files/columns/column_map.h"
#include "client/cli/files/file_entity.h"
#include "client/cli/files/file_row.h"
#include "client/cli/files/frames/days.h"
#include "client/cli/files/number_reader.h"
#include "client/cli/files/read_entities.h"
#include "client/cli/files/reading.h"
#include "client/cli/text/escaping.h"
#include "nearfield/world.h"

namespace nearfield::cli {

class RowParser {
 public:
  // Both must outlive the parser.
  RowParser(NumberReader& numbers, const ReadOptions& options);

  // `number` is the id if there is no column for that. The row has a cell in every mapped column,
  // and a shape if no coordinate is mapped. The map has been noted in reading(). An error names the
  // line and the column.
  absl::StatusOr<FileEntity> Parse(const FileRow& row, uint64_t number,
                                   const std::vector<std::string>& names, const ColumnMap& map);

  Reading& reading() { return reading_; }
  // After the last row.
  Reading Finish();

 private:
  // What a column means, or else its number.
  using Key = std::variant<Field, size_t>;

  // After a failure, which the first of them keeps in status_, these return a stand-in.
  void ReadAsRecorded(FileEntity& entity);
  void ReadEmptyFrame(FileEntity& entity);
  void ReadId(FileEntity& entity);
  void ReadPosition(FileEntity& entity);
  void ReadBox(FileEntity& entity);
  void ReadShape(const Shape& shape, FileEntity& entity);
  void ReadWkt(FileEntity& entity);
  void ReadHeight(FileEntity& entity);
  void ReadFields(FileEntity& entity);
  void ReadFrame(FileEntity& entity);
  void ReadFrameNumber(FileEntity& entity);
  void CheckNoDateIsMissed();
  double ReadNumber(Key key);
  double ReadInItsUnit(Field field);
  double InItsHemisphere(Field field, double degrees);
  double ReadCoordinate(Field field);
  std::optional<uint64_t> ReadInteger(Field field);
  uint64_t ReadTags();
  std::string ReadData();
  double ReadAttribute(const Column& column);
  std::string ReadText(Field field, CellKind kind);

  bool Has(Field field) const { return (*map_)[field].has_value(); }
  // These require that the row has the column.
  size_t IndexOf(Key key) const;
  const Cell& CellOf(Key key) const { return row_->cells[IndexOf(key)]; }
  const std::string& NameOf(Key key) const { return (*names_)[IndexOf(key)]; }
  // Empty if the row lacks the column.
  absl::string_view Text(Key key);
  // Whether it has no number, in any of the ways in which programs write that.
  bool IsBlank(Key key);
  // Likewise for an altitude, in which any word is a gap, unless a flag asks for the column.
  bool LacksAltitude(Key key);

  void Fail(Key key, absl::string_view fault,
            absl::StatusCode code = absl::StatusCode::kInvalidArgument);
  void FailValue(Key key, absl::string_view fault,
                 absl::StatusCode code = absl::StatusCode::kInvalidArgument);

  NumberReader& numbers_;
  const ReadOptions& options_;
  Reading reading_;
  Days days_;
  bool joined_dates_ = false;
  const FileRow* row_ = nullptr;
  const std::vector<std::string>* names_ = nullptr;
  const ColumnMap* map_ = nullptr;
  absl::Status status_;
};

}  // namespace nearfield::cli
