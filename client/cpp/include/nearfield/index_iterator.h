// The iterator of every container here whose elements are made on demand by operator[].

#pragma once

#include <cstddef>
#include <iterator>

namespace nearfield::internal {

template <typename Container, typename Value>
class IndexIterator {
 public:
  using iterator_concept = std::forward_iterator_tag;
  using iterator_category = std::input_iterator_tag;
  using value_type = Value;
  using difference_type = std::ptrdiff_t;
  using reference = Value;
  using pointer = void;

  IndexIterator() = default;
  IndexIterator(const Container* container, size_t index) : container_(container), index_(index) {}

  Value operator*() const { return (*container_)[index_]; }
  IndexIterator& operator++() {
    ++index_;
    return *this;
  }
  IndexIterator operator++(int) { return {container_, index_++}; }
  bool operator==(const IndexIterator&) const = default;

 private:
  const Container* container_ = nullptr;
  size_t index_ = 0;
};

}  // namespace nearfield::internal
