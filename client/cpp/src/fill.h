// Makes a column of a request out of the caller's structs.
//
//   FillShared(circles, &Circle::radius, out.mutable_radius());

#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "google/protobuf/repeated_field.h"

namespace nearfield::internal {

template <typename Item, typename Getter, typename T>
void Fill(std::span<const Item> items, Getter get, google::protobuf::RepeatedField<T>* column) {
  if (items.empty()) return;
  column->Reserve(items.size());
  T* out = column->AddNAlreadyReserved(items.size());
  for (const Item& item : items) *out++ = std::invoke(get, item);
}

// For a column in which one value may stand for all.
template <typename Item, typename Getter, typename T>
void FillShared(std::span<const Item> items, Getter get,
                google::protobuf::RepeatedField<T>* column) {
  const auto like_first = [&](const Item& item) {
    return std::invoke(get, item) == std::invoke(get, items.front());
  };
  const bool all_equal = !items.empty() && std::all_of(items.begin(), items.end(), like_first);
  Fill(all_equal ? items.first(1) : items, get, column);
}

}  // namespace nearfield::internal
