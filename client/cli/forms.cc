#include "client/cli/forms.h"

#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

std::optional<Box> ParseBox(absl::string_view text) {
  std::array<double, 4> numbers{};
  if (!ParseNumbers(text, numbers)) return std::nullopt;
  return Box{{numbers[0], numbers[1]}, {numbers[2], numbers[3]}};
}

std::optional<Box> ParsePointOrBox(absl::string_view text) {
  std::array<double, 2> point{};
  if (!ParseNumbers(text, point)) return ParseBox(text);
  return Box{{point[0], point[1]}, {point[0], point[1]}};
}

std::optional<uint32_t> ParseCount(absl::string_view text) {
  uint32_t count = 0;
  if (!absl::SimpleAtoi(text, &count) || count == 0) return std::nullopt;
  return count;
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

bool ParseNumbers(absl::string_view text, std::span<double> numbers) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, ',');
  if (parts.size() != numbers.size()) return false;
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::optional<double> number = ParseNumber(parts[i]);
    if (!number) return false;
    numbers[i] = *number;
  }
  return true;
}

const Form<Box> kBox{"X0,Y0,X1,Y1", "four numbers, X0,Y0,X1,Y1", ParseBox};
const Form<Box> kPointOrBox{"X,Y|X0,Y0,X1,Y1", "a point, X,Y, or a box, X0,Y0,X1,Y1",
                            ParsePointOrBox};
const Form<uint64_t> kWholeNumber{"N", "a whole number", ParseWholeNumber};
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

void DeclareFilter(Syntax& syntax, TagFilter& filter) {
  syntax.Option("--any-tags", kMask, filter.any_tags, "Only those with any of these bits");
  syntax.Option("--all-tags", kMask, filter.all_tags, "Only those with all of these bits");
  syntax.Option("--no-tags", kMask, filter.no_tags, "Only those with none of these bits");
}

void DeclareTick(Syntax& syntax, TickChoice& tick) {
  syntax.Option("--tick", Form<TickChoice>{"N", "a whole number", ParseTick}, tick,
                "Read this tick of a stepped world, waiting for it if need be");
}

}  // namespace nearfield::cli
