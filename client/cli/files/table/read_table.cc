#include "client/cli/files/table/read_table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "client/cli/files/row_parser.h"
#include "client/cli/files/table/delimited_reader.h"
#include "client/cli/files/table/layout.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

bool RoundsAlike(double a, double b) { return std::abs(a - b) < std::min(0.5, std::abs(b) / 20); }

bool SaysTotal(const Cell& cell) {
  return absl::StartsWithIgnoreCase(cell.text, "total") ||
         absl::EndsWithIgnoreCase(cell.text, "total") ||
         absl::c_any_of(std::array{"sum", "summe", "gesamt", "totaal", "somme", "suma"},
                        [&](const char* word) { return absl::EqualsIgnoreCase(cell.text, word); });
}

class Table {
 public:
  Table(const Layout& layout, const ReadOptions& options)
      : layout_(layout),
        has_header_(!options.columns),
        // A spreadsheet writes semicolons only where the comma is the decimal mark.
        numbers_(options.decimal_mark, /*point_is_usual=*/layout.separator != ';'),
        parser_(numbers_, options) {}

  // Looks ahead, since the first row may have no number that shows the decimal mark.
  void LearnDecimalMark(TextInput sample) {
    std::vector<size_t> columns;
    for (const Column& each : kColumns) {
      const bool is_number =
          each.of != nullptr || each.field == Field::kAltitude || each.field == Field::kFrame;
      const std::optional<size_t> column = layout_.map[each.field];
      if (column && is_number) columns.push_back(*column);
    }
    for (const MappedField& field : layout_.map.fields) columns.push_back(field.column);

    DelimitedReader reader(sample, layout_.separator);
    for (FileRow row; reader.Next(row);) {
      if (!reader.fault().ok() || !CheckWidth(row).ok()) continue;
      for (const size_t column : columns) {
        if (column < row.cells.size()) numbers_.Learn(row.cells[column].text);
      }
    }
  }

  absl::StatusOr<Reading> Read(TextInput& input, EntitySink sink) {
    Reading& reading = parser_.reading();
    if (absl::Status noted = reading.Note(layout_.map, layout_.names); !noted.ok()) return noted;
    if (layout_.follows_title) {
      reading.remarks.push_back(absl::StrCat("starting at line ", layout_.first_line));
    }
    DelimitedReader reader(input, layout_.separator);
    for (FileRow row; reader.Next(row);) {
      if (reader.fault().ok() && IsNoEntity(row)) continue;
      ++rows_;
      absl::Status fault = reader.fault();
      // What is left of a recording's last line may pass for a row, or lack a closing quote.
      if (reading.is_recording() && input.place().line == row.place.line &&
          input.Peek() == TextInput::kEnd) {
        fault = FaultAt(row.place,
                        "the recording stops in mid-line; if the row is whole, end its line");
      }
      absl::Status taken = fault.ok() ? sink(Parse(row)) : sink(fault);
      if (!taken.ok()) return taken;
    }
    if (rows_ == 0) reading.has_z = layout_.map[Field::kZ] || layout_.map[Field::kMinZ];
    return parser_.Finish();
  }

 private:
  bool IsNoEntity(const FileRow& row) const {
    if (layout_.separator == ' ' && row.cells.front().text == "#") return true;
    // Files that were joined end to end have the header several times.
    const auto same = [](const Cell& cell, const std::string& name) {
      return absl::StripPrefix(cell.text, kByteOrderMark) == name;
    };
    return has_header_ && absl::c_equal(row.cells, layout_.names, same);
  }

  absl::StatusOr<FileEntity> Parse(FileRow& row) {
    if (absl::Status width = CheckWidth(row); !width.ok()) return width;
    while (row.cells.size() < layout_.names.size()) {
      row.cells.push_back({.place = {row.place.line, row.cells.size() + 1}});
    }
    absl::StatusOr<FileEntity> entity = parser_.Parse(row, rows_, layout_.names, layout_.map);
    if (!entity.ok()) return HoldsUnits(row) ? Units(row) : entity.status();
    if (absl::Status total = CheckIsNoTotal(row, entity->box.min); !total.ok()) return total;
    return entity;
  }

  // One cell too many or too few shifts the others, which may still look like numbers.
  absl::Status CheckWidth(const FileRow& row) const {
    const std::vector<std::string>& names = layout_.names;
    const size_t cells = row.cells.size();
    if (cells < FilledWidth(names)) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "line %d, column %d (%s): the row ends after %s of %d; complete it, or remove it if it "
          "is not an entity",
          row.place.line, cells + 1, Quoted(names[cells]), Counted(cells, "cell", "cells"),
          FilledWidth(names)));
    }
    if (FilledWidth(row) <= names.size()) return absl::OkStatus();
    return FaultAt({row.place.line, names.size() + 1},
                   absl::StrFormat("the row has %d cells, but only %d columns are named; name them "
                                   "all, and put quotes around a cell that holds %s",
                                   cells, names.size(), Quoted({&layout_.separator, 1})));
  }

  bool HoldsUnits(const FileRow& row) const {
    return rows_ == 1 && has_header_ && absl::c_none_of(row.cells, [](const Cell& cell) {
             return absl::c_any_of(cell.text, absl::ascii_isdigit);
           });
  }

  static absl::Status Units(const FileRow& row) {
    return FaultAt(row.place, "the row has no numbers; remove it if it holds units or more names");
  }

  // A spreadsheet's row of totals would pass for an entity. Its label or its sums alone prove
  // nothing: a place can be called Total, and 3,3 can follow 1,1 and 2,2.
  absl::Status CheckIsNoTotal(const FileRow& row, Point position) {
    // An export, which has the columns of both points and boxes, must always read back.
    if (layout_.map[Field::kX] && layout_.map[Field::kMinX]) return absl::OkStatus();
    const Point sum = std::exchange(sum_, {sum_.x + position.x, sum_.y + position.y});
    if (rows_ < 3 || !RoundsAlike(position.x, sum.x) || !RoundsAlike(position.y, sum.y)) {
      return absl::OkStatus();
    }
    const auto label = absl::c_find_if(row.cells, SaysTotal);
    if (label == row.cells.end()) return absl::OkStatus();
    return FaultAt(label->place, absl::StrCat("the row ", Quoted(label->text),
                                              " adds up the rows above it; remove it"));
  }

  const Layout& layout_;
  bool has_header_;
  NumberReader numbers_;
  RowParser parser_;
  uint64_t rows_ = 0;  // Bad ones too, so that mending one does not change the ids of the others.
  Point sum_;          // Of the positions so far.
};

}  // namespace

absl::StatusOr<Reading> ReadTable(TextInput& input, const ReadOptions& options, EntitySink sink) {
  const absl::StatusOr<Layout> layout = FindLayout(input, options);
  if (!layout.ok()) return layout.status();
  while (input.place().line < layout->first_line && input.Peek() != TextInput::kEnd) {
    input.SkipLine();
  }
  FileRow header;
  if (!options.columns) DelimitedReader(input, layout->separator).Next(header);

  Table table(*layout, options);
  table.LearnDecimalMark(input.Sample());
  return table.Read(input, sink);
}

}  // namespace nearfield::cli
