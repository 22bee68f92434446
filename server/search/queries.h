// Queries, one at a time and as a batch of columns borrowed from a request.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "server/columns/ids.h"
#include "server/columns/schema.h"
#include "server/columns/shared_column.h"
#include "server/index/range.h"
#include "server/index/tag_filter.h"

namespace nearfield::server {

enum class Order { kNone, kId, kDistance };

struct Query {
  Range range;
  // If set, the range stands on this entity, which is left out.
  std::optional<Id> around;
  TagFilter filter;
};

// What is wanted of the entities that match.
struct AnswerForm {
  Columns columns;
  Order order = Order::kNone;
  bool count_only = false;

  bool needs_center() const {
    return !count_only && (columns.measures() || order == Order::kDistance);
  }
};

// The column of one of the numbers that make a batch's ranges.
struct RangeColumn {
  enum Need { kForEach, kForEachOrAll, kOptional };

  std::string_view name;
  Need need;
  // It is one of these. An optional one that is left out is infinite.
  Shared<double> reals;
  Shared<uint32_t> counts;

  size_t size() const { return reals.values.size() + counts.values.size(); }
  double At(size_t row) const {
    return counts.values.empty() ? reals.At(row, kInfinity) : counts.At(row);
  }
};

struct QueryBatch {
  static constexpr size_t kMostColumns = 8;
  using Numbers = std::array<double, kMostColumns>;

  // The ranges stand on these entities.
  std::optional<IdColumn> around;
  absl::InlinedVector<RangeColumn, 4> columns;
  Range (*make)(const Numbers&) = nullptr;  // From one row of the columns.
  Shared<uint64_t> any_tags, all_tags, no_tags;
  AnswerForm form;

  size_t size() const { return around ? around->size() : columns.front().size(); }

  Range RangeAt(size_t row) const {
    Numbers numbers;
    for (size_t i = 0; i < columns.size(); ++i) numbers[i] = columns[i].At(row);
    return make(numbers);
  }

  Query operator[](size_t row) const {
    return {RangeAt(row),
            around ? std::optional((*around)[row]) : std::nullopt,
            {any_tags.At(row), all_tags.At(row), no_tags.At(row)}};
  }
};

absl::Status CheckRange(const Range& range, const RangeUse& use);
absl::Status CheckQueries(const QueryBatch& batch, std::string_view world, IdType id_type);

}  // namespace nearfield::server
