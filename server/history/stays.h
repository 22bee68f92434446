// The places that entities have left. A stay is a shape, the instant that put an entity there, and
// the one that moved or removed it. A point in a plane takes 24 bytes.
//
// Stays are filed in pages as they end, on shelves by how long they lasted. A page has about one
// stay of each entity, so the stays of any one moment lie in a few pages of each shelf, however
// long the history is.
//
// Not thread-safe.

#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "server/history/instants.h"
#include "server/history/pile.h"

namespace nearfield::server {

// The low half of a key has its stay's end, counted from the page's first, and then its length in
// `length_bits`. A length of 0 means that it began before all that is kept.
struct Page {
  Instant To(Key key) const { return first_to + (static_cast<uint32_t>(key) >> length_bits); }
  Instant From(Key key) const {
    const uint32_t length = key & ((1U << length_bits) - 1);
    return length == 0 ? 0 : To(key) - length;
  }

  Pile pile;
  int length_bits;
  Instant first_to;
  Instant last_to;
  Instant least_from;
  size_t counted_bytes = 0;
};

class Stays {
 public:
  static constexpr int kBitsInShelf = 3;
  static constexpr int kShelves = 10;
  // No history may have more.
  static constexpr Instant kMostInstants = Instant{1} << (kBitsInShelf * (kShelves - 1) - 1);

  // `space` must outlive it.
  explicit Stays(const Space& space) : space_(space) {}

  size_t size() const { return size_; }
  size_t bytes() const;

  // `from` is 0, or before `to`, which is never before that of the last stay.
  [[gnu::always_inline]] void Add(MoverNumber mover, const Footprint& placed, Instant from,
                                  Instant to) {
    const Instant length = from == 0 ? 0 : to - from;
    const int shelf = (static_cast<int>(std::bit_width(length)) + kBitsInShelf - 1) / kBitsInShelf;
    const int bits = shelf * kBitsInShelf;
    Page* page = shelves_[shelf].empty() ? nullptr : shelves_[shelf].back().get();
    if (page == nullptr || !Takes(*page, from, to)) page = &NewPage(shelf, to);
    page->pile.Add(KeyFor(mover, (to - page->first_to) << bits | length), placed);
    page->last_to = to;
    page->least_from = std::min(page->least_from, from);
    ++size_;
  }

  // Visits the pages that may have a stay that had begun at one cut, and not ended at another.
  template <typename Visit>
  void ForEachPage(const Cut& begun, const Cut& not_ended, Visit visit) {
    for (int shelf = 0; shelf < kShelves; ++shelf) {
      const Shelf& pages = shelves_[shelf];
      if (pages.empty() || pages.back()->last_to < not_ended.first_later) continue;
      const Instant end =
          shelf == 0 ? UINT64_MAX : begun.end_earlier + (Instant{1} << shelf * kBitsInShelf);
      for (auto page = std::ranges::lower_bound(pages, not_ended.first_later, {}, &Page::last_to);
           page != pages.end() && (*page)->first_to < end; ++page) {
        if ((*page)->least_from >= begun.end_earlier) continue;
        visit(**page);
        Recount(**page);
      }
    }
  }

  // Drops the pages that end before `first`. Those that begin before `recent` take no more, so that
  // they can soon be dropped too.
  void Trim(Instant first, Instant recent);

  // As in Pile.
  bool Rest();
  void Renumber(Renumbering renumbering);

 private:
  using Shelf = std::vector<std::unique_ptr<Page>>;

  // A smaller page is not worth its keep, and a larger one takes too long to index.
  static constexpr size_t kFewestInPage = 256;
  static constexpr size_t kMostInPage = 1 << 18;

  static bool Takes(const Page& page, Instant from, Instant to) {
    return !page.pile.sealed() && (to - page.first_to) >> (32 - page.length_bits) == 0 &&
           page.pile.size() < (from < page.first_to ? kMostInPage : kFewestInPage);
  }

  Page& NewPage(int shelf, Instant to);
  void Recount(Page& page) {
    bytes_ -= page.counted_bytes;
    bytes_ += page.counted_bytes = page.pile.bytes();
  }

  const Space& space_;
  std::array<Shelf, kShelves> shelves_;
  size_t size_ = 0;
  size_t bytes_ = 0;
};

}  // namespace nearfield::server
