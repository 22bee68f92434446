// One update stream's dealings with a world: opening under a name, numbered batches in, acks out.
//
//   WriterLink link(world->intake(), {.name = "w1"}, max_tick_bytes);
//   link.Offer({.sequence = 1, .batch = batch});
//   while (link.Advance(now, budget) == WriterLink::State::kWorking) ...
//   Send(link.TakeAcks());
//   link.Disconnect(now);
//
// When it waits, it is for another Offer, or for World::TakeAwake to name it.
//
// Not thread-safe, though any number of links may work on one world at once.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/writers/intake.h"

namespace nearfield::server {

struct Ack {
  Marks marks;
  uint64_t notice_number = 0;
  std::shared_ptr<const Notice> notice;
  std::optional<Opened> opened;
  std::vector<uint64_t> orders;  // Of the last batches up to `marks.applied`.
};

class WriterLink {
 public:
  enum class State { kWorking, kWaiting, kEnded };

  WriterLink(std::shared_ptr<Intake> intake, Opening opening, size_t max_tick_bytes);

  LinkId id() const { return id_; }

  void Offer(Submission submission) { queue_.push_back(std::move(submission)); }
  size_t queued() const { return queue_.size(); }

  // For a writer that sends heartbeats: its silence counts from the first call of AwaitMessage
  // since the last of OnMessage. So it does not while the server keeps it waiting.
  void AwaitMessage(absl::Time now);
  void OnMessage();

  // From now on it only waits until all that the world holds is stored, and then ends.
  void EndOnceStored();

  State Advance(absl::Time now, WorkBudget& budget);
  std::vector<Ack> TakeAcks() { return std::exchange(acks_, {}); }

  // Why it ended, which is OK after a close.
  const absl::Status& status() const { return *end_; }

  // It is part way through a batch, and must be advanced until that is done.
  bool running() const { return running_.has_value(); }

  // It has a turn to change the world, or a place in the queue for one. Unless it is running, it
  // must give that up if it will not be advanced when it is woken.
  bool has_turn() const { return turn_.has_value(); }
  void GiveUpTurn() { turn_.reset(); }

  // Nothing that it was offered is yet to be applied, or stored, unless that needs a commit.
  bool settled() const {
    return generation_ != 0 && !opened_ && queue_.empty() && told_.applied >= awaited_;
  }

  bool stored() const { return settled() && told_.stored >= awaited_; }

  // Call once, when it is not running.
  void Disconnect(absl::Time now);

 private:
  // Each returns whether it got anywhere.
  bool Open(absl::Time now, WorkBudget& budget);
  bool FinishOpen(absl::Time now);
  bool Admit(absl::Time now);
  bool Close(absl::Time now);
  bool FinishEnd();

  // These need the roster's mutex.
  absl::Status CheckNotFenced() const;
  absl::Status CheckBatch(const Submission& submission) const;
  uint64_t NextSequence() const;
  absl::Status Gather(Submission& submission);
  bool MayApply(const Submission& submission);
  absl::Status Take(Submission& submission, absl::Time now);
  void Tell(Ack ack);
  void Collect(bool always);
  Marks WithStored(Marks marks) const;
  bool AwaitSave();
  void AskToStore(const Submission& submission);

  void FinishBatch();
  void FinishSubmission();

  const std::shared_ptr<Intake> intake_;
  Roster& roster_;
  Opening opening_;
  const size_t max_tick_bytes_;
  LinkId id_;
  OpenFrames* open_frames_ = nullptr;  // In a world with history.
  std::shared_ptr<Writer> writer_;
  uint64_t generation_ = 0;  // Once it is open.
  // The reply to its opening, until the save with this number has stored the generation.
  std::optional<Opened> opened_;
  uint64_t opening_save_ = 0;
  std::optional<uint64_t> last_save_;  // The one that it waits for, and then ends.
  std::optional<absl::Status> end_;

  std::deque<Submission> queue_;
  bool wants_store_ = false;    // Of what `awaited_` names.
  uint64_t last_sequence_ = 0;  // On this stream.
  uint64_t awaited_ = 0;        // The last batch that will be applied with no more from the writer.

  // Batches that wait for the one that they are continued in.
  std::vector<Batch> pieces_;
  size_t piece_bytes_ = 0;

  std::optional<Turn> turn_;
  std::optional<RunningBatch> running_;  // The first of `queue_`.

  std::vector<Ack> acks_;
  uint64_t last_notice_;
  Marks told_;
};

}  // namespace nearfield::server
