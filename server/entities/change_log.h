// Which entities have changed lately, so that views need not look at the others. It costs a world
// with no views nothing.
//
// Thread-safe. No other lock is taken under its own.

#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "server/columns/entity_table.h"
#include "server/columns/ids.h"
#include "server/geometry/shape.h"

namespace nearfield::server {

// Where the middles of entities were before each put. One that jumped, or was new, has no start.
struct Starts {
  IdList ids;
  std::vector<std::optional<Point>> middles;
};

class ChangeLog {
 public:
  enum class Detail { kNothing, kIds, kIdsAndStarts };

  Detail detail() const { return detail_.load(std::memory_order_relaxed); }
  // No change may be under way. A version is a value of Population::changes().
  void SetDetail(Detail detail, uint64_t version);

  // Those of `rows` may have changed on the way to `version`, in a world of that size.
  void Note(const IdColumn& ids, RowRange rows, uint64_t version, size_t world_size);
  void NoteStart(Id id, std::optional<Point> middle);

  // At least the ids that have changed since then, some of them several times. Nothing, if those
  // are too many to be worth knowing.
  std::optional<size_t> CountSince(uint64_t version) const;
  std::optional<IdList> Since(uint64_t version) const;

  // Those since the last call. It has all that came after starts_from().
  Starts TakeStarts();
  uint64_t starts_from() const { return starts_from_; }

  size_t bytes() const;

 private:
  struct Mark {
    uint64_t version;
    size_t first;
  };

  struct Page {
    size_t FirstAfter(uint64_t version) const;

    IdList ids;
    std::vector<Mark> marks;
  };

  std::atomic<Detail> detail_ = Detail::kNothing;
  std::atomic<uint64_t> starts_from_ = 0;
  mutable std::mutex mutex_;
  std::array<Page, 2> pages_;  // The older is dropped when the newer is full.
  uint64_t whole_from_ = 0;
  uint64_t latest_ = 0;
  Starts starts_;
};

}  // namespace nearfield::server
