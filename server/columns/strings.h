// A column of byte strings, stored end to end.

#pragma once

#include <cstddef>
#include <string_view>

#include "server/index/buffer.h"

namespace nearfield::server {

class Strings {
 public:
  size_t size() const { return ends_.size(); }
  bool empty() const { return ends_.empty(); }
  size_t bytes() const { return bytes_.size(); }

  std::string_view operator[](size_t row) const { return Joined(row, row + 1); }

  // The rows from `first` up to `last` as one string.
  std::string_view Joined(size_t first, size_t last) const {
    return {bytes_.data() + Start(first), Start(last) - Start(first)};
  }

  void Reserve(size_t rows, size_t bytes) {
    ends_.reserve(rows);
    bytes_.reserve(bytes);
  }

  void Add(std::string_view text) {
    Append(bytes_, text.data(), text.size());
    ends_.push_back(bytes_.size());
  }

  void AddEmpty(size_t count) { ends_.insert(ends_.end(), count, bytes_.size()); }

  // Keeps at most `rows` rows.
  void Truncate(size_t rows) {
    if (rows >= size()) return;
    bytes_.resize(Start(rows));
    ends_.resize(rows);
  }

 private:
  size_t Start(size_t row) const { return row == 0 ? 0 : ends_[row - 1]; }

  Buffer<char> bytes_;
  Buffer<size_t> ends_;
};

}  // namespace nearfield::server
