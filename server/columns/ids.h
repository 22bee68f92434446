// Entities' ids, which in any one world are all integers or all strings.

#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "server/columns/strings.h"
#include "server/index/buffer.h"

namespace nearfield::server {

enum class IdType { kInt, kString };

inline constexpr size_t kMaxIdBytes = 128;

// One id, borrowed. No string id is empty.
struct Id {
  uint64_t integer = 0;
  std::string_view text;

  bool is_string() const { return !text.empty(); }

  friend auto operator<=>(const Id&, const Id&) = default;

  template <typename H>
  friend H AbslHashValue(H state, const Id& id) {
    return id.is_string() ? H::combine(std::move(state), id.text)
                          : H::combine(std::move(state), id.integer);
  }
};

// The ids of a request, borrowed from it. Once checked, at most one of the two has any.
struct IdColumn {
  std::span<const uint64_t> integers;
  std::vector<std::string_view> strings;

  size_t size() const { return integers.size() + strings.size(); }
  Id operator[](size_t row) const {
    return strings.empty() ? Id{integers[row]} : Id{.text = strings[row]};
  }
};

// The ids of an answer.
struct IdList {
  Buffer<uint64_t> integers;
  Strings strings;

  size_t size() const { return integers.size() + strings.size(); }
  bool empty() const { return size() == 0; }
  Id operator[](size_t row) const {
    return strings.empty() ? Id{integers[row]} : Id{.text = strings[row]};
  }

  size_t bytes() const { return size() * sizeof(uint64_t) + strings.bytes(); }

  // Borrows from this list.
  IdColumn AsColumn() const { return AsColumn(0, size()); }
  IdColumn AsColumn(size_t first, size_t last) const {
    if (strings.empty()) return {std::span(integers).subspan(first, last - first)};
    IdColumn column;
    for (size_t row = first; row < last; ++row) column.strings.push_back(strings[row]);
    return column;
  }

  void Add(Id id) {
    if (id.is_string()) {
      strings.Add(id.text);
    } else {
      integers.push_back(id.integer);
    }
  }

  // Keeps at most `rows` rows.
  void Truncate(size_t rows) {
    if (rows < integers.size()) integers.resize(rows);
    strings.Truncate(rows);
  }
};

absl::Status CheckIds(const IdColumn& ids, std::string_view world, IdType type);

}  // namespace nearfield::server
