#include "client/cpp/src/writing/awaited_batch.h"

#include "client/cpp/src/writing/update_stream.h"
#include "client/cpp/src/writing/writer_link.h"

namespace nearfield::internal {

absl::StatusOr<AwaitedBatch> AwaitedBatch::End(Writer* writer, const std::string& world) {
  if (writer == nullptr) return AwaitedBatch();
  return writer->stream_->EndBatchForRead(world);
}

AwaitedBatch::Standing AwaitedBatch::Look() const {
  const WriterLink::Lock lock = link_->Acquire();
  return link_->StandingOf(number_);
}

void AwaitedBatch::Watch(std::weak_ptr<Watcher> watcher) const {
  const WriterLink::Lock lock = link_->Acquire();
  link_->Watch(std::move(watcher));
}

}  // namespace nearfield::internal
