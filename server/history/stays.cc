#include "server/history/stays.h"

namespace nearfield::server {

size_t Stays::bytes() const {
  size_t bytes = bytes_;
  for (const Shelf& pages : shelves_) {
    if (!pages.empty()) bytes += pages.back()->pile.bytes() - pages.back()->counted_bytes;
  }
  return bytes;
}

Page& Stays::NewPage(int shelf, Instant to) {
  Shelf& pages = shelves_[shelf];
  if (!pages.empty()) {
    pages.back()->pile.Seal();
    Recount(*pages.back());
  }
  return *pages.emplace_back(
      std::make_unique<Page>(Page{Pile(space_), shelf * kBitsInShelf, to, to, to}));
}

void Stays::Trim(Instant first, Instant recent) {
  for (Shelf& pages : shelves_) {
    const auto kept = std::ranges::lower_bound(pages, first, {}, &Page::last_to);
    for (auto page = pages.begin(); page != kept; ++page) {
      size_ -= (*page)->pile.size();
      bytes_ -= (*page)->counted_bytes;
    }
    pages.erase(pages.begin(), kept);
    if (!pages.empty() && pages.back()->first_to < recent) pages.back()->pile.Seal();
  }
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

void Stays::Renumber(Renumbering renumbering) {
  for (const Shelf& pages : shelves_) {
    for (const auto& page : pages) page->pile.Renumber(renumbering);
  }
}

}  // namespace nearfield::server
