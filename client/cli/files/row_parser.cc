#include "client/cli/files/row_parser.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/ids.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

// The limits of the wire contract.
constexpr double kLargestCoordinate = 1e15;
constexpr size_t kLargestData = 4096;

constexpr absl::string_view kOutOfRange = "is out of range; keep coordinates from -1e15 to 1e15";

std::string OnlyPoints(const WorldInfo& world) {
  return absl::StrCat("world ", Quoted(world.name),
                      " wraps, so it holds only points; use another for boxes");
}

}  // namespace

absl::StatusOr<FileEntity> RowParser::Parse(const FileRow& row, uint64_t number,
                                            const std::vector<std::string>& names,
                                            const ColumnMap& map) {
  row_ = &row;
  names_ = &names;
  map_ = &map;
  status_ = absl::OkStatus();

  FileEntity entity;
  // The position comes first, since it tells best what is wrong with a row that is no entity.
  entity.box = ReadPosition();
  if (Has(Field::kId)) {
    ReadId(entity);
  } else {
    entity.id = absl::StrCat(number);
    entity.integer_id = number;
  }
  if (Has(Field::kTags)) entity.attributes.tags = ReadTags();
  if (Has(Field::kData) || Has(Field::kDataBase64)) entity.data = ReadData();
  for (const Column& column : kNumbers) {
    if (Has(column.field)) entity.attributes.*column.number.put = ReadAttribute(column);
  }
  if (Has(Field::kFrame)) entity.frame = ReadNumber(Field::kFrame);
  if (!status_.ok()) return status_;
  return entity;
}

void RowParser::ReadId(FileEntity& entity) {
  if (Text(Field::kId).empty()) {
    Fail(Field::kId, "the id is empty; fill it in, or remove the row");
    return;
  }
  entity.id = ReadText(Field::kId, CellKind::kStringId);
  const bool integer_world = world_ != nullptr && world_->settings.id_type == IdType::kInt;
  if (integer_world || Text(Field::kIdType) != "string") {
    entity.integer_id = ReadInteger(Field::kId);
  }

  if (integer_world && !entity.integer_id) {
    Fail(Field::kId, NoIntegerId(Text(Field::kId), *world_).message());
  } else if (const absl::StatusOr<Id> id = ParseStringId(entity.id); !id.ok()) {
    Fail(Field::kId, id.status().message());
  }
}

Box RowParser::ReadPosition() {
  if (row_->shape && !Has(Field::kX) && !Has(Field::kMinX)) return ReadShape(*row_->shape);
  const auto filled = [this](Field field) { return !Text(field).empty(); };
  const bool has_corner = std::any_of(kCorners.begin(), kCorners.end(), filled);
  if (Has(Field::kX) && !has_corner) {
    const Point point{ReadCoordinate(Field::kX), ReadCoordinate(Field::kY)};
    return {point, point};
  }
  if (filled(Field::kX) || filled(Field::kY)) {
    Fail(Field::kX,
         "the row has both a point and a box; choose points with --x and --y, or boxes by giving "
         "the point's columns to --ignore",
         absl::StatusCode::kFailedPrecondition);
  }
  return ReadBox();
}

Box RowParser::ReadBox() {
  const Box box{{ReadCoordinate(Field::kMinX), ReadCoordinate(Field::kMinY)},
                {ReadCoordinate(Field::kMaxX), ReadCoordinate(Field::kMaxY)}};
  if (box.max.x < box.min.x) FailValue(Field::kMaxX, "is below the box's low x; swap the two");
  if (box.max.y < box.min.y) FailValue(Field::kMaxY, "is below the box's low y; swap the two");
  if (RefusesBoxes() && box.min != box.max) Fail(Field::kMinX, OnlyPoints(*world_));
  return box;
}

Box RowParser::ReadShape(const Shape& shape) {
  const Box& box = shape.box;
  if (!shape.fault.empty()) {
    status_.Update(FaultAt(shape.place, shape.fault));
  } else if (std::max({-box.min.x, -box.min.y, box.max.x, box.max.y}) > kLargestCoordinate) {
    status_.Update(FaultAt(shape.place, absl::StrCat("the geometry ", kOutOfRange)));
  } else if (RefusesBoxes() && box.min != box.max) {
    status_.Update(FaultAt(shape.place, OnlyPoints(*world_)));
  }
  return box;
}

