#include "server/history/stays.h"

namespace nearfield::server {

size_t Stays::bytes() const {
  size_t bytes = bytes_;
  for (const auto& renumbering : renumberings_) bytes += renumbering.size() * sizeof(MoverNumber);
  for (const Shelf& pages : shelves_) {
    if (!pages.empty()) bytes += pages.back()->pile.bytes() - pages.back()->counted_bytes;
  }
  return bytes;
}

Page& Stays::PageFor(uint32_t length, Instant to) {
  Shelf& pages = shelves_[ShelfFor(length)];
  if (!pages.empty()) {
    Page& last = *pages.back();
    // Then the entity's stay before this one may be there too.
    const bool repeats =
        length != 0 &&
        to - length >= (last.frame_start < frame_start_ ? last.frame_start : last.first_to);
    if (!last.pile.sealed() && last.numbering == numbering_ &&
        (to - last.first_to) >> (32 - last.length_bits) == 0 &&
        last.pile.size() < (repeats ? kFewestInPage : kMostInPage)) {
      last.last_to = to;
      return last;
    }
    last.pile.Seal();
    Recount(last);
  }
  return *pages.emplace_back(std::make_unique<Page>(
      Page{Pile(space_), ShelfFor(length) * kBitsInShelf, to, to, to, frame_start_, numbering_}));
}

// Of a stay, and of any that began after it.
void Stays::NoteFrom(Page& page, Instant from) const {
  page.least_from = std::min(page.least_from, from);
  page.least_frame = std::min(page.least_frame, instants_.LowestFrameFrom(from));
}

void Stays::Add(MoverNumber mover, const Footprint& placed, Instant from, Instant to) {
  const uint32_t length = from == 0 ? 0 : to - from;
  Page& page = PageFor(length, to);
  page.pile.Add(KeyFor(mover, (to - page.first_to) << page.length_bits | length), placed);
  NoteFrom(page, from);
  ++size_;
}

std::span<Stays::Points::Run, Stays::kShelves> Stays::Points::ThisThreadsRuns() {
  thread_local std::vector<Run> runs(kShelves);
  return std::span<Run, kShelves>(runs);
}

Stays::Points::~Points() {
  for (int shelf = 0; shelf < kShelves; ++shelf) {
    Run& run = runs_[shelf];
    const std::span<Key> keys(run.keys.data(), counts_[shelf]);
    if (keys.empty()) continue;
    uint32_t longest = 0;
    for (const Key key : keys) longest = std::max(longest, static_cast<uint32_t>(key));
    Page& page = stays_.PageFor(static_cast<uint32_t>(keys[0]), to_);
    const Key end = (to_ - page.first_to) << page.length_bits;
    for (Key& key : keys) key |= end;
    page.pile.AddPoints(keys, run.x.data(), run.y.data());
    stays_.NoteFrom(page, longest == 0 ? 0 : to_ - longest);
    stays_.size_ += keys.size();
  }
}

void Stays::Trim(Instant first, Instant recent) {
  uint64_t missed = 0;
  for (Shelf& pages : shelves_) {
    const auto kept = std::ranges::lower_bound(pages, first, {}, &Page::last_to);
    for (auto page = pages.begin(); page != kept; ++page) {
      size_ -= (*page)->pile.size();
      bytes_ -= (*page)->counted_bytes;
    }
    pages.erase(pages.begin(), kept);
    if (!pages.empty() && pages.back()->first_to < recent) pages.back()->pile.Seal();
    for (const auto& page : pages) missed = std::max(missed, numbering_ - page->numbering);
  }
  renumberings_.erase(renumberings_.begin(), renumberings_.end() - static_cast<ptrdiff_t>(missed));
}

bool Stays::Rest() {
  bool any = false;
  for (const Shelf& pages : shelves_) {
    for (const auto& page : pages) {
      any |= page->pile.Rest();
      Recount(*page);
    }
  }
  return any;
}

void Stays::Renumber(std::vector<MoverNumber> renumbering) {
  ++numbering_;
  if (size_ > 0) renumberings_.push_back(std::move(renumbering));
}

void Stays::CatchUp(Page& page) const {
  for (const auto& renumbering : std::span(renumberings_).last(numbering_ - page.numbering))
    page.pile.Renumber(renumbering);
  page.numbering = numbering_;
}

}  // namespace nearfield::server
