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
#include <span>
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
  Instant frame_start;  // Of the frame in which it began.
  uint64_t numbering;   // How many times the movers had been renumbered when its keys were made.
  uint64_t least_frame = UINT64_MAX;  // No stay of it began in a lower one.
  size_t counted_bytes = 0;
};

class Stays {
 public:
  static constexpr int kBitsInShelf = 3;
  static constexpr int kShelves = 10;
  // No history may have more.
  static constexpr Instant kMostInstants = Instant{1} << (kBitsInShelf * (kShelves - 1) - 1);

  // These must outlive it.
  Stays(const Space& space, const Instants& instants) : space_(space), instants_(instants) {}

  size_t size() const { return size_; }
  size_t bytes() const;

  // The world has reached a higher frame.
  void BeginFrame(Instant start) { frame_start_ = start; }

  // `from` is 0, or before `to`, which is never before that of the last stay.
  void Add(MoverNumber mover, const Footprint& placed, Instant from, Instant to);

  // Adds up to kMost stays of points in a plane, which all end at once, when it is destroyed.
  class Points {
   public:
    static constexpr size_t kMost = 512;

    Points(Stays& stays, Instant to) : stays_(stays), to_(to) {}
    ~Points();
    Points(const Points&) = delete;
    Points& operator=(const Points&) = delete;

    [[gnu::always_inline]] void Add(MoverNumber mover, Word x, Word y, uint32_t length) {
      const int shelf = ShelfFor(length);
      const uint32_t row = counts_[shelf]++;
      Run& run = runs_[shelf];
      run.keys[row] = KeyFor(mover, length);
      run.x[row] = x;
      run.y[row] = y;
    }

   private:
    struct Run {
      std::array<Word, kMost> keys, x, y;
    };

    static std::span<Run, kShelves> ThisThreadsRuns();

    Stays& stays_;
    const Instant to_;
    const std::span<Run, kShelves> runs_ = ThisThreadsRuns();
    std::array<uint32_t, kShelves> counts_ = {};
  };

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
        const Instant from = (*page)->least_from;
        if (from >= begun.end_earlier ||
            (from >= begun.first_later && (*page)->least_frame > begun.frame)) {
          continue;
        }
        if ((*page)->numbering != numbering_) CatchUp(**page);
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
  // A page is put right only when it is next visited, or a long history would stop the world.
  void Renumber(std::vector<MoverNumber> renumbering);

 private:
  using Shelf = std::vector<std::unique_ptr<Page>>;

  // A smaller page is not worth its keep, and a larger one takes too long to index.
  static constexpr size_t kFewestInPage = 256;
  static constexpr size_t kMostInPage = 1 << 18;

  static int ShelfFor(uint32_t length) {
    return static_cast<int>((std::bit_width(2 * length + 1) + kBitsInShelf - 2) / kBitsInShelf);
  }

  // For a stay of that length, and others like it.
  Page& PageFor(uint32_t length, Instant to);
  void NoteFrom(Page& page, Instant from) const;
  void CatchUp(Page& page) const;
  void Recount(Page& page) {
    bytes_ -= page.counted_bytes;
    bytes_ += page.counted_bytes = page.pile.bytes();
  }

  const Space& space_;
  const Instants& instants_;
  uint64_t numbering_ = 0;
  std::vector<std::vector<MoverNumber>> renumberings_;  // The latest, which some page has missed.
  std::array<Shelf, kShelves> shelves_;
  Instant frame_start_ = 0;
  size_t size_ = 0;
  size_t bytes_ = 0;
};

}  // namespace nearfield::server
