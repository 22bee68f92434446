// A writer's batch, as a read or a round that is asked for `after` it sees it.
//
//   absl::StatusOr<AwaitedBatch> batch = AwaitedBatch::End(options.after, "arena");
//   const AwaitedBatch::Standing standing = batch->Look();
//   if (standing.opened) EncodeAfter(standing.after, request);
//
// What names the batch on the wire is not known until the writer is open, and changes if the writer
// has to cut its batches up. So look again before trusting an answer.
//
// Thread-safe, and cheap to copy. It may outlive its Writer.

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "nearfield/v1/ticks.pb.h"
#include "nearfield/writer.h"

namespace nearfield::internal {

class WriterLink;

class AwaitedBatch {
 public:
  class Watcher {
   public:
    virtual ~Watcher() = default;
    // The writer has opened or failed. Called on one of gRPC's threads, with no lock held.
    virtual void OnWriterChanged() = 0;
  };

  struct Standing {
    // Why the writer has broken, if it has.
    absl::Status failure;
    bool opened = false;
    bool applied = false;
    // Its sequence is 0 unless the writer is open and the server has something to wait for.
    v1::After after;
  };

  // Ends the batch of `writer`, and sends it without waiting. Empty if that is null or closed.
  static absl::StatusOr<AwaitedBatch> End(Writer* writer, const std::string& world);

  AwaitedBatch() = default;
  AwaitedBatch(std::shared_ptr<WriterLink> link, uint64_t number)
      : link_(std::move(link)), number_(number) {}

  bool empty() const { return link_ == nullptr; }
  bool HasWriterOf(const AwaitedBatch& other) const { return link_ == other.link_; }

  // These require that it is not empty.
  Standing Look() const;
  void Watch(std::weak_ptr<Watcher> watcher) const;

 private:
  std::shared_ptr<WriterLink> link_;
  uint64_t number_ = 0;
};

}  // namespace nearfield::internal
