#include "client/cli/files/table/delimited_reader.h"

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace nearfield::cli {
namespace {

// These bound the memory that a row takes. No cell that is of any use is nearly so long.
constexpr size_t kLongestCell = size_t{64} * 1024;
constexpr size_t kMostCells = 100'000;

// Fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
bool IsPadding(int c) {
  return c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == '\0' || c == '\x1A';
}

void Append(char c, std::string& text) {
  if (text.size() < kLongestCell) text += c;
}

// A row of several cells is never a comment, since an id may start with "#" too.
bool IsBlankOrComment(const FileRow& row) {
  const std::string& first = row.cells.front().text;
  if (row.cells.size() == 1 && (absl::StartsWith(first, "# ") || absl::StartsWith(first, "```"))) {
    return true;
  }
  return std::all_of(row.cells.begin(), row.cells.end(),
                     [](const Cell& cell) { return cell.text.empty(); });
}

absl::Status BrokenQuoting(Place place, absl::string_view fault) {
  return FaultAt(place,
                 absl::StrCat(fault, "; put the cell in quotes, and double those inside it"));
}

}  // namespace

bool CanSeparate(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return absl::ascii_isblank(byte) || (absl::ascii_ispunct(byte) && !absl::StrContains("\"+-.", c));
}

bool DelimitedReader::Next(FileRow& row) {
  fault_ = absl::OkStatus();
  while (input_.Peek() != TextInput::kEnd) {
    row.place = {input_.place().line, 1};
    row.cells.clear();
    do {
      Cell& cell = row.cells.emplace_back();
      cell.place = {row.place.line, row.cells.size()};
      ReadCell(cell);
      if (row.cells.size() > kMostCells) {
        fault_.Update(FaultAt(cell.place, "the row has too many cells; check its line ends"));
      }
    } while (fault_.ok() && ConsumeSeparator());
    input_.SkipLine();
    if (!fault_.ok() || !IsBlankOrComment(row)) return true;
  }
  return false;
}

void DelimitedReader::ReadCell(Cell& cell) {
  SkipPadding();
  if (input_.Peek() == '"') {
    input_.Take();
    ReadQuotedCell(cell);
    return;
  }
  while (!EndsCell(input_.Peek())) Append(input_.Take(), cell.text);
  while (!cell.text.empty() && IsPadding(cell.text.back())) cell.text.pop_back();
}

void DelimitedReader::ReadQuotedCell(Cell& cell) {
  const size_t first_line = input_.place().line;
  while (true) {
    if (input_.Peek() == TextInput::kEnd) {
      fault_ = OfWholeFile(BrokenQuoting(cell.place, "a quote is never closed"));
      return;
    }
    const char c = input_.Take();
    if (c == '"' && !input_.Consume("\"")) break;
    Append(c, cell.text);
  }
  if (separator_ != ' ') SkipPadding();
  if (EndsCell(input_.Peek())) return;
  fault_ = BrokenQuoting(cell.place, "text follows the closing quote");
  // The quote may have swallowed any number of good rows.
  if (input_.place().line != first_line) fault_ = OfWholeFile(fault_);
}

bool DelimitedReader::ConsumeSeparator() {
  if (separator_ == ' ') {
    SkipPadding();
    return !EndsCell(input_.Peek());
  }
  if (input_.Peek() != separator_) return false;
  input_.Take();
  return true;
}

void DelimitedReader::SkipPadding() {
  while (IsPadding(input_.Peek()) && (separator_ == ' ' || input_.Peek() != separator_)) {
    input_.Take();
  }
}

}  // namespace nearfield::cli
