#include "client/cli/forms.h"

#include <cmath>
#include <optional>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/cli/text/numbers.h"
#include "client/cli/text/wkt.h"

namespace nearfield::cli {
namespace {

// Empty unless all that stands between the commas is numbers.
std::vector<double> ParseNumbers(absl::string_view text) {
  std::vector<double> numbers;
  for (const absl::string_view part : absl::StrSplit(text, ',')) {
    const std::optional<double> number = ParseNumber(part);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

std::optional<Point> PointOf(std::span<const double> numbers) {
  if (numbers.size() == 2) return Point{numbers[0], numbers[1]};
  if (numbers.size() == 3) return Point{numbers[0], numbers[1], numbers[2]};
  return std::nullopt;
}

std::optional<Box> ParseBox(absl::string_view text) {
  const std::vector<double> numbers = ParseNumbers(text);
  const std::optional<Point> low = PointOf(std::span(numbers).first(numbers.size() / 2));
  const std::optional<Point> high = PointOf(std::span(numbers).last(numbers.size() / 2));
  if (!low || !high || numbers.size() % 2 != 0) return std::nullopt;
  return Box(*low, *high);
}

std::optional<Point> ParsePoint(absl::string_view text) { return PointOf(ParseNumbers(text)); }

std::optional<BoxOrWkt> ParseBoxOrWkt(absl::string_view text) {
  const bool is_wkt = LooksLikeWkt(text);
  if (const std::optional<Point> point = is_wkt ? ParseWktPoint(text) : ParsePoint(text))
    return Box(*point, *point);
  if (is_wkt) return std::string{text};
  return ParseBox(text);
}

std::optional<Segment> ParseSegment(absl::string_view text) {
  const std::optional<Box> ends = ParseBox(text);
  if (!ends) return std::nullopt;
  return Segment{ends->min, ends->max};
}

std::optional<Heights> ParseHeights(absl::string_view text) {
  const std::vector<double> numbers = ParseNumbers(text);
  if (numbers.size() != 2) return std::nullopt;
  return Heights{numbers[0], numbers[1]};
}

std::optional<Circle> ParseCircle(absl::string_view text) {
  const std::vector<double> numbers = ParseNumbers(text);
  if (numbers.empty()) return std::nullopt;
  const std::optional<Point> center = PointOf(std::span(numbers).first(numbers.size() - 1));
  if (!center) return std::nullopt;
  return Circle{*center, numbers.back()};
}

std::optional<Cone> ParseCone(absl::string_view text) {
  const std::optional<Circle> reach = ParseCircle(text);
  if (!reach) return std::nullopt;
  return Cone{.apex = reach->center, .radius = reach->radius};
}

std::optional<Nearest> ParseNearest(absl::string_view text) {
  const std::optional<Point> center = ParsePoint(text);
  if (!center) return std::nullopt;
  return Nearest{*center};
}

// Reads NAME=NUMBER,... into the name and its numbers.
std::pair<std::string, std::vector<double>> ParseNamedNumbers(absl::string_view text) {
  const std::pair<absl::string_view, absl::string_view> sides =
      absl::StrSplit(text, absl::MaxSplits('=', 1));
  return {std::string{absl::StripAsciiWhitespace(sides.first)}, ParseNumbers(sides.second)};
}

std::optional<std::pair<std::string, double>> ParseFieldValue(absl::string_view text) {
  const auto [name, numbers] = ParseNamedNumbers(text);
  if (name.empty() || numbers.size() != 1) return std::nullopt;
  return std::pair(name, numbers[0]);
}

std::optional<Where> ParseWhere(absl::string_view text) {
  const auto [name, numbers] = ParseNamedNumbers(text);
  if (name.empty() || numbers.size() != 2) return std::nullopt;
  return Where{name, numbers[0], numbers[1]};
}

std::optional<std::string> ParseAxes(absl::string_view text) {
  if (text.empty() || text.find_first_not_of("xyz") != absl::string_view::npos) return std::nullopt;
  return std::string{text};
}

std::optional<uint32_t> ParseCount(absl::string_view text) {
  uint32_t count = 0;
  if (!absl::SimpleAtoi(text, &count) || count == 0) return std::nullopt;
  return count;
}

std::optional<ViewRing> ParseRing(absl::string_view text) {
  const std::pair<absl::string_view, absl::string_view> sides =
      absl::StrSplit(text, absl::MaxSplits(',', 1));
  const std::optional<double> beyond = ParseNumber(sides.first);
  const std::optional<uint32_t> every = ParseCount(sides.second);
  if (!beyond || !every) return std::nullopt;
  return ViewRing{*beyond, *every};
}

std::optional<uint64_t> ParseWholeNumber(absl::string_view text) {
  uint64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) return std::nullopt;
  return number;
}

std::optional<TickChoice> ParseTick(absl::string_view text) {
  const std::optional<uint64_t> tick = ParseWholeNumber(text);
  if (!tick) return std::nullopt;
  return TickChoice::Exactly(*tick);
}

std::optional<uint64_t> ParseFrame(absl::string_view text) {
  const std::optional<uint64_t> frame = ParseWholeNumber(text);
  return frame <= kMaxFrame ? frame : std::nullopt;
}

std::optional<nearfield::Moment> ParseAt(absl::string_view text) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, ',');
  const std::optional<uint64_t> frame = ParseFrame(parts.front());
  if (frame && parts.size() == 1) return nearfield::Moment::At(*frame);
  if (!frame || parts.size() != 3) return std::nullopt;
  const std::optional<uint64_t> to_frame = ParseFrame(parts[1]);
  const std::optional<double> fraction = ParseNumber(parts[2]);
  if (!to_frame || !fraction) return std::nullopt;
  return nearfield::Moment::Between(*frame, *to_frame, *fraction);
}

std::optional<nearfield::Moment> ParseAgo(absl::string_view text) {
  const std::optional<double> seconds = ParseNumber(text);
  if (!seconds || !std::isfinite(*seconds) || *seconds < 0) return std::nullopt;
  return nearfield::Moment::Ago(absl::Seconds(*seconds));
}

std::optional<double> ParsePositive(absl::string_view text) {
  const std::optional<double> number = ParseNumber(text);
  return number && *number > 0 ? number : std::nullopt;
}

std::optional<IdType> ParseIdType(absl::string_view text) {
  if (text == "int") return IdType::kInt;
  if (text == "string") return IdType::kString;
  return std::nullopt;
}

std::optional<Format> ParseFormat(absl::string_view text) {
  if (text == "table") return Format::kTable;
  if (text == "json") return Format::kJson;
  if (text == "csv") return Format::kCsv;
  if (text == "ids") return Format::kIds;
  return std::nullopt;
}

// Left to itself, gRPC would dial port 443 when none is given, and log what it cannot parse.
std::optional<std::string> ParseAddress(absl::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == 0 || colon == absl::string_view::npos) return std::nullopt;
  for (const char c : text) {
    const bool mark = absl::string_view(".-_:[]").find(c) != absl::string_view::npos;
    if (!mark && !absl::ascii_isalnum(static_cast<unsigned char>(c))) return std::nullopt;
  }
  const std::optional<uint32_t> port = ParseCount(text.substr(colon + 1));
  if (!port || *port > UINT16_MAX) return std::nullopt;
  return std::string{text};
}

