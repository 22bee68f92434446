// What a writer has yet to hear. Notices are numbered, and kept until the writer confirms them, so
// that none is lost with a connection.
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>

#include "server/world/batch.h"
#include "server/world/ids.h"
#include "server/world/timeline.h"

namespace nearfield::server {

// How far a writer's batches have come.
struct Marks {
  uint64_t received = 0;
  uint64_t applied = 0;

  friend bool operator==(const Marks&, const Marks&) = default;
};

struct Notice {
  uint64_t outcome_sequence = 0;
  Outcome outcome;
  IdList gained;
  IdList lost;
  std::shared_ptr<const Tick> published;
  uint64_t missed_tick = 0;
};

class Mailbox {
 public:
  struct Letter {
    uint64_t number;
    Marks marks;  // When it was posted, so that no mark runs ahead of its outcome.
    std::shared_ptr<const Notice> notice;
  };

  // Past the first of these, the oldest that have been sent are dropped, and past the second, any.
  static constexpr size_t kMostSentBytes = size_t{16} << 20;
  static constexpr size_t kMostBytes = size_t{512} << 20;

  uint64_t posted() const { return posted_; }

  void Post(std::shared_ptr<const Notice> notice, Marks marks);
  void Forget(uint64_t heard);

  // The first that it has after number `sent`, which then counts as sent too.
  const Letter* After(uint64_t sent);

 private:
  std::deque<Letter> letters_;
  uint64_t posted_ = 0;
  uint64_t sent_ = 0;
  size_t bytes_ = 0;
};

}  // namespace nearfield::server
