// The entities near a few centers, gathered out of their cells so that each center can be tested
// against them in a single run of SIMD compares.
//
//   block.Gather(grid, space, centers, radius);
//   Block::Matches matches = block.Within(center, self, out);
//
// It keeps keys in 32 bits, and positions as floats measured from the middle of the centers, so a
// vector holds twice as many. Floats cannot settle what lies within about a millionth of a circle's
// edge. Such an entity is included, and the caller is told to check.
//
// Not thread-safe.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "server/index/buffer.h"
#include "server/index/cover.h"
#include "server/index/grid.h"
#include "server/index/space.h"

namespace nearfield::server {

class Block {
 public:
  // The most values in a vector. Columns are padded to it with entities that nothing reaches.
  static constexpr size_t kPadding = 16;

  // How positions become floats: (position - origin) × scale, which is within ±1 for all that the
  // centers can reach. The other lengths are scaled too.
  struct Frame {
    Point origin;
    double scale;
    float outer_radius;  // No match is further from its center than this,
    float inner_radius;  // and whatever is nearer than this is a match.
    float period_x;
    float period_y;
  };

  enum class Kind { kPoints, kBoxes, kWrapped };

  struct Matches {
    size_t count;
    bool certain;  // Otherwise some of them may lie just outside the circle.
  };

  // Each of these replaces its entities.

  // With at least those within `radius` of any point in `centers`. `cover` is scratch space.
  void Gather(const Grid& grid, const Space& space, const Box& centers, double radius,
              Cover& cover);
  // With those of `whole` that some of its centers reach, in the order that they have there.
  void Narrow(const Block& whole, const Box& centers);
  // With those in the slots of `whole` that the low halves of `order` name.
  void Rearrange(const Block& whole, std::span<const uint64_t> order);

  // Writes the key of each entity within the radius of one of the centers, except `self`, in order.
  // `out` needs room for size() + kPadding.
  Matches Within(Point center, uint32_t self, uint32_t* out) const;

  size_t size() const { return size_; }
  Kind kind() const { return kind_; }
  const Frame& frame() const { return frame_; }

  // The keys, or the bits of a column of floats.
  const uint32_t* Line(CellColumn column) const { return values_ + Start(column); }
  uint32_t* Line(CellColumn column) { return values_ + Start(column); }

 private:
  struct alignas(kPadding * sizeof(uint32_t)) CacheLine {
    std::array<uint32_t, kPadding> values;
  };

  size_t Start(CellColumn column) const { return static_cast<size_t>(column) * capacity_; }
  size_t column_count() const { return kind_ == Kind::kBoxes ? 5 : 3; }
  void Open(size_t most, Kind kind, const Frame& frame);
  void Close(size_t size);

  Buffer<CacheLine> memory_;
  uint32_t* values_ = nullptr;
  size_t capacity_ = 0;
  size_t size_ = 0;
  Kind kind_ = Kind::kPoints;
  Frame frame_ = {};
  Region reach_;
};

}  // namespace nearfield::server
