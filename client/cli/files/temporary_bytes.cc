#include "client/cli/files/temporary_bytes.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "absl/strings/str_format.h"

namespace nearfield::cli {
namespace {

std::string TemporaryFolder() {
  const absl::string_view folder = absl::NullSafeStringView(std::getenv("TMPDIR"));
  return folder.empty() ? "/tmp" : std::string{folder};
}

absl::Status TemporaryFileError(int error) {
  return absl::ResourceExhaustedError(
      absl::StrFormat("cannot keep the rows in %s: %s; name another folder in TMPDIR",
                      TemporaryFolder(), std::generic_category().message(error)));
}

}  // namespace

TemporaryBytes::~TemporaryBytes() {
  if (file_ >= 0) close(file_);
}

absl::Status TemporaryBytes::Append(absl::string_view bytes) {
  tail_.append(bytes.data(), bytes.size());
  return tail_.size() > most_in_memory_ ? Spill() : absl::OkStatus();
}

absl::Status TemporaryBytes::Spill() {
  if (file_ < 0) {
    std::string path = TemporaryFolder() + "/nearfield-XXXXXX";
    file_ = mkstemp(path.data());
    if (file_ < 0) return TemporaryFileError(errno);
    // With no name, it goes away however the program ends.
    unlink(path.c_str());
  }
  for (absl::string_view rest = tail_; !rest.empty();) {
    const ssize_t written = write(file_, rest.data(), rest.size());
    if (written < 0) return TemporaryFileError(errno);
    rest.remove_prefix(static_cast<size_t>(written));
  }
  bytes_in_file_ += tail_.size();
  tail_.clear();
  return absl::OkStatus();
}

absl::Status TemporaryBytes::Fetch(uint64_t offset, size_t size, std::string& bytes) const {
  bytes.resize(offset < bytes_in_file_ ? std::min<uint64_t>(size, bytes_in_file_ - offset) : 0);
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t got =
        pread(file_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
    if (got <= 0) return TemporaryFileError(got == 0 ? EIO : errno);
    done += static_cast<size_t>(got);
  }
  if (bytes.size() < size) {
    bytes.append(tail_, offset + bytes.size() - bytes_in_file_, size - bytes.size());
  }
  return absl::OkStatus();
}

}  // namespace nearfield::cli
