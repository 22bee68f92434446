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
  std::optional<Tick> published;
  uint64_t missed_tick = 0;
};

class Mailbox {
 public:
  struct Letter {
    uint64_t number;
    Marks marks;  // When it was posted, so that no mark runs ahead of its outcome.
    std::shared_ptr<const Notice> notice;
  };

  // Past this, the oldest are dropped.
  static constexpr size_t kMostBytes = size_t{16} << 20;

  void Post(std::shared_ptr<const Notice> notice, Marks marks);
  void Forget(uint64_t heard);

  // The first that it has after number `sent`.
  const Letter* After(uint64_t sent) const;

 private:
  std::deque<Letter> letters_;
  uint64_t posted_ = 0;
  size_t bytes_ = 0;
};

}  // namespace nearfield::server
