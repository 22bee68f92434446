// Splits comma- or tab-separated text into rows of cells, and knows the line that each starts on.
//
//   DelimitedReader reader("id,name\r\n7,\"Smith, Bob\"\r\n");
//   TextRow row;
//   while (reader.Next(row)) Use(row.cells);
//   return reader.status();
//
// Quoting follows RFC 4180. Lines end in LF, CRLF or CR; spaces around a cell are dropped, and so
// are rows with nothing in them. The separator is the tab if the first line has one between cells.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace nearfield::cli {

struct TextRow {
  size_t line = 0;  // From 1.
  std::vector<std::string> cells;
};

class DelimitedReader {
 public:
  // `text` must outlive the reader.
  explicit DelimitedReader(absl::string_view text);

  // Returns false at the end of the text, or at broken quoting.
  bool Next(TextRow& row);

  const absl::Status& status() const { return status_; }
  size_t bytes_left() const { return rest_.size(); }

 private:
  void ReadCell(TextRow& row);
  void ReadQuotedCell(TextRow& row);
  void SkipPadding();
  bool AtCellEnd() const;

  absl::string_view rest_;
  char separator_;
  size_t line_ = 1;
  absl::Status status_;
};

// The first line that is not blank, without spaces around it.
absl::string_view FirstLine(absl::string_view text);

}  // namespace nearfield::cli
