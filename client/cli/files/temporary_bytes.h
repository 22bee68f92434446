// Bytes that must wait: in memory if they are few, and otherwise in a temporary file in TMPDIR.
//
//   TemporaryBytes waiting;
//   absl::Status added = waiting.Append("abc");
//   absl::Status fetched = waiting.Fetch(/*offset=*/1, /*size=*/2, bytes);  // "bc"
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace nearfield::cli {

class TemporaryBytes {
 public:
  static constexpr size_t kMostInMemory = size_t{4} << 20;

  explicit TemporaryBytes(size_t most_in_memory = kMostInMemory)
      : most_in_memory_(most_in_memory) {}
  TemporaryBytes(const TemporaryBytes&) = delete;
  TemporaryBytes& operator=(const TemporaryBytes&) = delete;
  ~TemporaryBytes();

  absl::Status Append(absl::string_view bytes);
  uint64_t size() const { return bytes_in_file_ + tail_.size(); }
  absl::Status Fetch(uint64_t offset, size_t size, std::string& bytes) const;

 private:
  absl::Status Spill();

  size_t most_in_memory_;
  int file_ = -1;
  uint64_t bytes_in_file_ = 0;
  std::string tail_;  // What follows the bytes in the file.
};

}  // namespace nearfield::cli
