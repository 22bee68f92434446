// Each subject's neighbors, written in place by the scan that finds them.
//
//   Row* out = lists.Room(most);
//   lists.Keep(subject, Scan(out));
//
// Not thread-safe.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "server/columns/entity_table.h"
#include "server/index/buffer.h"
#include "server/pairs/neighbor_sums.h"

namespace nearfield::server {

class NeighborLists {
 public:
  // Subjects are rows below `rows`. Past `most_pairs`, lists are counted but not kept.
  NeighborLists(size_t rows, size_t most_pairs) : lists_(rows), most_pairs_(most_pairs) {}

  // From now on, each list goes there and is not kept.
  void PassTo(NeighborSums& sums) { sums_ = &sums; }

  size_t pair_count() const { return pair_count_; }
  bool overflowed() const { return pair_count_ > most_pairs_; }

  std::span<const Row> Of(Row subject) const {
    return {lists_[subject].first, lists_[subject].size};
  }

  // Where up to `most` rows may be written, until the next call.
  Row* Room(size_t most) {
    if (static_cast<size_t>(end_ - next_) < most) AddPage(most);
    return next_;
  }

  // The first `count` rows written there are the neighbors of `subject`.
  void Keep(Row subject, size_t count) {
    if (sums_ != nullptr) return sums_->Add(subject, {next_, count});
    pair_count_ += count;
    if (overflowed()) return;
    lists_[subject] = {next_, static_cast<uint32_t>(count)};
    next_ += count;
  }

 private:
  struct List {
    const Row* first;
    uint32_t size;
  };

  void AddPage(size_t most) {
    constexpr size_t kUsualPage = 1 << 18;
    Buffer<Row>& page =
        pages_.emplace_back(std::max(std::min(32 * lists_.size(), kUsualPage), 4 * most));
    next_ = page.data();
    end_ = next_ + page.size();
  }

  Buffer<List> lists_;  // By row.
  const size_t most_pairs_;
  size_t pair_count_ = 0;
  std::vector<Buffer<Row>> pages_;
  NeighborSums* sums_ = nullptr;
  Row* next_ = nullptr;
  Row* end_ = nullptr;
};

}  // namespace nearfield::server
