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

#include "absl/status/status.h"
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
  TextInput& input_;
  char separator_;
  absl::Status fault_;
};

}  // namespace nearfield::cli
