// Holds a file's entities between checking and sending them, in bounded memory. So the file itself
// is read only once, and may be a pipe.
//
//   Spool spool;
//   absl::Status added = spool.Add(entity);
//   absl::Status sent = spool.ForEach([&](const FileEntity& entity) { return Send(entity); });
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/files/file_entity.h"
#include "client/cli/files/temporary_bytes.h"
#include "nearfield/id.h"

namespace nearfield::cli {

class Spool {
 public:
  using Visit = absl::FunctionRef<absl::Status(const FileEntity&)>;

  explicit Spool(size_t most_bytes_in_memory = TemporaryBytes::kMostInMemory)
      : bytes_(most_bytes_in_memory) {}

  absl::Status Add(const FileEntity& entity);

  // After the last Add. From then on each entity passes through `refine` as it is read, and is left
  // out if that fails. `sift` gets each once, or its fault, and stops the call with any error.
  absl::Status Refine(std::function<absl::Status(FileEntity&)> refine,
                      absl::FunctionRef<absl::Status(const absl::Status&, const FileEntity&)> sift);

  size_t size() const { return size_; }

  // In the order added. Stops at the first error that `visit` returns.
  absl::Status ForEach(Visit visit) const;

  // Likewise, but with frames in ascending order. If they were not added that way, this takes 24
  // bytes of memory for each change of frame.
  absl::Status ForEachByFrame(Visit visit) const;

  // How many different ids there are, found with at most `most_in_memory` of them held at a time.
  absl::StatusOr<size_t> CountIds(IdType type, size_t most_in_memory = size_t{3} << 20) const;

 private:
  using VisitWithEnd = absl::FunctionRef<absl::Status(FileEntity&, uint64_t end)>;

  void Count(const FileEntity& entity);
  bool IdsAscend(IdType type) const;
  absl::Status ForEachBetween(uint64_t begin, uint64_t end, VisitWithEnd visit) const;

  TemporaryBytes bytes_;
  std::string record_;  // Kept for its room.
  std::function<absl::Status(FileEntity&)> refine_;
  size_t size_ = 0;
  double last_frame_ = 0;
  bool frames_ascend_ = true;
};

}  // namespace nearfield::cli
