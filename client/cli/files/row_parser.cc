#include "client/cli/files/row_parser.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "client/cli/files/degrees.h"
#include "client/cli/ids.h"
#include "client/cli/text/numbers.h"
#include "client/cli/text/wkt.h"

namespace nearfield::cli {
namespace {

constexpr size_t kLargestData = 4096;
// No time of day is so large, even as 235959999. As Unix time, it is in 1977.
constexpr double kLeastUnixTime = 2.4e8;

absl::string_view HemispheresOf(Field coordinate) {
  return absl::EndsWith(ColumnOf(coordinate).name, "x") ? "EW" : "NS";
}

// With no date before it, as in "9:30" or "09:30:00 PM".
bool IsTimeOfDay(absl::string_view text) {
  const size_t colon = text.find_first_not_of("0123456789");
  return colon <= 2 && text[colon] == ':';
}

// Of a polygon that has passed its check.
Box BoundsOf(const Polygon& polygon) {
  const Vertex first = polygon.parts().front().front().front();
  Box box({first.x, first.y}, {first.x, first.y});
  for (const Polygon::Part& part : polygon.parts()) {
    for (const Polygon::Ring& ring : part) {
      for (const auto [x, y] : ring) {
        box.min = {std::min(box.min.x, x), std::min(box.min.y, y)};
        box.max = {std::max(box.max.x, x), std::max(box.max.y, y)};
      }
    }
  }
  return box;
}

}  // namespace

RowParser::RowParser(NumberReader& numbers, const ReadOptions& options)
    : numbers_(numbers),
      options_(options),
      reading_{.timeline = Timeline(options.date_order)},
      days_(options.date_order, options.choices.named[Field::kDate].has_value()) {}

absl::StatusOr<FileEntity> RowParser::Parse(const FileRow& row, uint64_t number,
                                            const std::vector<std::string>& names,
                                            const ColumnMap& map) {
  row_ = &row;
  names_ = &names;
  map_ = &map;
  status_ = absl::OkStatus();

  FileEntity entity;
  if (Has(Field::kEntitiesInFrame)) ReadAsRecorded(entity);
  if (entity.is_empty_frame()) {
    ReadEmptyFrame(entity);
    if (!status_.ok()) return status_;
    return entity;
  }
  // The position comes first, since it tells best what is wrong with a row that is no entity.
  ReadPosition(entity);
  ReadHeight(entity);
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
  if (entity.attributes.radius > 0 && !entity.outline.empty()) {
    FailValue(Field::kRadius,
              "is a radius, but an outline cannot have one; clear it, or use --ignore");
  } else if (entity.attributes.radius > 0 && entity.is_box()) {
    FailValue(Field::kRadius, "is a radius, but a box cannot have one; clear it, or use --ignore");
  }
  ReadFields(entity);
  if (Has(Field::kFrame) && status_.ok()) ReadFrame(entity);
  if (!status_.ok()) return status_;
  const auto& [low, high] = entity.box;
  const bool slopes = low.z < high.z;
  reading_.has_z |= low.z.has_value();
  reading_.has_slopes |= slopes;
  reading_.has_outlines |= !entity.outline.empty();
  reading_.has_level_z |= low.z && !slopes;
  reading_.has_altitudes |= Has(Field::kAltitude) && (!low.z || slopes);
  return entity;
}

Reading RowParser::Finish() {
  if (days_.joined() && days_.timeline().has_moments()) {
    reading_.timeline = days_.timeline();
  } else if (!joined_dates_ && !options_.choices.named[Field::kDate]) {
    reading_.PassOver(Field::kDate);
  }
  reading_.has_decimal_commas = numbers_.has_decimal_commas();
  return std::move(reading_);
}

void RowParser::ReadAsRecorded(FileEntity& entity) {
  entity.entities_in_frame = ReadInteger(Field::kEntitiesInFrame);
  if (!entity.entities_in_frame) {
    FailValue(Field::kEntitiesInFrame, "is not a whole number; mend it, or use --ignore");
  }
  // JSON leaves out what an entity lacks, which it may have had in the frame before.
  entity.attributes.tags = 0;
  entity.data = "";
  for (const Column& column : kNumbers) entity.attributes.*column.number.put = 0;
}

void RowParser::ReadEmptyFrame(FileEntity& entity) {
  if (!Text(Field::kId).empty()) {
    Fail(Field::kEntitiesInFrame,
         "the frame is empty, but the row has an id; mend it, or use --ignore");
  }
  if (status_.ok()) ReadFrame(entity);
  reading_.has_z |= Has(Field::kZ);
  reading_.string_ids |= Text(Field::kIdType) == "string";
}

void RowParser::ReadId(FileEntity& entity) {
  if (Text(Field::kId).empty()) {
    Fail(Field::kId, "the id is empty; fill it in, or remove the row");
    return;
  }
  entity.id = ReadText(Field::kId, CellKind::kStringId);
  const WorldInfo* world = options_.ids_like;
  const bool integer_world = world != nullptr && world->settings.id_type == IdType::kInt;
  if (integer_world || Text(Field::kIdType) != "string") {
    entity.integer_id = ReadInteger(Field::kId);
  }

  if (integer_world && !entity.integer_id) {
    Fail(Field::kId, NoIntegerId(Text(Field::kId), *world).message());
  } else if (const absl::StatusOr<Id> id = ParseStringId(entity.id); !id.ok()) {
    Fail(Field::kId, id.status().message());
  }
}

void RowParser::ReadPosition(FileEntity& entity) {
  const bool has_coordinates = Has(Field::kX) || Has(Field::kMinX);
  // Beside coordinates, a column of that name may hold something else, such as a color.
  if (Has(Field::kOutline) && (!has_coordinates || LooksLikeWkt(CellOf(Field::kOutline).text)))
    return ReadWkt(entity);
  if (row_->shape && !has_coordinates) return ReadShape(*row_->shape, entity);
  const auto filled = [this](Field field) { return !Text(field).empty(); };
  const bool has_corner = std::any_of(kCorners.begin(), kCorners.end(), filled);
  if (Has(Field::kX) && !has_corner) {
    const Point point{ReadCoordinate(Field::kX), ReadCoordinate(Field::kY)};
    entity.box = {point, point};
    entity.place = CellOf(Field::kY).place;
    return;
  }
  if (filled(Field::kX) || filled(Field::kY)) {
    Fail(Field::kX,
         "the row has both a point and a box; choose points with --x and --y, or boxes by giving "
         "the point's columns to --ignore",
         absl::StatusCode::kFailedPrecondition);
  }
  ReadBox(entity);
}

void RowParser::ReadBox(FileEntity& entity) {
  auto& [low, high] = entity.box;
  low = {ReadCoordinate(Field::kMinX), ReadCoordinate(Field::kMinY)};
  high = {ReadCoordinate(Field::kMaxX), ReadCoordinate(Field::kMaxY)};
  entity.place = CellOf(Field::kMaxX).place;
  if (high.y < low.y) FailValue(Field::kMaxY, "is below the box's low y; swap the two");
  if (IsBlank(Field::kMinZ) && IsBlank(Field::kMaxZ)) return;
  low.z = ReadCoordinate(Field::kMinZ);
  high.z = ReadCoordinate(Field::kMaxZ);
  if (high.z < low.z) FailValue(Field::kMaxZ, "is below the box's low z; swap the two");
}

void RowParser::ReadShape(const Shape& shape, FileEntity& entity) {
  const Box& box = shape.box;
  if (!shape.fault.empty()) {
    status_.Update(FaultAt(shape.place, shape.fault));
  } else if (std::max({-box.min.x, -box.min.y, box.max.x, box.max.y}) > kLargestCoordinate) {
    status_.Update(FaultAt(shape.place, absl::StrCat("the geometry ", kOutOfRange)));
  }
  entity.place = shape.place;
  entity.box = box;
  entity.crossing = shape.crossing;
  if (Has(Field::kZ)) entity.box.min.z = entity.box.max.z = std::nullopt;
  reading_.has_z_in_geometry |= box.min.z.has_value();
  if (Text(Field::kKind) == "box") return;
  entity.outline = shape.outline;
  if (shape.outline.empty()) {
    reading_.has_bounded_shapes |= status_.ok() && entity.is_box();
  } else if (const absl::Status rings = shape.outline.Check(); !rings.ok()) {
    status_.Update(FaultAt(shape.place, rings.message()));
  }
}

void RowParser::ReadWkt(FileEntity& entity) {
  const absl::string_view text = Text(Field::kOutline);
  const std::string head = WktHead(text);
  entity.place = CellOf(Field::kOutline).place;
  reading_.in_degrees |= head.starts_with("SRID=4326;");
  reading_.has_z_in_geometry |= absl::StrContains(head, 'Z');
  if (const std::optional<Point> point = ParseWktPoint(text)) {
    const auto legal = [](double value) { return std::abs(value) <= kLargestCoordinate; };
    if (!legal(point->x) || !legal(point->y) || !legal(point->z.value_or(0)))
      FailValue(Field::kOutline, kOutOfRange);
    entity.box = {*point, *point};
    return;
  }
  const absl::StatusOr<Polygon> outline = Polygon::FromWkt({text.data(), text.size()});
  if (const absl::Status good = outline.ok() ? outline->Check() : outline.status(); !good.ok()) {
    return Fail(Field::kOutline, good.message());
  }
  entity.outline = *outline;
  entity.box = BoundsOf(*outline);
}

void RowParser::ReadHeight(FileEntity& entity) {
  if (Has(Field::kZ) || Has(Field::kAltitude)) entity.altitude = 0;
  if (!LacksAltitude(Field::kAltitude)) entity.altitude = ReadNumber(Field::kAltitude);
  if (!(map_->on_earth ? LacksAltitude(Field::kZ) : IsBlank(Field::kZ)) && !entity.box.min.z) {
    entity.box.min.z = entity.box.max.z = ReadCoordinate(Field::kZ);
  }
}

void RowParser::ReadFields(FileEntity& entity) {
  if (!map_->fields.empty()) entity.fields.resize(reading_.fields.size());
  for (const auto& [name, column] : map_->fields) {
    const bool blank =
        map_->on_earth && name == kAltitude ? LacksAltitude(column) : IsBlank(column);
    entity.fields[reading_.FieldNumber(name)] = blank ? 0 : ReadNumber(column);
  }
}

void RowParser::ReadFrame(FileEntity& entity) {
  absl::string_view text = Text(Field::kFrame);
  if (text.empty() || text == NameOf(Field::kFrame) || LooksLikeNumber(text)) {
    return ReadFrameNumber(entity);
  }
  // Spreadsheets and pandas put a time that has no date on a first day of their own.
  for (const char* day : {"1899-12-30 ", "1899-12-31 ", "1900-01-01 "}) {
    if (Has(Field::kDate) && !absl::StrContains(CellOf(Field::kDate).text, text.substr(0, 4)))
      absl::ConsumePrefix(&text, day);
  }
  std::string whole(text);
  if (IsTimeOfDay(text) && Has(Field::kDate)) {
    joined_dates_ = true;
    whole = absl::StrCat(WithoutMidnight(Text(Field::kDate)), " ", text);
  } else if (IsTimeOfDay(text)) {
    CheckNoDateIsMissed();
  }
  const absl::StatusOr<ByDateOrder> moment =
      reading_.timeline.AddMoment(whole, CellOf(Field::kFrame).place.line);
  if (moment.ok()) {
    entity.moment = *moment;
  } else {
    Fail(Field::kFrame, absl::StrCat(Quoted(whole), " ", moment.status().message()));
  }
}

void RowParser::ReadFrameNumber(FileEntity& entity) {
  entity.frame = ReadNumber(Field::kFrame);
  const absl::Status added = status_.ok() ? reading_.timeline.AddNumber() : absl::OkStatus();
  if (!added.ok()) FailValue(Field::kFrame, added.message());
  if (!status_.ok() || map_->frame_numbers == FrameNumbers::kCounts) return;
  const bool is_unix_time = entity.frame >= kLeastUnixTime;
  reading_.has_dates_as_numbers |= is_unix_time || map_->frame_numbers == FrameNumbers::kDates;
  if (!Has(Field::kDate)) {
    if (!reading_.has_dates_as_numbers) CheckNoDateIsMissed();
    return;
  }
  if (is_unix_time && !days_.timeline().has_moments()) return;
  entity.moment = days_.AddNumber(CellOf(Field::kDate).text, Text(Field::kFrame), row_->place.line);
  if (!days_.joined() || days_.all_clocks()) return;
  Fail(
      Field::kFrame,
      absl::StrFormat("the times are numbers that cannot all be joined to the dates in %1$s; write "
                      "them all like 09:30, 0930 or 093000, or if they run on from day to day, "
                      "give %1$s to --ignore",
                      Quoted(NameOf(Field::kDate))),
      absl::StatusCode::kFailedPrecondition);
}

void RowParser::CheckNoDateIsMissed() {
  if (const std::optional<size_t> column =
          days_.FindChangingDate(*row_, *names_, map_->unclaimed)) {
    FailValue(*column,
              "differs from the first row, so the times may be on several days; give this column "
              "to --date, or else to --ignore",
              absl::StatusCode::kFailedPrecondition);
  }
}

double RowParser::ReadNumber(Key key) {
  const absl::string_view text = Text(key);
  const Cell::Kind kind = CellOf(key).kind;
  if (kind == Cell::Kind::kJsonNumber) {
    double value = 0;
    if (absl::SimpleAtod(text, &value) && std::isfinite(value)) return value;
    FailValue(key, "is too large; mend it");
    return 0;
  }
  const Field* field = std::get_if<Field>(&key);
  const bool is_amount = field == nullptr || *field == Field::kAltitude;
  const absl::StatusOr<double> number = is_amount ? numbers_.ReadAmount(text) : numbers_.Read(text);
  if (number.ok()) return *number;
  if (field != nullptr && std::ranges::count(kCoordinates, *field) > 0 &&
      (map_->in_degrees || options_.choices.space() == Space::kEarth)) {
    const absl::string_view hemispheres = HemispheresOf(*field);
    if (const std::optional<double> angle = ParseDegrees(text, hemispheres)) return *angle;
    if (ParseDegrees(text, hemispheres == "EW" ? "NS" : "EW")) {
      FailValue(key, "has a hemisphere of the other axis; longitude and latitude may be swapped");
    }
  }
  if (text.empty()) {
    Fail(key, absl::StrCat(kind == Cell::Kind::kTableText ? "the cell is empty"
                                                          : "the value is null, NaN or empty",
                           "; fill in a number, or remove the row"));
  } else if (text == NameOf(key)) {
    FailValue(key, "looks like a header; remove the line, or leave out --columns");
  } else {
    // These are taken by their names alone, which may have misled.
    const bool may_go = key == Key(Field::kZ) || key == Key(Field::kAltitude) ||
                        key == Key(Field::kRadius) ||
                        absl::StartsWithIgnoreCase(NameOf(key), kFieldPrefix);
    FailValue(key, absl::StrCat(number.status().message(), may_go ? ", or use --ignore" : ""),
              number.status().code());
  }
  return 0;
}

double RowParser::ReadInItsUnit(Field field) {
  return ReadNumber(field) * map_->scales[field].value_or(1);
}

double RowParser::InItsHemisphere(Field field, double degrees) {
  const Field column = field == Field::kX ? Field::kEastWest : Field::kNorthSouth;
  // A column of numbers only happens to have such a name.
  if (!IsBlank(column) && !LooksLikeNumber(Text(column))) {
    const std::optional<int> sign = SignOfHemisphere(Text(column), HemispheresOf(field));
    if (!sign || (*sign > 0 && degrees < 0)) {
      FailValue(column,
                absl::StrCat("is not a hemisphere of ", Quoted(NameOf(field)), ", which is ",
                             Quoted(Text(field)), "; mend it, or use --ignore"));
    }
    return sign == -1 ? 0 - std::abs(degrees) : degrees;
  }
  if (!map_->backward[field]) return degrees;
  // A cell's own hemisphere comes first.
  if (!LooksLikeNumber(Text(field)) && !ParseDegrees(Text(field), "??")) return degrees;
  if (degrees < 0) {
    FailValue(field, "has a sign, and its column's name a hemisphere; remove one of the two",
              absl::StatusCode::kFailedPrecondition);
  }
  return 0 - degrees;
}

double RowParser::ReadCoordinate(Field field) {
  double coordinate = ReadInItsUnit(field);
  if (field == Field::kX || field == Field::kY) coordinate = InItsHemisphere(field, coordinate);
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
  if (IsBlank(column.field)) return 0;
  const double number = ReadInItsUnit(column.field);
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

size_t RowParser::IndexOf(Key key) const {
  const Field* field = std::get_if<Field>(&key);
  return field != nullptr ? (*map_)[*field].value_or(0) : std::get<size_t>(key);
}

absl::string_view RowParser::Text(Key key) {
  if (const Field* field = std::get_if<Field>(&key); field != nullptr && !Has(*field)) return {};
  if (CellOf(key).kind == Cell::Kind::kJsonNested) {
    Fail(key, "the value is an object or an array; write a number or a string, or use --ignore");
  }
  return CellOf(key).text;
}

bool RowParser::IsBlank(Key key) {
  const absl::string_view text = Text(key);
  return text.empty() || text == "NA" || text == "\\N" || absl::EqualsIgnoreCase(text, "null");
}

bool RowParser::LacksAltitude(Key key) {
  if (IsBlank(key)) return true;
  const ColumnChoices& choices = options_.choices;
  const auto is_altitude = [](const FieldSource& field) { return field.name == kAltitude; };
  return !choices.named[Field::kZ] && std::ranges::none_of(choices.fields, is_altitude) &&
         std::ranges::none_of(Text(key), absl::ascii_isdigit);
}

void RowParser::Fail(Key key, absl::string_view fault, absl::StatusCode code) {
  const Place place = CellOf(key).place;
  status_.Update(absl::Status(code, absl::StrFormat("line %d, column %d (%s): %s", place.line,
                                                    place.column, Quoted(NameOf(key)), fault)));
}

void RowParser::FailValue(Key key, absl::string_view fault, absl::StatusCode code) {
  Fail(key, absl::StrCat(Quoted(CellOf(key).text), " ", fault), code);
}

}  // namespace nearfield::cli
