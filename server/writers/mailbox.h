// What a writer has yet to hear. Notices are numbered, and kept until the writer confirms them, so
// that none is lost with a connection.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/columns/entity_table.h"
#include "server/columns/ids.h"
#include "server/entities/batch.h"
#include "server/search/timeline.h"

namespace nearfield::server {

// How far a writer's batches have come.
struct Marks {
  uint64_t received = 0;
  uint64_t applied = 0;
  uint64_t stored = 0;

  friend bool operator==(const Marks&, const Marks&) = default;
};

// What writers have sent to the owner of some entities.
struct Messages {
  static size_t BytesOf(Id id, std::string_view data, std::string_view sender) {
    return 3 * sizeof(size_t) + id.text.size() + data.size() + sender.size();
  }

  void Add(Id id, std::string_view bytes, std::string_view sender) {
    ids.Add(id);
    data.Add(bytes);
    senders.Add(sender);
  }

  size_t size() const { return ids.size(); }
  size_t bytes() const {
    return ids.bytes() + 2 * size() * sizeof(size_t) + data.bytes() + senders.bytes();
  }

  IdList ids;
  Strings data;
  Strings senders;
};

struct Notice {
  uint64_t outcome_sequence = 0;
  Outcome outcome;
  IdList gained;
  IdList lost;
  std::shared_ptr<const Tick> published;
  uint64_t missed_tick = 0;
  Owner giver = kNobody;  // Of `gained`.
  Messages messages;

  size_t bytes() const;
  bool has_messages() const { return messages.size() > 0; }
  bool only_names_a_tick() const { return published && outcome_sequence == 0 && outcome.empty(); }
};

class Mailbox {
 public:
  struct Letter {
    uint64_t number;
    Marks marks;  // When it was posted, so that no mark runs ahead of its outcome.
    std::shared_ptr<const Notice> notice;
  };

  // Entities that were handed to the writer, or messages. If its lease lapses before it has heard
  // the notice with this number, the first go back, and the second go on. For 0, it hears of them
  // by opening afresh.
  struct Gift {
    uint64_t number;
    std::shared_ptr<const Notice> notice;
  };

  // Which of the letters and gifts that it had when it was last saved are still its first.
  struct Kept {
    struct Run {
      size_t first = 0;
      size_t count = 0;
    };
    Run letters;
    Run gifts;
  };

  // Past the first of these, the oldest are dropped if they have been sent or the writer is away,
  // and past the second, in any case. None is dropped from the first with messages on.
  static constexpr size_t kMostSentBytes = size_t{16} << 20;
  static constexpr size_t kMostBytes = size_t{512} << 20;

  // No more are taken while this much of them is unheard.
  static constexpr size_t kMostMessageBytes = size_t{8} << 20;

  Mailbox() = default;

  // One that was saved. `letters` are numbered in order, up to `posted`.
  Mailbox(std::deque<Letter> letters, const std::deque<Gift>& gifts, uint64_t posted,
          uint64_t told_before_loading);

  const Kept& kept() const { return kept_; }
  // A copy with only what comes after those.
  Mailbox Unsaved() const;
  void MarkSaved() { kept_ = {{0, letters_.size()}, {0, gifts_.size()}}; }
  // Makes such a copy whole. False if `earlier` does not fit it, or the writer's `applied` mark.
  bool Prepend(Mailbox earlier, const Kept& kept, uint64_t applied);

  // For the end of a generation. Only the gifts stay.
  void Reset();

  // The last notice that the writer can have been told in its own time: any later number that it
  // has heard was of a notice that a crash took with it.
  uint64_t told_before_loading() const { return posted_when_saved_.value_or(posted_); }

  uint64_t posted() const { return posted_; }
  size_t bytes() const { return bytes_ + gift_bytes_; }
  size_t gift_bytes() const { return gift_bytes_; }
  const std::deque<Letter>& letters() const { return letters_; }
  const std::deque<Gift>& gifts() const { return gifts_; }

  // Holds back what is posted from now on, which must not be told before it is stored.
  void Hold() { unsaved_after_ = unsaved_after_.value_or(posted_); }
  // A save has taken what is held so far. Release lets that go, once the save is stored.
  void BeginSave() {
    if (unsaved_after_) saving_after_ = std::exchange(unsaved_after_, std::nullopt);
  }
  void Release() { saving_after_.reset(); }
  bool holding() const { return saving_after_ || unsaved_after_; }

  // Whether a writer can have heard that much. It may have heard notices that a crash took with it,
  // whose numbers are then passed over.
  bool Resume(uint64_t heard);

  // Before `next` is posted to a writer that has no stream, and may never have one again.
  void MakeRoomWhileAway(const Notice& next);

  void Post(std::shared_ptr<const Notice> notice, Marks marks);
  void AddGift(Gift gift);
  void Forget(uint64_t heard);
  // Takes those with messages out of the gifts.
  std::vector<Gift> TakeMessages();

  // Each must stay the same in what it says.
  void ReplaceNotices(absl::FunctionRef<void(std::shared_ptr<const Notice>&)> replace);

  // The first that it has after number `sent`, which then counts as sent too.
  const Letter* After(uint64_t sent);

 private:
  bool MayDrop() const {
    return bytes_ > kMostSentBytes && !letters_.front().notice->has_messages();
  }
  void DropOldest();
  void DropOldestGift();

  std::deque<Letter> letters_;
  std::deque<Gift> gifts_;
  Kept kept_;
  size_t gift_bytes_ = 0;
  uint64_t posted_ = 0;
  uint64_t sent_ = 0;
  size_t bytes_ = 0;
  // Later notices are held: for the save under way, and for the next.
  std::optional<uint64_t> saving_after_;
  std::optional<uint64_t> unsaved_after_;
  std::optional<uint64_t> posted_when_saved_;  // Until the first resume.
};

}  // namespace nearfield::server
