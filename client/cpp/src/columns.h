// The numeric columns of entities. Checks, sizes, encoding, decoding and views' copies all loop
// over this table. Ids and data are not in it, since their rows differ in length.
//
//   ForEachColumn([&](const auto& column) { (table.*column.table).clear(); });

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "nearfield/entities.h"
#include "nearfield/queries.h"
#include "nearfield/updates.h"
#include "nearfield/v1/entities.pb.h"

namespace nearfield::internal {

enum class Legal { kAnything, kCoordinates, kSeconds };

// Each column is a type of its own, so that a loop over them compiles to straight code.
template <typename T, const google::protobuf::RepeatedField<T>& (v1::Entities::*kRead)() const,
          google::protobuf::RepeatedField<T>* (v1::Entities::*kWrite)()>
struct Column {
  using Value = T;

  static const auto& In(const v1::Entities& message) { return (message.*kRead)(); }
  static auto* Into(v1::Entities& message) { return (message.*kWrite)(); }

  const char* name;
  std::vector<T> Entities::*table;
  std::span<const T> EntityColumns::*given;
  bool Columns::*asked;
  Legal legal = Legal::kAnything;
  // Where a single entity's value is given, unless that is in its position.
  std::optional<T> Attributes::*attribute = nullptr;
  // It is present exactly when the column before it is.
  bool paired = false;
  // Of a box's high corner: the low one, which stands in for it where every row is a point.
  const char* low_name = nullptr;
  std::vector<T> Entities::*low_table = nullptr;
  std::span<const T> EntityColumns::*low_given = nullptr;
};

template <typename Visit>
[[gnu::always_inline]] inline void ForEachColumn(const Visit& visit) {
  using Wire = v1::Entities;
  using Given = EntityColumns;
  visit(Column<double, &Wire::x, &Wire::mutable_x>{"x", &Entities::x, &Given::x, &Columns::position,
                                                   Legal::kCoordinates});
  visit(Column<double, &Wire::y, &Wire::mutable_y>{"y", &Entities::y, &Given::y, &Columns::position,
                                                   Legal::kCoordinates, nullptr, /*paired=*/true});
  visit(Column<double, &Wire::max_x, &Wire::mutable_max_x>{
      "max_x", &Entities::max_x, &Given::max_x, &Columns::position, Legal::kCoordinates, nullptr,
      /*paired=*/false, "x", &Entities::x, &Given::x});
  visit(Column<double, &Wire::max_y, &Wire::mutable_max_y>{
      "max_y", &Entities::max_y, &Given::max_y, &Columns::position, Legal::kCoordinates, nullptr,
      /*paired=*/true, "y", &Entities::y, &Given::y});
  visit(Column<uint64_t, &Wire::tags, &Wire::mutable_tags>{
      "tags", &Entities::tags, &Given::tags, &Columns::tags, Legal::kAnything, &Attributes::tags});
  visit(Column<double, &Wire::ttl_seconds, &Wire::mutable_ttl_seconds>{
      "ttl_seconds", &Entities::ttl_seconds, &Given::ttl_seconds, &Columns::ttl, Legal::kSeconds,
      &Attributes::ttl_seconds});
}

}  // namespace nearfield::internal