std::optional<std::string> ParseAddresses(absl::string_view text) {
  for (const absl::string_view address : absl::StrSplit(text, ',')) {
    if (!ParseAddress(address)) return std::nullopt;
  }
  return std::string{text};
}

std::optional<std::vector<std::string>> ParseNames(absl::string_view text) {
  std::vector<std::string> names = absl::StrSplit(text, ',');
  for (std::string& name : names) absl::StripAsciiWhitespace(&name);
  return names;
}

std::optional<std::string> ParseText(absl::string_view text) { return std::string{text}; }

}  // namespace

const Form<Box> kBox{"X0,Y0,X1,Y1", "four numbers, X0,Y0,X1,Y1, or in a volume X0,Y0,Z0,X1,Y1,Z1",
                     ParseBox};
const Form<BoxOrWkt> kPosition{
    "X,Y|X0,Y0,X1,Y1|WKT",
    "a point, X,Y, or a box, X0,Y0,X1,Y1, with a Z after each Y in a volume, or a polygon as WKT",
    ParseBoxOrWkt};
const Form<Segment> kSegment{kBox.placeholder, kBox.expected, ParseSegment};
const Form<Cone> kCone{"X,Y,R", "three numbers, X,Y,R, or in a volume X,Y,Z,R", ParseCone};
const Form<Point> kDirection{"DX,DY", "two numbers, DX,DY, or in a volume DX,DY,DZ", ParsePoint};
const Form<Heights> kZInterval{"LOW,HIGH", "two numbers, LOW,HIGH", ParseHeights};
const Form<Circle> kCircle{"X,Y,R", "three numbers, X,Y,R, or in a volume X,Y,Z,R", ParseCircle};
const Form<Nearest> kNearest{"X,Y", "two numbers, X,Y, or in a volume X,Y,Z", ParseNearest};
const Form<std::pair<std::string, double>> kFieldValue{
    "NAME=VALUE", "a field and a number, NAME=VALUE", ParseFieldValue};
