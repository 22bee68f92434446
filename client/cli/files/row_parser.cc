#include "client/cli/files/row_parser.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/ids.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

// The limits of the wire contract.
constexpr double kLargestCoordinate = 1e15;
constexpr double kLongestTtlSeconds = 1e9;
constexpr size_t kLargestData = 4096;

// How many of `cells` there are before the empty ones at the end.
size_t FilledWidth(const std::vector<std::string>& cells) {
  size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

bool RoundsAlike(double a, double b) { return std::abs(a - b) < std::min(0.5, std::abs(b) / 20); }

bool SaysTotal(absl::string_view cell) {
  return absl::StartsWithIgnoreCase(cell, "total") || absl::EndsWithIgnoreCase(cell, "total") ||
         absl::EqualsIgnoreCase(cell, "sum");
}

}  // namespace

absl::StatusOr<FileEntity> RowParser::Parse(const TextRow& row) {
  row_ = &row;
  ++row_number_;
  status_ = CheckWidth();
  if (!status_.ok()) return status_;

  FileEntity entity{.id = ReadId(), .box = ReadPosition()};
  if (map_[Field::kTags]) entity.tags = ReadTags();
  if (map_[Field::kData]) entity.data = ReadData();
  if (map_[Field::kTtl]) entity.ttl_seconds = ReadTtl();
  if (map_[Field::kFrame]) entity.frame = ReadNumber(Field::kFrame);
  status_.Update(CheckIsNoTotal(entity.box.min));
  if (!status_.ok()) return status_;
  return entity;
}

// One cell too many or too few shifts the others, which may still look like numbers.
absl::Status RowParser::CheckWidth() const {
  const size_t cells = row_->cells.size();
  if (cells < FilledWidth(names_)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "line %d, column %d (%s): the row ends after %s of %d; complete it, or remove it if it is "
        "not an entity",
        row_->line, cells + 1, Quoted(names_[cells]), Counted(cells, "cell", "cells"),
        FilledWidth(names_)));
  }
  if (FilledWidth(row_->cells) > names_.size()) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "line %d, column %d: the row has %d cells, but only %d columns are named; name them all, "
        "put quotes around a cell that holds a comma, and write decimals with a point",
        row_->line, names_.size() + 1, cells, names_.size()));
  }
  return absl::OkStatus();
}

// A spreadsheet's row of totals would pass for an entity. Its label or its sums alone prove
// nothing: a place can be called Total, and 3,3 can follow 1,1 and 2,2.
absl::Status RowParser::CheckIsNoTotal(Point position) {
  // An export, which has the columns of both points and boxes, must always read back.
  if (map_[Field::kX] && map_[Field::kMinX]) return absl::OkStatus();
  const Point sum = std::exchange(sum_, {sum_.x + position.x, sum_.y + position.y});
  if (row_number_ < 3 || !RoundsAlike(position.x, sum.x) || !RoundsAlike(position.y, sum.y)) {
    return absl::OkStatus();
  }
  const auto label = std::find_if(row_->cells.begin(), row_->cells.end(), SaysTotal);
  if (label == row_->cells.end()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrFormat("line %d, column %d: the row %s adds up the rows above it; remove it",
                      row_->line, label - row_->cells.begin() + 1, Quoted(*label)));
}

Id RowParser::ReadId() {
  const bool string_world = world_ != nullptr && world_->settings.id_type == IdType::kString;
  if (!map_[Field::kId]) return string_world ? Id(absl::StrCat(row_number_)) : Id(row_number_);

  const absl::string_view cell = Cell(Field::kId);
  if (cell.empty()) {
    Fail(Field::kId, "the id is empty; fill it in, or remove the row");
    return {};
  }
  if (!string_world) {
    if (const std::optional<uint64_t> integer = ParseIntegerId(cell)) return *integer;
  }
  absl::StatusOr<Id> id = string_world || world_ == nullptr
                              ? ParseStringId(ReadText(Field::kId, CellKind::kStringId))
                              : ParseId(cell, *world_);
  if (!id.ok()) Fail(Field::kId, id.status().message());
  return std::move(id).value_or(Id());
}

