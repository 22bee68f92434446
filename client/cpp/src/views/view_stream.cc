#include "nearfield/view_stream.h"

#include <utility>

#include "client/cpp/src/connection/steady_deadline.h"
#include "client/cpp/src/views/view_copies.h"
#include "client/cpp/src/views/view_feed.h"
#include "nearfield/world.h"

namespace nearfield {

using internal::ViewFeed;

struct ViewStream::Parts {
  Parts(std::shared_ptr<ViewFeed> opened, const Columns& columns)
      : feed(std::move(opened)), copies(columns) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { feed->Fail(absl::CancelledError("the stream of views was closed")); }

  const std::shared_ptr<ViewFeed> feed;
  internal::ViewCopies copies;
  internal::WireRound wire;
};

ViewStream World::OpenViews(const ViewOptions& options) const {
  auto feed = std::make_shared<ViewFeed>(connection_, name_, options);
  feed->Open();
  return ViewStream(std::make_unique<ViewStream::Parts>(std::move(feed), options.columns));
}

ViewStream::ViewStream(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
ViewStream::ViewStream(ViewStream&&) noexcept = default;
ViewStream& ViewStream::operator=(ViewStream&&) noexcept = default;
ViewStream::~ViewStream() = default;

absl::Status ViewStream::Put(ViewId id, const View& view) { return parts_->feed->Put(id, view); }

void ViewStream::Drop(ViewId id) {
  parts_->feed->Drop(id);
  parts_->copies.Drop(id);
}

uint64_t ViewStream::RequestRound() { return *RequestRound(RoundOptions()); }

absl::StatusOr<uint64_t> ViewStream::RequestRound(const RoundOptions& options) {
  return parts_->feed->RequestRound(options);
}

const Round* ViewStream::Poll() { return Wait(absl::ZeroDuration()); }

const Round* ViewStream::Wait(absl::Duration timeout, const std::stop_token& stop) {
  const ViewFeed::Deadline deadline = internal::SteadyDeadline(timeout);
  ViewFeed::Outcome outcome = parts_->feed->Next(deadline, stop, parts_->wire);
  while (outcome == ViewFeed::Outcome::kRestarted) {
    parts_->copies.Restart();
    outcome = parts_->feed->Next(deadline, stop, parts_->wire);
  }
  if (outcome == ViewFeed::Outcome::kNothing) return nullptr;
  if (absl::Status status = parts_->copies.Apply(parts_->wire); !status.ok()) {
    parts_->feed->Fail(std::move(status));
    return nullptr;
  }
  return &parts_->copies.round();
}

const Entities& ViewStream::contents(ViewId id) const { return parts_->copies.contents(id); }

absl::Status ViewStream::status() const { return parts_->feed->status(); }

absl::Status ViewStream::outage() const { return parts_->feed->outage(); }

}  // namespace nearfield