double RowParser::ReadNumber(Field field) {
  const absl::string_view text = Text(field);
  const Cell::Kind kind = CellOf(field).kind;
  if (kind == Cell::Kind::kJsonNumber) {
    double value = 0;
    if (absl::SimpleAtod(text, &value) && std::isfinite(value)) return value;
    FailValue(field, "is too large; mend it");
    return 0;
  }
  const absl::StatusOr<double> number = numbers_.Read(text);
  if (number.ok()) return *number;
  if (text.empty()) {
    Fail(field, absl::StrCat(kind == Cell::Kind::kTableText ? "the cell is empty"
                                                            : "the value is null, NaN or empty",
                             "; fill in a number, or remove the row"));
  } else if (text == NameOf(field)) {
    FailValue(field, "looks like a header; remove the line, or leave out --columns");
  } else {
    FailValue(field, number.status().message(), number.status().code());
  }
  return 0;
}

double RowParser::ReadCoordinate(Field field) {
  const double coordinate = ReadNumber(field);
  if (std::abs(coordinate) > kLargestCoordinate) FailValue(field, kOutOfRange);
  return coordinate;
}

std::optional<uint64_t> RowParser::ReadInteger(Field field) {
  return CellOf(field).kind == Cell::Kind::kJsonNumber ? ParseIntegerId(Text(field))
                                                       : numbers_.ReadInteger(Text(field));
}

uint64_t RowParser::ReadTags() {
  if (Text(Field::kTags).empty()) return 0;
  std::optional<uint64_t> tags = ParseMask(Text(Field::kTags));
  // Programs write a column of integers as floats once it has a gap.
  if (!tags) tags = ReadInteger(Field::kTags);
  if (!tags) {
    FailValue(Field::kTags, "is not a 64-bit mask; write one like 5 or 0x5, or use --ignore");
  }
  return tags.value_or(0);
}

std::string RowParser::ReadData() {
  const Field field = Text(Field::kDataBase64).empty() ? Field::kData : Field::kDataBase64;
  std::string data;
  if (field == Field::kData) {
    if (Has(field)) data = ReadText(field, CellKind::kData);
  } else if (!Text(Field::kData).empty()) {
    Fail(field, "the row has data in two forms; give one of them to --ignore");
  } else if (!absl::Base64Unescape(Text(field), &data)) {
    FailValue(field, "is not valid base64; mend it, or use --ignore");
  }
  if (data.size() > kLargestData) {
    Fail(field, absl::StrFormat("the data has %d bytes; cut it to %d, or use --ignore", data.size(),
                                kLargestData));
  }
  return data;
}

double RowParser::ReadAttribute(const Column& column) {
  if (Text(column.field).empty()) return 0;
  const double number = ReadNumber(column.field);
  if (number < 0 || number > column.number.most) {
    FailValue(column.field, absl::StrCat("is out of range; give ", column.number.legal));
  }
  return number;
}

std::string RowParser::ReadText(Field field, CellKind kind) {
  const absl::string_view text = Text(field);
  if (CellOf(field).kind != Cell::Kind::kTableText) return std::string{text};
  if (!IsUtf8(text)) {
    FailValue(field, "is not UTF-8; give the file's encoding, such as --encoding windows-1252");
  }
  std::optional<std::string> decoded = DecodeCell(text, kind);
  if (!decoded) FailValue(field, "is not valid base64; if it is plain text, put ' before it");
  return std::move(decoded).value_or("");
}

absl::string_view RowParser::Text(Field field) {
  if (!Has(field)) return {};
  if (CellOf(field).kind == Cell::Kind::kJsonNested) {
    Fail(field, "the value is an object or an array; write a number or a string, or use --ignore");
  }
  return CellOf(field).text;
}

void RowParser::Fail(Field field, absl::string_view fault, absl::StatusCode code) {
  const Place place = CellOf(field).place;
  status_.Update(absl::Status(code, absl::StrFormat("line %d, column %d (%s): %s", place.line,
                                                    place.column, Quoted(NameOf(field)), fault)));
}

void RowParser::FailValue(Field field, absl::string_view fault, absl::StatusCode code) {
  Fail(field, absl::StrCat(Quoted(CellOf(field).text), " ", fault), code);
}

}  // namespace nearfield::cli
