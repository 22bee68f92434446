// What a view is asked to hold.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "server/index/geometry.h"
#include "server/index/tag_filter.h"
#include "server/world/ids.h"
#include "server/world/queries.h"

namespace nearfield::server {

struct ViewSpec {
  struct Followed {
    uint64_t integer = 0;
    std::string text;

    Id id() const { return {integer, text}; }
  };

  Shape shape = Shape::kCircle;  // Or kBox.
  std::optional<Followed> around;
  Point center;  // Of a fixed circle.
  double radius = 0;
  double leave_radius = 0;  // 0 for the same.
  Box box;                  // With `around`, from minus the half size to plus it.
  double leave_margin = 0;
  TagFilter filter;
  uint32_t k = 0;  // 0 for all.
  bool moves = true;

  // What has entered may stay where it could not enter.
  bool lingers() const { return leave_radius > radius || leave_margin > 0; }

  // Finds at least all that may stay. It borrows from this.
  Query OuterQuery() const;
};

absl::Status CheckView(const ViewSpec& spec, std::string_view world, IdType id_type);

}  // namespace nearfield::server
