// StreamUpdates. One batch is applied while the next is read and checked, and no more are taken in,
// so a writer that outruns the server is slowed by flow control.

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "nearfield/v1/updates.pb.h"
#include "server/host/clock.h"
#include "server/rpc/calls.h"
#include "server/rpc/decode.h"
#include "server/rpc/encode.h"
#include "server/world/checks.h"
#include "server/world/update_run.h"

namespace nearfield::server {
namespace {

// So few that two lists of the longest ids stay within a chunk.
constexpr size_t kMostIdsInAck = kMostInChunk / 2 / (kMaxIdBytes + 3);

class UpdateStream : public Session,
                     public HostedWorld::Stream,
                     public std::enable_shared_from_this<UpdateStream> {
 public:
  UpdateStream(const Context& context, std::shared_ptr<Peer> peer)
      : context_(context), peer_(std::move(peer)) {}

  void OnMessage(Parse parse) override {
    absl::StatusOr<Work> work = Accept(parse);
    if (!work.ok()) return EndAfterWork(work.status());
    std::unique_lock lock(mutex_);
    if (end_) return;
    work_.push_back(*std::move(work));
    if (work_.size() > 1) return;
    lock.unlock();
    peer_->Read();
    use_->hosted()->Run(
        [self = shared_from_this()](Budget& budget) { return self->Apply(budget); });
  }

  void OnInputEnd() override { EndAfterWork(absl::OkStatus()); }
  void OnWorldEnded(const absl::Status& why) override { EndAfterWork(why); }

  void OnClosed() override {
    if (use_) use_->hosted()->Detach(this);
  }

 private:
  struct Work {
    uint64_t sequence;
    std::unique_ptr<UpdateRun> run;
  };

  absl::Status Open(const v1::StreamUpdatesRequest& request) {
    absl::StatusOr<WorldUse> use = context_.host.Use(request.world());
    NEARFIELD_TRY(use.status());
    NEARFIELD_TRY(CheckIncarnation(*use->world(), request.incarnation()));
    return use_.emplace(*std::move(use)).hosted()->Attach(shared_from_this());
  }

  absl::StatusOr<Work> Accept(Parse parse) {
    const auto request = std::make_shared<v1::StreamUpdatesRequest>();
    NEARFIELD_TRY(parse(*request));
    if (!use_) NEARFIELD_TRY(Open(*request));
    const World& world = *use_->world();
    if (!request->world().empty() && request->world() != world.name()) {
      return Invalid("this stream serves world ", Quoted(world.name()), ", not ",
                     Quoted(request->world()), "; open another");
    }
    if (request->sequence() != 0 || !request->groups().empty()) {
      if (request->sequence() != accepted_ + 1) {
        return Invalid("expected batch ", accepted_ + 1, ", but got ", request->sequence());
      }
      ++accepted_;
    }
    absl::StatusOr<Batch> batch = DecodeBatch(request->groups(), request, world, context_.limits);
    if (!batch.ok()) {
      return absl::Status(batch.status().code(),
                          Text("batch ", accepted_, ": ", batch.status().message()));
    }
    return Work{accepted_, std::make_unique<UpdateRun>(use_->world(), *std::move(batch))};
  }

  // The job that works through `work_`.
  bool Apply(Budget& budget) {
    std::unique_lock lock(mutex_);
    const Work& work = work_.front();
    lock.unlock();
    work.run->Advance(Now(), budget);
    if (!work.run->done()) return false;
    use_->hosted()->OnChanged();
    Acknowledge(work.sequence, work.run->outcome());

    lock.lock();
    work_.pop_front();
    if (work_.empty() && end_) peer_->End(*end_);
    if (!work_.empty() && !end_) peer_->Read();
    return work_.empty();
  }

  void Acknowledge(uint64_t sequence, const Outcome& outcome) {
    const size_t longest = std::max(outcome.absent.size(), outcome.removed.size());
    size_t first = 0;
    do {
      const size_t last = first + kMostIdsInAck;
      const auto part = [&](const IdList& ids) {
        return RowRange{std::min(first, ids.size()), std::min(last, ids.size())};
      };
      v1::StreamUpdatesResponse ack;
      ack.set_incarnation(use_->world()->incarnation());
      ack.set_applied(last >= longest ? sequence : sequence - 1);
      ack.set_stored(ack.applied());
      if (longest > 0) {
        ack.set_outcome_sequence(sequence);
        EncodeIds(outcome.absent, part(outcome.absent), *ack.mutable_outcome()->mutable_absent());
        EncodeIds(outcome.removed, part(outcome.removed),
                  *ack.mutable_outcome()->mutable_removed());
      }
      peer_->Send(ack);
      first = last;
    } while (first < longest);
  }

  void EndAfterWork(const absl::Status& status) {
    const std::lock_guard lock(mutex_);
    if (end_) return;
    end_ = status;
    if (work_.empty()) peer_->End(status);
  }

  const Context& context_;
  const std::shared_ptr<Peer> peer_;
  // Written only while a message is handled.
  std::optional<WorldUse> use_;
  uint64_t accepted_ = 0;

  std::mutex mutex_;
  std::deque<Work> work_;  // The first is being applied.
  std::optional<absl::Status> end_;
};

}  // namespace

std::shared_ptr<Session> OpenStreamUpdates(const Context& context, std::shared_ptr<Peer> peer) {
  return std::make_shared<UpdateStream>(context, std::move(peer));
}

}  // namespace nearfield::server
