// Holds a file's entities between checking and sending them: in memory if they are few, and
// otherwise in a temporary file. So the file itself is read only once, and may be a pipe.
//
//   Spool spool;
//   absl::Status added = spool.Add(entity);
//   absl::Status sent = spool.ForEach([&](const FileEntity& entity) { return Send(entity); });
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/files/file_entity.h"
#include "nearfield/id.h"

namespace nearfield::cli {

class Spool {
 public:
  using Visit = absl::FunctionRef<absl::Status(const FileEntity&)>;

  explicit Spool(size_t most_bytes_in_memory = size_t{4} << 20)
      : most_bytes_in_memory_(most_bytes_in_memory) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  absl::Status Add(const FileEntity& entity);

  size_t size() const { return size_; }

  // In the order added. Stops at the first error that `visit` returns.
  absl::Status ForEach(Visit visit) const;

  // Likewise, but with frames in ascending order. If they were not added that way, this takes 24
  // bytes of memory for each change of frame.
  absl::Status ForEachByFrame(Visit visit) const;

  // How many different ids there are, found with at most `most_in_memory` of them held at a time.
  absl::StatusOr<size_t> CountIds(IdType type, size_t most_in_memory = size_t{3} << 20) const;

 private:
  using VisitWithEnd = absl::FunctionRef<absl::Status(const FileEntity&, uint64_t end)>;

  uint64_t bytes() const { return bytes_in_file_ + tail_.size(); }
  bool IdsAscend(IdType type) const;
  absl::Status Spill();
  absl::Status Fetch(uint64_t offset, size_t size, std::string& bytes) const;
  absl::Status ForEachBetween(uint64_t begin, uint64_t end, VisitWithEnd visit) const;

  size_t most_bytes_in_memory_;
  int file_ = -1;
  uint64_t bytes_in_file_ = 0;
  std::string tail_;  // What follows the bytes in the file.
  size_t size_ = 0;
  double last_frame_ = 0;
  bool frames_ascend_ = true;
};

}  // namespace nearfield::cli