Box RowParser::ReadPosition() {
  const auto filled = [this](Field field) { return !Cell(field).empty(); };
  const bool has_corner = std::any_of(kCorners.begin(), kCorners.end(), filled);
  if (map_[Field::kX] && !has_corner) {
    const Point point{ReadCoordinate(Field::kX), ReadCoordinate(Field::kY)};
    return {point, point};
  }
  if (filled(Field::kX) || filled(Field::kY)) {
    Fail(Field::kX,
         "the row has both a point and a box; choose points with --x and --y, or boxes by giving "
         "the point's columns to --ignore");
  }
  return ReadBox();
}

Box RowParser::ReadBox() {
  const Box box{{ReadCoordinate(Field::kMinX), ReadCoordinate(Field::kMinY)},
                {ReadCoordinate(Field::kMaxX), ReadCoordinate(Field::kMaxY)}};
  if (box.max.x < box.min.x) FailValue(Field::kMaxX, "is below the box's low x; swap the two");
  if (box.max.y < box.min.y) FailValue(Field::kMaxY, "is below the box's low y; swap the two");
  if (world_ != nullptr && world_->settings.wrap && box.min != box.max) {
    Fail(Field::kMinX, absl::StrCat("world ", Quoted(world_->name),
                                    " wraps, so it holds only points; use another for boxes"));
  }
  return box;
}

double RowParser::ReadNumber(Field field) {
  const absl::string_view cell = Cell(field);
  const std::optional<double> number = ParseNumber(cell);
  if (number && std::isfinite(*number)) return *number;
  if (cell.empty()) {
    Fail(field, "the cell is empty; fill in a number, or remove the row");
  } else if (absl::StrContains(cell, ',')) {
    FailValue(field, "has a comma; write decimals with a point, and no thousands separator");
  } else if (cell == names_[map_[field].value_or(0)]) {
    FailValue(field, "looks like a header; remove the line, or leave out --columns");
  } else {
    FailValue(field, "is not a finite number; write a plain one, such as -1234.5");
  }
  return 0;
}

double RowParser::ReadCoordinate(Field field) {
  const double coordinate = ReadNumber(field);
  if (std::abs(coordinate) > kLargestCoordinate) {
    FailValue(field, "is out of range; keep coordinates from -1e15 to 1e15");
  }
  return coordinate;
}

uint64_t RowParser::ReadTags() {
  const absl::string_view cell = Cell(Field::kTags);
  if (cell.empty()) return 0;
  std::optional<uint64_t> tags = ParseMask(cell);
  // Programs write a column of integers as floats once it has a gap.
  if (!tags) tags = ParseIntegerId(cell);
  if (!tags) {
    FailValue(Field::kTags, "is not a 64-bit mask; write one like 5 or 0x5, or use --ignore");
  }
  return tags.value_or(0);
}

std::string RowParser::ReadData() {
  std::string data = ReadText(Field::kData, CellKind::kData);
  if (data.size() > kLargestData) {
    Fail(Field::kData, absl::StrFormat("the data has %d bytes; cut it to %d, or use --ignore",
                                       data.size(), kLargestData));
  }
  return data;
}

double RowParser::ReadTtl() {
  if (Cell(Field::kTtl).empty()) return 0;
  const double seconds = ReadNumber(Field::kTtl);
  if (seconds < 0 || seconds > kLongestTtlSeconds) {
    FailValue(Field::kTtl, "is out of range; give 0 to 1e9 seconds");
  }
  return seconds;
}

std::string RowParser::ReadText(Field field, CellKind kind) {
  if (!IsUtf8(Cell(field))) FailValue(field, "is not UTF-8; save the file in that encoding");
  std::optional<std::string> text = DecodeCell(Cell(field), kind);
  if (!text) FailValue(field, "is not valid base64; if it is plain text, put ' before it");
  return std::move(text).value_or("");
}

absl::string_view RowParser::Cell(Field field) const {
  const size_t column = map_[field].value_or(row_->cells.size());
  return column < row_->cells.size() ? row_->cells[column] : absl::string_view();
}

void RowParser::Fail(Field field, absl::string_view fault) {
  const size_t column = map_[field].value_or(0);
  status_.Update(absl::InvalidArgumentError(absl::StrFormat(
      "line %d, column %d (%s): %s", row_->line, column + 1, Quoted(names_[column]), fault)));
}

void RowParser::FailValue(Field field, absl::string_view fault) {
  Fail(field, absl::StrCat(Quoted(Cell(field)), " ", fault));
}

}  // namespace nearfield::cli
