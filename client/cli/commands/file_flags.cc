#include "client/cli/commands/file_flags.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/columns.h"
#include "client/cli/files/table/delimited_reader.h"
#include "client/cli/forms.h"

namespace nearfield::cli {
namespace {

std::optional<char> ParseSeparator(absl::string_view text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text == "comma") return ',';
  if (text == "semicolon") return ';';
  if (text.size() == 1 && CanSeparate(text.front())) return text.front();
  return std::nullopt;
}

std::optional<DecimalMark> ParseDecimalMark(absl::string_view text) {
  if (text == "point" || text == ".") return DecimalMark::kPoint;
  if (text == "comma" || text == ",") return DecimalMark::kComma;
  return std::nullopt;
}

std::optional<std::string> ParseEncoding(absl::string_view text) {
  std::string name{text};
  if (!IsEncoding(name)) return std::nullopt;
  return name;
}

std::optional<DateOrder> ParseDateOrder(absl::string_view text) {
  for (const DateOrder order : kDateOrders) {
    if (text == NameOf(order)) return order;
  }
  return std::nullopt;
}

std::optional<std::vector<FieldSource>> ParseFieldSources(absl::string_view text) {
  std::vector<FieldSource> sources;
  for (const std::string& item : kNames.parse(text).value_or(std::vector<std::string>())) {
    const size_t equals = item.find('=');
    const FieldSource source{item.substr(0, equals),
                             equals == std::string::npos ? item : item.substr(equals + 1)};
    const auto same = [&](const FieldSource& other) { return other.name == source.name; };
    if (source.name.empty() || source.column.empty() || std::ranges::any_of(sources, same)) {
      return std::nullopt;
    }
    sources.push_back(source);
  }
  if (sources.empty() || sources.size() > kMostFields) return std::nullopt;
  return sources;
}

constexpr Form<DateOrder> kDateOrder{"ORDER", "day-first, month-first or year-first",
                                     ParseDateOrder};
constexpr Form<std::vector<FieldSource>> kFieldSources{
    "COL,...", "up to 16 different columns, each perhaps as FIELD=COL, such as hp,speed=SOG",
    ParseFieldSources};
constexpr Form<char> kSeparator{
    "CHAR", "comma, semicolon, tab, space, or a mark that no number holds, such as |",
    ParseSeparator};
constexpr Form<DecimalMark> kDecimalMark{"point|comma", "point or comma", ParseDecimalMark};
constexpr Form<std::string> kEncoding{
    "NAME", "an encoding such as windows-1252, shift_jis or utf-16le", ParseEncoding};

}  // namespace

void DeclareFile(Syntax& syntax, FileOptions& options) {
  ReadOptions& read = options.read;
  syntax.Argument("FILE", options.path, "CSV, TSV, JSON Lines or GeoJSON; - is standard input");
  for (const Column& column : kColumns) {
    const bool of_time = column.field == Field::kFrame || column.field == Field::kDate;
    if (column.help.empty() || (of_time && !read.choices.frames)) continue;
    syntax.Option(column.flag(), Text("COL"), read.choices.named[column.field],
                  absl::StrCat("The column of ", column.help));
  }
  syntax.Option("--fields", kFieldSources, read.choices.fields,
                "Columns of numbers to keep as fields; FIELD=COL renames one");
  syntax.Flag("--flat", read.choices.flat,
              "Make a plane of longitude and latitude, or of x, y and z");
  syntax.Option("--columns", kNames, read.columns, "The columns of a file with no header");
  syntax.Option("--rows", Text("NAME"), read.rows,
                "In JSON, the array that holds the rows (default: features or entities)");
  syntax.Option("--ignore", kNames, read.choices.ignored, "Columns to pass over");
  syntax.Option("--separator", kSeparator, read.separator,
                "What stands between cells (default: what the file shows)");
  syntax.Option("--decimal", kDecimalMark, read.decimal_mark,
                "The decimal mark (default: what the file shows)");
  if (read.choices.frames) {
    syntax.Option("--dates", kDateOrder, read.date_order,
                  "day-first, month-first or year-first (default: what the file shows)");
  }
  syntax.Option("--encoding", kEncoding, options.encoding,
                "The encoding of a file with no byte-order mark (default: UTF-8)");
  syntax.Option("--skip-lines", kWholeNumber, read.skip_lines, "Lines to pass over at the top");
  syntax.Flag("--skip-bad-rows", options.skip_bad_rows, "Name bad rows, and send the others");
}

}  // namespace nearfield::cli
