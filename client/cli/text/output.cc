#include "client/cli/text/output.h"

#include <poll.h>
#include <unistd.h>

#include <system_error>

#include "absl/strings/str_cat.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {

void Output::Write(absl::string_view text) {
  constexpr size_t kBufferSize = size_t{64} * 1024;
  buffer_.append(text.data(), text.size());
  if (buffer_.size() >= kBufferSize) Flush().IgnoreError();
}

absl::Status Output::Flush() {
  absl::string_view rest = buffer_;
  while (error_ == 0 && !rest.empty()) {
    const ssize_t written = write(descriptor_, rest.data(), rest.size());
    if (written >= 0) {
      rest.remove_prefix(static_cast<size_t>(written));
    } else if (errno == EAGAIN) {
      // Some parents, such as Node, hand down non-blocking pipes.
      pollfd writable{.fd = descriptor_, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      error_ = errno;
    }
  }
  buffer_.clear();
  if (error_ == 0) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("the output is incomplete: ", std::generic_category().message(error_),
                   "; send it somewhere else"));
}

void PrintNotice(absl::string_view message) {
  Output err(STDERR_FILENO);
  err.Write(absl::StrCat("nearfield: ", Printable(message), "\n"));
  err.Flush().IgnoreError();
}

}  // namespace nearfield::cli
