#include "client/cli/files/table/delimited_reader.h"

#include <csv.h>

#include <algorithm>
#include <cstddef>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace nearfield::cli {
namespace {

// These bound the memory that a row takes.
constexpr size_t kLongestRow = size_t{64} << 20;

constexpr unsigned char kLenient = CSV_REPALL_NL | CSV_EMPTY_IS_NULL;
constexpr unsigned char kStrict = kLenient | CSV_STRICT | CSV_STRICT_FINI;

// Fixed-width exports pad with NUL, and DOS ends a file with Ctrl-Z.
int IsPadding(unsigned char c) {
  return c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == '\0' || c == '\x1A' ? 1 : 0;
}

// Fills in one row through libcsv.
class Splitter {
 public:
  Splitter(char separator, FileRow& row) : by_blanks_(separator == ' '), row_(row) {
    csv_init(&parser_, kStrict);
    csv_set_blk_size(&parser_, 1024);
    csv_set_delim(&parser_, separator);
    csv_set_space_func(&parser_, IsPadding);
    // It has one delimiter, but any number of terminators, and those end a cell too.
    if (by_blanks_)
      csv_set_term_func(&parser_,
                        [](unsigned char c) { return c == '\t' || IsLineEnd(c) ? 1 : 0; });
  }
  ~Splitter() { csv_free(&parser_); }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;

  absl::Status Split(TextInput& input) {
    for (size_t size = 0; !ended_;) {
      const size_t line = input.place().line;
      const absl::string_view text = input.TakeSomeOfLine();
      if (text.empty()) {
        if (csv_fini(&parser_, OnCell, nullptr, this) == 0) break;
        return OfWholeFile(BrokenQuoting("a quote is never closed"));
      }
      if (!Feed(text)) {
        if (input.place().line == line) input.SkipLine();
        const absl::Status fault = BrokenQuoting("text follows the closing quote");
        // The quote may have swallowed any number of good rows.
        return line == row_.place.line ? fault : OfWholeFile(fault);
      }
      size += text.size();
      if (size > kLongestRow || row_.cells.size() > kMostCells) {
        return OfWholeFile(
            FaultAt(row_.place, "the row is too long; check its quotes and line ends"));
      }
    }
    return absl::OkStatus();
  }

 private:
  bool Feed(absl::string_view text) {
    while (true) {
      text.remove_prefix(csv_parse(&parser_, text.data(), text.size(), OnCell, OnEnd, this));
      if (text.empty() || parser_.quoted != 0) return text.empty();
      // A quote within a bare cell, as in 5" nail, is mere text.
      csv_set_opts(&parser_, kLenient);
      csv_parse(&parser_, text.data(), 1, OnCell, OnEnd, this);
      csv_set_opts(&parser_, kStrict);
      text.remove_prefix(1);
    }
  }

  // `text` is null for a cell that is empty and has no quotes.
  static void OnCell(void* text, size_t size, void* splitter) {
    Splitter& self = *static_cast<Splitter*>(splitter);
    if (text == nullptr && self.by_blanks_) return;
    self.row_.cells.push_back(
        {std::string(absl::string_view(static_cast<char*>(text), size)), self.NextPlace()});
  }

  static void OnEnd(int terminator, void* splitter) {
    static_cast<Splitter*>(splitter)->ended_ = terminator != '\t';
  }

  Place NextPlace() const { return {row_.place.line, row_.cells.size() + 1}; }

  absl::Status BrokenQuoting(absl::string_view fault) const {
    return FaultAt(NextPlace(),
                   absl::StrCat(fault, "; put the cell in quotes, and double those inside it"));
  }

  csv_parser parser_;
  const bool by_blanks_;
  FileRow& row_;
  bool ended_ = false;
};

// A row of several cells is never a comment, since an id may start with "#" too.
bool IsBlankOrComment(const FileRow& row) {
  if (row.cells.size() == 1 &&
      (row.cells[0].text.starts_with("# ") || row.cells[0].text.starts_with("```"))) {
    return true;
  }
  return std::ranges::all_of(row.cells, &std::string::empty, &Cell::text);
}

}  // namespace

bool CanSeparate(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return absl::ascii_isblank(byte) || (absl::ascii_ispunct(byte) && !absl::StrContains("\"+-.", c));
}

bool DelimitedReader::Next(FileRow& row) {
  while (input_.Peek() != TextInput::kEnd) {
    row.place = {input_.place().line, 1};
    row.cells.clear();
    fault_ = Splitter(separator_, row).Split(input_);
    if (!fault_.ok() || !IsBlankOrComment(row)) return true;
  }
  return false;
}

}  // namespace nearfield::cli
