// Buffered writing to a file descriptor that remembers its first failure, so that a full disk is
// never mistaken for success.
//
//   Output out(STDOUT_FILENO);
//   out.Write("ok\n");
//   absl::Status written = out.Flush();
//
// Not thread-safe.

#pragma once

#include <cerrno>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace nearfield::cli {

class Output {
 public:
  // Does not own `descriptor`.
  explicit Output(int descriptor) : descriptor_(descriptor) {}

  // Does nothing after a failure.
  void Write(absl::string_view text);

  // Writes what is buffered, and returns the first failure so far.
  absl::Status Flush();

  // Whether the failure is only that the reader has had enough, as with `| head`.
  bool reader_left() const { return error_ == EPIPE; }

 private:
  int descriptor_;
  int error_ = 0;
  std::string buffer_;
};

// Prints one line on standard error, under the program's name.
void PrintNotice(absl::string_view message);

}  // namespace nearfield::cli
