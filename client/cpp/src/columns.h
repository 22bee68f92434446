// The numeric columns of entities. Checks, sizes, encoding, decoding and views' copies all loop
// over this table. Ids, data and owners are not in it, since their rows differ in length, nor are
// fields, which each world names for itself.
//
//   ForEachColumn([&](const auto& column) { (table.*column.table).clear(); });

#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "client/cpp/src/legal.h"
#include "nearfield/entities.h"
#include "nearfield/queries.h"
#include "nearfield/updates.h"
#include "nearfield/v1/entities.pb.h"

namespace nearfield::internal {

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
  // Null for anything. `on_earth` is set where that differs.
  const Legal* legal = nullptr;
  const Legal* on_earth = nullptr;
  // Where a single entity's value is given, unless that is in its position.
  std::optional<T> Attributes::*attribute = nullptr;
  // It is present exactly when the column before it is.
  bool paired = false;
  // A table may lack it while it is 0 in every row.
  bool sparse = false;
  // Of a box's high corner: the low one, which stands in for it where no row is a box.
  const char* low_name = nullptr;
  std::vector<T> Entities::*low_table = nullptr;
  std::span<const T> EntityColumns::*low_given = nullptr;
};

template <typename Visit>
[[gnu::always_inline]] inline void ForEachColumn(const Visit& visit) {
  using Wire = v1::Entities;
  using Given = EntityColumns;
  // clang-format off
  visit(Column<double, &Wire::x, &Wire::mutable_x>{
      .name = "x", .table = &Entities::x, .given = &Given::x, .asked = &Columns::position,
      .legal = &kCoordinates, .on_earth = &kLongitudes});
  visit(Column<double, &Wire::y, &Wire::mutable_y>{
      .name = "y", .table = &Entities::y, .given = &Given::y, .asked = &Columns::position,
      .legal = &kCoordinates, .on_earth = &kLatitudes, .paired = true});
  visit(Column<double, &Wire::z, &Wire::mutable_z>{
      .name = "z", .table = &Entities::z, .given = &Given::z, .asked = &Columns::position,
      .legal = &kCoordinates});
  visit(Column<double, &Wire::max_x, &Wire::mutable_max_x>{
      .name = "max_x", .table = &Entities::max_x, .given = &Given::max_x,
      .asked = &Columns::position, .legal = &kCoordinates, .on_earth = &kLongitudes,
      .low_name = "x", .low_table = &Entities::x, .low_given = &Given::x});
  visit(Column<double, &Wire::max_y, &Wire::mutable_max_y>{
      .name = "max_y", .table = &Entities::max_y, .given = &Given::max_y,
      .asked = &Columns::position, .legal = &kCoordinates, .on_earth = &kLatitudes, .paired = true,
      .low_name = "y", .low_table = &Entities::y, .low_given = &Given::y});
  visit(Column<double, &Wire::max_z, &Wire::mutable_max_z>{
      .name = "max_z", .table = &Entities::max_z, .given = &Given::max_z,
      .asked = &Columns::position, .legal = &kCoordinates,
      .low_name = "z", .low_table = &Entities::z, .low_given = &Given::z});
  visit(Column<double, &Wire::radius, &Wire::mutable_radius>{
      .name = "radius", .table = &Entities::radius, .given = &Given::radius,
      .asked = &Columns::position, .legal = &kRadii, .attribute = &Attributes::radius,
      .sparse = true});
  visit(Column<uint64_t, &Wire::tags, &Wire::mutable_tags>{
      .name = "tags", .table = &Entities::tags, .given = &Given::tags, .asked = &Columns::tags,
      .attribute = &Attributes::tags});
  visit(Column<double, &Wire::ttl_seconds, &Wire::mutable_ttl_seconds>{
      .name = "ttl_seconds", .table = &Entities::ttl_seconds, .given = &Given::ttl_seconds,
      .asked = &Columns::ttl, .legal = &kSeconds, .attribute = &Attributes::ttl_seconds});
  visit(Column<double, &Wire::lifetime_seconds, &Wire::mutable_lifetime_seconds>{
      .name = "lifetime_seconds", .table = &Entities::lifetime_seconds,
      .given = &Given::lifetime_seconds, .asked = &Columns::ttl, .legal = &kSeconds,
      .attribute = &Attributes::lifetime_seconds, .sparse = true});
  // clang-format on
}

}  // namespace nearfield::internal
