// What a view is asked to hold.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "server/columns/ids.h"
#include "server/index/range.h"
#include "server/index/tag_filter.h"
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
  TagFilter filter;
  uint32_t k = 0;  // 0 for all.
  bool moves = true;

  // Finds at least all that may stay. It borrows from this.
  Query OuterQuery() const;
};

absl::Status CheckView(const ViewSpec& spec, std::string_view world, IdType id_type);

}  // namespace nearfield::server
