// A still is a copy of a world at one moment. A page that is paused, or is in the past, takes its
// pictures and its cards from one, so that they agree however it is panned and zoomed.
//
//   absl::StatusOr<Still> still = TakeStill(world, seen, range, Moment::At(7));
//   std::string name = stills.Keep(std::make_shared<Still>(*std::move(still)), name_of_the_last);
//
// Thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "client/map/sight.h"
#include "nearfield/world.h"

namespace nearfield::map {

struct Still {
  WorldSettings settings;
  Entities entities;
  // Otherwise the world was too large, and only what was seen is here.
  bool is_whole = true;
  std::optional<uint64_t> tick;
  // What a range held at the same moment, in the order of ListingOrder.
  Ids matches;
};

// In which a query's card lists what is in `range`.
Order ListingOrder(const Range& range);

// `world` must have been opened.
absl::StatusOr<Still> TakeStill(const World& world, const Spans& seen,
                                const std::optional<Range>& range, const Moment& at);

// The latest stills of a few pages.
class Stills {
 public:
  // Forgets the one named `replaced`, or else if there are too many the one longest unused. Returns
  // a name that no other run of the map gives.
  std::string Keep(std::shared_ptr<const Still> still, const std::string& replaced);

  // Null if it is forgotten.
  std::shared_ptr<const Still> Find(const std::string& name);

 private:
  std::mutex mutex_;
  // The latest used is last.
  std::deque<std::pair<std::string, std::shared_ptr<const Still>>> kept_;
};

}  // namespace nearfield::map
