#include "client/cli/files/delimited_reader.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

namespace nearfield::cli {
namespace {

char FindSeparator(absl::string_view text) {
  bool quoted = false;
  for (const char c : FirstLine(text)) {
    if (c == '"') quoted = !quoted;
    if (c == '\t' && !quoted) return '\t';
  }
  return ',';
}

size_t CountLineEnds(absl::string_view text) {
  size_t count = 0;
  char previous = 0;
  for (const char c : text) {
    if (c == '\r' || (c == '\n' && previous != '\r')) ++count;
    previous = c;
  }
  return count;
}

}  // namespace

DelimitedReader::DelimitedReader(absl::string_view text)
    : rest_(text), separator_(FindSeparator(text)) {}

bool DelimitedReader::Next(TextRow& row) {
  while (status_.ok() && !rest_.empty()) {
    row.line = line_++;
    row.cells.clear();
    do {
      ReadCell(row);
    } while (status_.ok() && absl::ConsumePrefix(&rest_, {&separator_, 1}));
    absl::ConsumePrefix(&rest_, "\r");
    absl::ConsumePrefix(&rest_, "\n");

    const auto filled = [](const std::string& cell) { return !cell.empty(); };
    if (std::any_of(row.cells.begin(), row.cells.end(), filled)) return status_.ok();
  }
  return false;
}

void DelimitedReader::ReadCell(TextRow& row) {
  SkipPadding();
  if (absl::ConsumePrefix(&rest_, "\"")) {
    ReadQuotedCell(row);
    return;
  }
  absl::string_view cell = rest_;
  while (!AtCellEnd()) rest_.remove_prefix(1);
  cell.remove_suffix(rest_.size());
  row.cells.emplace_back(absl::StripTrailingAsciiWhitespace(cell));
}

void DelimitedReader::ReadQuotedCell(TextRow& row) {
  std::string& cell = row.cells.emplace_back();
  const auto fail = [&](absl::string_view fault) {
    status_ = absl::InvalidArgumentError(absl::StrFormat(
        "line %d, column %d: %s; put the cell in quotes, and double those inside it", row.line,
        row.cells.size(), fault));
  };
  while (true) {
    const size_t quote = rest_.find('"');
    if (quote == absl::string_view::npos) {
      fail("a quote is never closed");
      return;
    }
    cell.append(rest_.data(), quote);
    rest_.remove_prefix(quote + 1);
    if (!absl::ConsumePrefix(&rest_, "\"")) break;
    cell += '"';
  }
  line_ += CountLineEnds(cell);
  SkipPadding();
  if (!AtCellEnd()) fail("text follows the closing quote");
}

void DelimitedReader::SkipPadding() {
  while (!AtCellEnd() && absl::ascii_isblank(static_cast<unsigned char>(rest_.front()))) {
    rest_.remove_prefix(1);
  }
}

bool DelimitedReader::AtCellEnd() const {
  return rest_.empty() || rest_.front() == separator_ || rest_.front() == '\n' ||
         rest_.front() == '\r';
}

absl::string_view FirstLine(absl::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  return absl::StripTrailingAsciiWhitespace(text.substr(0, text.find_first_of("\r\n")));
}

}  // namespace nearfield::cli
