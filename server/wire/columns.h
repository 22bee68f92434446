// Which field of a message carries each column of the schema.

#pragma once

#include "nearfield/v1/entities.pb.h"
#include "nearfield/v1/queries.pb.h"
#include "server/columns/schema.h"

namespace nearfield::server {

template <typename Message, typename T>
struct WireField {
  using Values = google::protobuf::RepeatedField<T>;

  WireField(const Column& in_schema, const Values& (Message::*getter)() const,
            Values* (Message::*setter)())
      : column(in_schema), read(getter), write(setter) {}

  const Column& column;
  const Values& (Message::*read)() const;
  Values* (Message::*write)();
};

template <typename Message, typename T>
WireField(const Column&, const google::protobuf::RepeatedField<T>& (Message::*)() const,
          google::protobuf::RepeatedField<T>* (Message::*)()) -> WireField<Message, T>;

void ForEachEntityField(auto visit) {
  using M = v1::Entities;
  visit(WireField(kX, &M::x, &M::mutable_x));
  visit(WireField(kY, &M::y, &M::mutable_y));
  visit(WireField(kZ, &M::z, &M::mutable_z));
  visit(WireField(kMaxX, &M::max_x, &M::mutable_max_x));
  visit(WireField(kMaxY, &M::max_y, &M::mutable_max_y));
  visit(WireField(kMaxZ, &M::max_z, &M::mutable_max_z));
  visit(WireField(kRadius, &M::radius, &M::mutable_radius));
  visit(WireField(kTags, &M::tags, &M::mutable_tags));
  visit(WireField(kTtl, &M::ttl_seconds, &M::mutable_ttl_seconds));
  visit(WireField(kLifetime, &M::lifetime_seconds, &M::mutable_lifetime_seconds));
}

// Of the answer to a query, or to Neighbors.
template <typename M>
void ForEachMeasureField(auto visit) {
  visit(WireField(kDistanceColumn, &M::distance, &M::mutable_distance));
  visit(WireField(kDx, &M::dx, &M::mutable_dx));
  visit(WireField(kDy, &M::dy, &M::mutable_dy));
  visit(WireField(kDz, &M::dz, &M::mutable_dz));
}

void ForEachTouchField(auto visit) {
  using M = v1::Touches;
  visit(WireField(kTouchX, &M::x, &M::mutable_x));
  visit(WireField(ColumnNamed("touch_y"), &M::y, &M::mutable_y));
  visit(WireField(ColumnNamed("touch_z"), &M::z, &M::mutable_z));
  visit(WireField(kNormalX, &M::normal_x, &M::mutable_normal_x));
  visit(WireField(ColumnNamed("normal_y"), &M::normal_y, &M::mutable_normal_y));
  visit(WireField(ColumnNamed("normal_z"), &M::normal_z, &M::mutable_normal_z));
}

// All but the fields.
inline Columns FlagsOf(const v1::Columns& columns) {
  return {.position = columns.position(),
          .tags = columns.tags(),
          .data = columns.data(),
          .ttl = columns.ttl(),
          .distance = columns.distance(),
          .offset = columns.offset(),
          .owner = columns.owner(),
          .outline = columns.outline(),
          .fraction = columns.fraction(),
          .touch = columns.touch()};
}

}  // namespace nearfield::server