const Form<Where> kWhere{"NAME=LOW,HIGH",
                         "a field and two numbers, NAME=LOW,HIGH, where -inf and inf are no limit",
                         ParseWhere};
const Form<ViewRing> kRing{"BEYOND,EVERY", "a distance and a whole number from 1, BEYOND,EVERY",
                           ParseRing};
const Form<std::string> kAxes{"AXES", "some of x, y and z, such as xy", ParseAxes};
const Form<uint64_t> kWholeNumber{"N", "a whole number", ParseWholeNumber};
const Form<uint64_t> kFrameNumber{"FRAME", "a whole number from 0 to 2^53", ParseFrame};
const Form<uint64_t> kMask{"MASK", "up to 64 bits, such as 5, 0x5 or 0b101", ParseMask};
const Form<IdType> kTypeOfIds{"int|string", "int or string", ParseIdType};
const Form<Format> kFormat{"table|json|csv|ids", "table, json, csv or ids", ParseFormat};
const Form<std::string> kAddress{"HOST:PORT", "HOST:PORT", ParseAddress};
const Form<std::string> kAddresses{
    "HOST:PORT,...", "HOST:PORT, or several with commas between them", ParseAddresses};
const Form<std::vector<std::string>> kNames{"NAME,...", "names", ParseNames};

Form<std::string> Text(const char* placeholder) { return {placeholder, "text", ParseText}; }

Form<uint32_t> Count(const char* placeholder) {
  return {placeholder, "a whole number from 1 to 4294967295", ParseCount};
}

Form<double> Number(const char* placeholder) { return {placeholder, "a number", ParseNumber}; }

Form<double> PositiveNumber(const char* placeholder) {
  return {placeholder, "a number above 0", ParsePositive};
}

void DeclareFormat(Syntax& syntax, Format& format) {
  syntax.Option("--format", kFormat, format, "How to print the answer (default: table)",
                "NEARFIELD_FORMAT");
}

void DeclareFilter(Syntax& syntax, TagFilter& filter, std::vector<Where>& where) {
  syntax.Option("--any-tags", kMask, filter.any_tags, "Only those with any of these bits");
  syntax.Option("--all-tags", kMask, filter.all_tags, "Only those with all of these bits");
  syntax.Option("--no-tags", kMask, filter.no_tags, "Only those with none of these bits");
  syntax.Repeated("--where", kWhere, where, "Only those with a field in this interval; repeatable");
}

void DeclareTime(Syntax& syntax, TickChoice& tick, nearfield::Moment& at) {
  syntax.Option("--tick", Form<TickChoice>{"N", "a whole number", ParseTick}, tick,
                "Read this tick of a stepped world, waiting for it if need be");
  syntax.Option("--at",
                Form<nearfield::Moment>{
                    "FRAME|FROM,TO,FRACTION",
                    "a frame from 0 to 2^53, or two and a fraction, such as 7,8,0.25", ParseAt},
                at, "Read a world with history as it was at a frame, or between two");
  syntax.Option("--ago", Form<nearfield::Moment>{"SECONDS", "0 or more seconds", ParseAgo}, at,
                "Read a world with history as it was this long ago");
  syntax.AtMostOneOf({"--tick", "--at", "--ago"});
}

}  // namespace nearfield::cli
