// What the server has told a writer: it puts split acks together, and keeps outcomes, messages and
// ticks until the caller takes them. It has no lock and touches no network.
//
//   if (const v1::StreamUpdatesResponse* ack = inbox.Receive(message)) ActOn(*ack);
//   Outcome outcome = inbox.TakeOutcome();
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "nearfield/id.h"
#include "nearfield/ticks.h"
#include "nearfield/updates.h"
#include "nearfield/v1/updates.pb.h"

namespace nearfield::internal {

class Inbox {
 public:
  using Ack = v1::StreamUpdatesResponse;

  explicit Inbox(size_t max_outcome_ids) : max_outcome_ids_(max_outcome_ids) {}

  size_t max_outcome_ids() const { return max_outcome_ids_; }

  // Takes in one message. Returns the whole ack, valid until the next call or change to `message`,
  // or null if that goes on in the next message.
  const Ack* Receive(const Ack& message);

  // Forgets the start of an ack whose stream has ended. The next stream brings it again, whole.
  void Interrupt() { continues_ = false; }

  // Each is 0 until the first stream has opened.
  uint64_t incarnation() const { return incarnation_; }
  uint64_t generation() const { return generation_; }

  // What the name owned when the first stream opened.
  const Ids& owned() const { return owned_; }

  const Tick& latest_tick() const { return latest_tick_; }
  // The last tick whose commit came too late, or 0.
  uint64_t missed_tick() const { return missed_tick_; }

  // The number of the last notice.
  uint64_t heard() const { return heard_; }
  // The same, for a request that tells the server so. It stands still while too many messages wait
  // to be taken, so that the server turns their senders away.
  uint64_t Confirm();
  // The same however many wait, for a resume: after a crash, the server numbers its new notices
  // from there.
  uint64_t ConfirmAll();
  // For the request that closes the writer. The server takes any later messages for unheard and
  // finds them another way, so they are passed over.
  void StopHearing();
  // It is worth a request of its own: the server is keeping much for this writer, or would give
  // what it has gained or been sent to another.
  bool confirmation_due() const;

  Outcome TakeOutcome();

  // For a worker that must redo the tick that it had committed before it opened.
  void RestoreOutcome();

 private:
  void Hear(const Ack& notice);
  void KeepMessages(const v1::Messages& messages);
  void Begin(const Ack& opening);

  size_t max_outcome_ids_;

  // The messages so far of an ack that is split, merged.
  Ack parts_;
  bool continues_ = false;

  uint64_t incarnation_ = 0;
  uint64_t generation_ = 0;
  Ids owned_;
  Outcome outcome_;
  Outcome outcome_before_commit_;
  // Apart from the outcome, since they are never old news.
  std::vector<EntityMessage> messages_;
  size_t message_bytes_ = 0;
  Tick latest_tick_;
  uint64_t missed_tick_ = 0;
  uint64_t heard_ = 0;
  uint64_t confirmable_ = 0;
  bool stopped_ = false;
  size_t unconfirmed_bytes_ = 0;
  bool urgent_ = false;
};

}  // namespace nearfield::internal
