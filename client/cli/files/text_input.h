// A file as a stream of UTF-8 text, which knows the line and column that it has reached.
//
//   TextInput input(stdin, std::nullopt);
//   while (input.Peek() != TextInput::kEnd) Use(input.Take());
//   return input.status();
//
// Lines end in LF, CRLF or CR. Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cli/files/file_row.h"

namespace nearfield::cli {

inline constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";

inline bool IsLineEnd(int c) { return c == '\n' || c == '\r'; }

// Whether iconv knows an encoding of this name.
bool IsEncoding(const std::string& name);

class TextInput {
 public:
  static constexpr int kEnd = -1;

  // Does not own `file`. A byte-order mark beats `encoding`. UTF-8, the default, passes unchecked,
  // so that text which is never used need not be valid.
  TextInput(std::FILE* file, const std::optional<std::string>& encoding);

  int Peek() {
    if (next_ == text_.size()) Fill(1);
    return next_ < text_.size() ? static_cast<unsigned char>(text_[next_]) : kEnd;
  }

  // Requires that Peek has not given kEnd.
  char Take() {
    const char c = text_[next_++];
    if (c == '\n' || (c == '\r' && Peek() != '\n')) {
      place_ = {place_.line + 1, 1};
    } else if ((static_cast<unsigned char>(c) & 0xC0U) != 0x80U) {
      ++place_.column;
    }
    return c;
  }

  // Takes `text` if it comes next.
  bool Consume(absl::string_view text);
  // Takes the rest of the line and its end, or a piece of a long one. It counts no columns.
  absl::string_view TakeSomeOfLine();
  void SkipLine();

  // The next `size` bytes, or all that are left. Like any view, valid until the next call.
  absl::string_view Ahead(size_t size);
  // A stream of the next few thousand lines, on which to try out how the file should be read.
  TextInput Sample();

  Place place() const { return place_; }
  size_t bytes_read() const { return bytes_read_; }
  // After a failure the text ends early, which is then the real cause of any other fault.
  const absl::Status& status() const { return status_; }

 private:
  TextInput(absl::string_view text, Place place) : text_(text), place_(place) {}

  void Fill(size_t size);
  std::string ReadBlock();
  void Decode(const std::string& block);

  std::FILE* file_ = nullptr;  // Null once all of it has been read.
  size_t bytes_read_ = 0;
  std::string encoding_;
  std::shared_ptr<void> converter_;  // Null for UTF-8.
  std::string undecoded_;            // The start of a character that the next block completes.
  std::string text_;
  size_t next_ = 0;
  Place place_;
  absl::Status status_;
};

}  // namespace nearfield::cli
