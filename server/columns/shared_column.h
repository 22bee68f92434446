// A borrowed column with one value per row, or one for all.

#pragma once

#include <cstddef>
#include <span>

namespace nearfield::server {

template <typename T>
struct Shared {
  std::span<const T> values;

  T At(size_t row, T if_empty = {}) const {
    return values.empty() ? if_empty : values[values.size() == 1 ? 0 : row];
  }
};

}  // namespace nearfield::server
