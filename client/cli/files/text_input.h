// A file as a stream of UTF-8 text, which knows the line and column that it has reached.
//
//   TextInput input(stdin, std::nullopt);
//   while (input.Peek() != TextInput::kEnd) Use(input.Take());
//   return input.status();
//
// Lines end in LF, CRLF or CR. Not thread-safe.

#pragma once

#include <iconv.h>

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

// Whether iconv can read text in the encoding of this name.
bool IsEncoding(const std::string& name);

class TextInput {
 public:
  static constexpr int kEnd = -1;

  // Does not own `file`. A byte-order mark beats `encoding`. With neither, the bytes pass as they
  // are, so that text which is never used need not be UTF-8.
  TextInput(std::FILE* file, const std::optional<std::string>& encoding);

  int Peek() {
    if (next_ == text_.size()) Fill(1);
    return next_ < text_.size() ? static_cast<unsigned char>(text_[next_]) : kEnd;
  }

  // Requires that Peek has not given kEnd.
  char Take() {
    const char c = text_[next_++];
    if (IsLineEnd(c)) {
      if (c == '\r' || !after_return_) place_ = {place_.line + 1, 1};
    } else if ((static_cast<unsigned char>(c) & 0xC0U) != 0x80U) {
      ++place_.column;
    }
    after_return_ = c == '\r';
    return c;
  }

  // Takes `text` if it comes next.
  bool Consume(absl::string_view text);
  // Takes the rest of the line, and its end.
  void SkipLine();
  void SkipWhitespace();

  // The next `size` bytes, or all that are left. Valid until the next call of any kind.
  absl::string_view Ahead(size_t size);
  // A stream of the next few thousand lines, on which to try out how the file should be read.
  TextInput Sample();

  Place place() const { return place_; }
  size_t bytes_read() const { return bytes_read_; }
  // After a failure the text ends early, which is then the real cause of any other fault.
  const absl::Status& status() const { return status_; }

 private:
  struct CloseConverter {
    void operator()(iconv_t converter) const { iconv_close(converter); }
  };

  TextInput(absl::string_view text, Place place) : text_(text), place_(place) {}

  void Fill(size_t size);
  void ReadBlock();
  void Decode();

  std::FILE* file_ = nullptr;  // Null once all of it has been read.
  size_t bytes_read_ = 0;
  std::string encoding_;
  std::unique_ptr<void, CloseConverter> converter_;
  std::string undecoded_;
  std::string text_;
  size_t next_ = 0;
  Place place_;
  bool after_return_ = false;
  absl::Status status_;
};

}  // namespace nearfield::cli
