// A std::vector whose resize() leaves new elements unset, for code that is about to write them.
//
//   uint64_t* out = Extend(buffer, most);
//   buffer.resize(Scan(out) - buffer.data());

#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <vector>

namespace nearfield::server {

// NOLINTBEGIN(readability-identifier-naming): the standard library chooses these names.
template <typename T>
struct UninitializedAllocator : std::allocator<T> {
  template <typename U>
  struct rebind {
    using other = UninitializedAllocator<U>;
  };

  // With any other arguments, std::allocator_traits constructs as usual.
  template <typename U>
  void construct(U* place) noexcept {
    ::new (static_cast<void*>(place)) U;
  }
};
// NOLINTEND(readability-identifier-naming)

template <typename T>
using Buffer = std::vector<T, UninitializedAllocator<T>>;

// Adds `count` unset elements and returns the first.
template <typename T>
T* Extend(Buffer<T>& buffer, size_t count) {
  const size_t old_size = buffer.size();
  buffer.resize(old_size + count);
  return buffer.data() + old_size;
}

template <typename T>
void Append(Buffer<T>& buffer, const T* values, size_t count) {
  if (count > 0) std::memcpy(Extend(buffer, count), values, count * sizeof(T));
}

}  // namespace nearfield::server
