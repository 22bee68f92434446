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
#include <string>
#include <string_view>
#include <vector>

#include "nearfield/geometry.h"
#include "nearfield/id.h"
#include "nearfield/index_iterator.h"

namespace nearfield {

class Row;

// A column has one value per row, or is empty if it was not asked for.
struct Entities {
  using value_type = Row;
  using const_iterator = internal::IndexIterator<Entities, Row>;

  size_t size() const { return ids.size(); }
  bool empty() const { return ids.empty(); }
  Row operator[](size_t row) const;
  const_iterator begin() const { return {this, 0}; }
  const_iterator end() const { return {this, size()}; }

  Ids ids;
  // A point, or the low corner of a box.
  std::vector<double> x, y;
  // The high corner. Empty when every row is a point.
  std::vector<double> max_x, max_y;
  std::vector<uint64_t> tags;
  // The data of all rows end to end, and where each row's ends.
  std::string data;
  std::vector<size_t> data_ends;
  std::vector<double> ttl_seconds;
  // From the center of the row's query to the entity's nearest point.
  std::vector<double> distance, dx, dy;
};

namespace internal {

inline double ValueOrNan(const std::vector<double>& column, size_t row) {
  return column.empty() ? std::numeric_limits<double>::quiet_NaN() : column[row];
}

}  // namespace internal

// One entity of a table. What was not asked for reads as NaN, no tags or no data.
class Row {
 public:
  Row(const Entities& table, size_t index) : table_(&table), index_(index) {}

  // Its place in the table's columns.
  size_t index() const { return index_; }

  Id id() const { return table_->ids[index_]; }
  // The point, or the low corner of a box.
  Point position() const { return {At(table_->x), At(table_->y)}; }
  bool is_box() const { return !table_->max_x.empty() && box().min != box().max; }
  // For a point, both corners are that point.
  Box box() const {
    return {position(),
            table_->max_x.empty() ? position() : Point{At(table_->max_x), At(table_->max_y)}};
  }
  uint64_t tags() const { return table_->tags.empty() ? 0 : table_->tags[index_]; }
  std::string_view data() const {
    if (table_->data_ends.empty()) return {};
    const size_t start = index_ == 0 ? 0 : table_->data_ends[index_ - 1];
    return {table_->data.data() + start, table_->data_ends[index_] - start};
  }
  // What the entity was given, not what is left of it. 0 means for ever.
  double ttl_seconds() const { return At(table_->ttl_seconds); }
  double distance() const { return At(table_->distance); }
  Point offset() const { return {At(table_->dx), At(table_->dy)}; }

 private:
  double At(const std::vector<double>& column) const {
    return internal::ValueOrNan(column, index_);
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
