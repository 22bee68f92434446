// The entities that have been put or removed lately, in a hash table. An entity's place there is
// its number, which takes half the room of an id, and is what the rest of a history knows it by.
// Those that stand still are not here.
//
// Not thread-safe.

#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/hash/hash.h"
#include "server/columns/ids.h"
#include "server/history/instants.h"

namespace nearfield::server {

using MoverNumber = uint32_t;
inline constexpr MoverNumber kNoMover = UINT32_MAX;

// By old number, the new one or kNoMover.
using Renumbering = std::span<const MoverNumber>;

class Movers {
 public:
  // It must be rebuilt before it is given an instant this far after the `first` of the last time.
  static constexpr Instant kMostInstants = Instant{1} << 30;

  size_t size() const { return size_; }
  // All numbers are below this.
  size_t capacity() const { return slots_.size(); }
  size_t bytes() const;

  bool HasRoomFor(size_t more, Instant instant) const {
    return 4 * (size_ + more) <= 3 * capacity() && instant - base_ < kMostInstants / 2;
  }
  // Whether most have not been put or removed since before `first`.
  bool IsMostlyStale(Instant first) const;

  // Drops those, makes room for `more`, and returns how the others are renumbered.
  std::vector<MoverNumber> Rebuild(Instant first, size_t more);

  [[gnu::always_inline]] void Prefetch(Id id) const {
    __builtin_prefetch(slots_.data() + HomeOf(WordFor(id)));
  }
  [[gnu::always_inline]] void Prefetch(MoverNumber number) const {
    __builtin_prefetch(&slots_[number]);
  }

  [[gnu::always_inline]] MoverNumber Find(Id id) const {
    if (size_ == 0) return kNoMover;
    const MoverNumber number = Probe(id, WordFor(id));
    return slots_[number].used != 0 ? number : kNoMover;
  }

  // There must be room.
  [[gnu::always_inline]] MoverNumber FindOrAdd(Id id) {
    const uint64_t word = WordFor(id);
    const MoverNumber number = Probe(id, word);
    if (slots_[number].used == 0) Add(number, id, word);
    return number;
  }

  Id IdOf(MoverNumber number) const {
    return names_.empty() ? Id{slots_[number].word} : Id{.text = names_[number]};
  }

  // When it came to where it is, or was removed.
  Instant since(MoverNumber number) const { return base_ + slots_[number].since; }
  void set_since(MoverNumber number, Instant instant) { slots_[number].since = instant - base_; }

  // Its last put or remove, even if that changed nothing.
  Instant latest(MoverNumber number) const { return base_ + slots_[number].latest; }
  void set_latest(MoverNumber number, Instant instant) { slots_[number].latest = instant - base_; }

  bool has_old_values(MoverNumber number) const { return slots_[number].has_old_values != 0; }
  void NoteOldValues(MoverNumber number) { slots_[number].has_old_values = 1; }

 private:
  // Its instants count from `base_`.
  struct Entry {
    uint64_t word = 0;  // An integer id, or the hash of a string.
    uint32_t since = 0;
    uint32_t latest : 30 = 0;
    uint32_t has_old_values : 1 = 0;
    uint32_t used : 1 = 0;
  };

  static constexpr MoverNumber kInLine = 4;
  struct alignas(kInLine * sizeof(Entry)) Line {
    std::array<Entry, kInLine> entries;
  };

  static uint64_t WordFor(Id id) {
    return id.is_string() ? absl::Hash<std::string_view>()(id.text) : id.integer;
  }

  // The first of those in a cache line.
  MoverNumber HomeOf(uint64_t word) const {
    const uint64_t hash = static_cast<uint32_t>(absl::Hash<uint64_t>()(word));
    return (hash * capacity() >> 32) & ~(kInLine - 1);
  }

  // Where it is, or would go.
  [[gnu::always_inline]] MoverNumber Probe(Id id, uint64_t word) const {
    for (MoverNumber line = HomeOf(word);;
         line = line + kInLine == capacity() ? 0 : line + kInLine) {
      // A line fills from its start. With no branch for each entry, look-ups overlap.
      const Entry* const entries = &slots_[line];
      const auto stops = [&](MoverNumber at) -> unsigned {
        const bool is_it =
            entries[at].word == word && (!id.is_string() || IsNamed(line + at, id.text));
        return (unsigned{is_it} | (entries[at].used ^ 1U)) << at;
      };
      if (const unsigned stop = stops(0) | stops(1) | stops(2) | stops(3); stop != 0)
        return line + std::countr_zero(stop);
    }
  }
  bool IsNamed(MoverNumber number, std::string_view name) const {
    return number < names_.size() && names_[number] == name;
  }

  void Add(MoverNumber number, Id id, uint64_t word);

  std::vector<Line> lines_;
  std::span<Entry> slots_;          // Of those.
  std::vector<std::string> names_;  // For string ids, beside the slots.
  size_t size_ = 0;
  size_t name_bytes_ = 0;
  Instant base_ = 0;  // It is older than any that matters.
};

}  // namespace nearfield::server
