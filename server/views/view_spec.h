// What a view is asked to hold.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "server/columns/ids.h"
#include "server/geometry/range.h"
#include "server/index/filter.h"
#include "server/search/queries.h"

namespace nearfield::server {

struct ViewSpec {
  struct Followed {
    uint64_t integer = 0;
    std::string text;

    Id id() const { return {integer, text}; }
  };

  Range range;
  double leave = 0;  // Unless 0, members stay while the range, widened by this, holds them.
  std::optional<Followed> around;
  Filter filter;
  uint32_t k = 0;  // 0 for all.
  bool moves = true;
  Exclusions excluded;
  SharedOutline outline;  // What a polygon borrows.

  // About what it takes besides itself.
  size_t bytes() const {
    return excluded.bytes() + (outline.get() == nullptr ? 0 : outline->bytes()) +
           filter.where.size() * sizeof(Where);
  }

  // Finds at least all that may stay. It borrows from this.
  Query OuterQuery() const;
  // For a circle with a k. If it finds that many, nothing further out can stay.
  std::optional<Query> NearestQuery() const;
  Query QueryFor(const Range& looked_for) const;
};

absl::Status CheckView(const ViewSpec& spec, std::string_view world, const WorldSettings& settings);

}  // namespace nearfield::server
