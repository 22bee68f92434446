// A table of entities as flat columns, and views of its rows.
//
//   for (Row row : answer) Draw(row.id(), row.position());
//   Feed(answer.ids.integers, answer.x, answer.y);
//
// Plain values. A view is valid until its table is changed, moved or destroyed.

#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nearfield/geometry.h"
#include "nearfield/id.h"
#include "nearfield/index_iterator.h"
#include "nearfield/polygon.h"

namespace nearfield {

class Row;

// The column of one of a world's fields.
struct FieldValues {
  std::string name;
  std::vector<double> values;
};

// A column has one value per row, or is empty if it was not asked for.
struct Entities {
  using value_type = Row;
  using const_iterator = internal::IndexIterator<Entities, Row>;

  size_t size() const { return ids.size(); }
  bool empty() const { return ids.empty(); }
  Row operator[](size_t row) const;
  const_iterator begin() const { return {this, 0}; }
  const_iterator end() const { return {this, size()}; }

  // The column of the field of this name.
  std::span<const double> field(std::string_view name) const {
    for (const FieldValues& column : fields) {
      if (column.name == name) return column.values;
    }
    return {};
  }

  Ids ids;
  // A point, the middle of a ball, or the low corner of a box.
  std::vector<double> x, y;
  // The high corner. Empty when no row is a box.
  std::vector<double> max_x, max_y;
  std::vector<uint64_t> tags;
  // The data of all rows end to end, and where each row's ends.
  std::string data;
  std::vector<size_t> data_ends;
  std::vector<double> ttl_seconds;
  // From the center of the row's query to the entity's nearest point.
  std::vector<double> distance, dx, dy;
  // In a volume, beside x, max_x and dx.
  std::vector<double> z, max_z, dz;
  // Each is empty when it is 0 in every row.
  std::vector<double> radius, lifetime_seconds;
  // In the world's order.
  std::vector<FieldValues> fields;
  // The name of each row's owner, or "" for none.
  std::vector<std::string> owners;
  // Empty when no row is an outline. Else a row that is not one has an empty polygon.
  std::vector<Polygon> outlines;
  // Of a segment's hits: how much of its way is behind, where it touches, and the normal there.
  std::vector<double> fraction;
  std::vector<double> touch_x, touch_y, touch_z;
  std::vector<double> normal_x, normal_y, normal_z;
};

namespace internal {

inline double ValueOrNan(std::span<const double> column, size_t row) {
  return column.empty() ? std::numeric_limits<double>::quiet_NaN() : column[row];
}

inline Point PointAt(std::span<const double> x, std::span<const double> y,
                     std::span<const double> z, size_t row) {
  return {ValueOrNan(x, row), ValueOrNan(y, row), z.empty() ? std::nullopt : std::optional(z[row])};
}

}  // namespace internal

// One entity of a table. What was not asked for reads as NaN, no tags, no data or no owner.
class Row {
 public:
  Row(const Entities& table, size_t index) : table_(&table), index_(index) {}

  // Its place in the table's columns.
  size_t index() const { return index_; }

  Id id() const { return table_->ids[index_]; }
  // The point, the middle of a ball, or the low corner of a box.
  Point position() const { return internal::PointAt(table_->x, table_->y, table_->z, index_); }
  bool is_box() const { return !table_->max_x.empty() && box().min != box().max; }
  // For a point or a ball, both corners are its position. For an outline, its bounding box.
  Box box() const {
    if (table_->max_x.empty()) return {position(), position()};
    return {position(), internal::PointAt(table_->max_x, table_->max_y, table_->max_z, index_)};
  }
  // Empty unless it is an outline, and that was asked for. Its rings are closed.
  Polygon outline() const {
    return table_->outlines.empty() ? Polygon() : table_->outlines[index_];
  }
  // Above 0 for a ball.
  double radius() const { return SparseAt(table_->radius, table_->x); }
  uint64_t tags() const { return table_->tags.empty() ? 0 : table_->tags[index_]; }
  std::string_view data() const {
    if (table_->data_ends.empty()) return {};
    const size_t start = index_ == 0 ? 0 : table_->data_ends[index_ - 1];
    return {table_->data.data() + start, table_->data_ends[index_] - start};
  }
  // What the entity was given, not what is left of it. 0 means for ever.
  double ttl_seconds() const { return At(table_->ttl_seconds); }
  double lifetime_seconds() const {
    return SparseAt(table_->lifetime_seconds, table_->ttl_seconds);
  }
  double field(std::string_view name) const { return At(table_->field(name)); }
  std::string_view owner() const {
    return table_->owners.empty() ? std::string_view() : table_->owners[index_];
  }
  double distance() const { return At(table_->distance); }
  // On the Earth, in metres east and north.
  Point offset() const { return internal::PointAt(table_->dx, table_->dy, table_->dz, index_); }
  // Of a segment's hit. At fraction 0, the point is the segment's start and the normal is 0.
  double fraction() const { return At(table_->fraction); }
  Point touch() const {
    return internal::PointAt(table_->touch_x, table_->touch_y, table_->touch_z, index_);
  }
  Point normal() const {
    return internal::PointAt(table_->normal_x, table_->normal_y, table_->normal_z, index_);
  }

  // The table that it is a row of.
  const Entities& table() const { return *table_; }

 private:
  double At(std::span<const double> column) const { return internal::ValueOrNan(column, index_); }
  // A column that was asked for with `companion` is left out while it is all 0.
  double SparseAt(std::span<const double> column, std::span<const double> companion) const {
    return column.empty() && !companion.empty() ? 0 : At(column);
  }

  const Entities* table_;
  size_t index_;
};

inline Row Entities::operator[](size_t row) const { return {*this, row}; }

// Consecutive rows of a table.
class Rows {
 public:
  using value_type = Row;
  using const_iterator = Entities::const_iterator;

  Rows(const Entities& table, size_t first, size_t last)
      : table_(&table), first_(first), last_(last) {}

  size_t size() const { return last_ - first_; }
  bool empty() const { return size() == 0; }
  Row operator[](size_t i) const { return {*table_, first_ + i}; }
  const_iterator begin() const { return {table_, first_}; }
  const_iterator end() const { return {table_, last_}; }

 private:
  const Entities* table_;
  size_t first_;
  size_t last_;
};

}  // namespace nearfield
