// Splits delimited text, such as CSV, into rows of cells.
//
//   DelimitedReader reader(input, ',');
//   FileRow row;
//   while (reader.Next(row)) reader.fault().ok() ? Use(row) : Report(reader.fault());
//
// Quoting follows RFC 4180. Padding around a cell is dropped, and so are comments and rows with
// nothing in them. If the separator is a space, any run of spaces and tabs counts as one.
//
// Not thread-safe.

#pragma once

#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cli/files/file_row.h"
#include "client/cli/files/text_input.h"

namespace nearfield::cli {

// Whether `c` may stand between cells.
bool CanSeparate(char c);

class DelimitedReader {
 public:
  // `input` must outlive the reader.
  DelimitedReader(TextInput& input, char separator) : input_(input), separator_(separator) {}

  // Returns false at the end of the text.
  bool Next(FileRow& row);

  // Why the latest row could not be split.
  const absl::Status& fault() const { return fault_; }

 private:
  void ReadCell(Cell& cell);
  void ReadQuotedCell(Cell& cell);
  bool ConsumeSeparator();
  void SkipPadding();
  bool IsSeparator(int c) const { return c == separator_ || (separator_ == ' ' && c == '\t'); }
  bool EndsCell(int c) const { return IsSeparator(c) || IsLineEnd(c) || c == TextInput::kEnd; }

  TextInput& input_;
  char separator_;
  absl::Status fault_;
};

}  // namespace nearfield::cli
