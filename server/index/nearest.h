// The two halves of a search for the k nearest: widening a circle until it holds k, and choosing
// among what it holds. What lies outside a circle is further than all inside, so the choice is
// exact.
//
//   NearestRadius radius(k, max_distance, grid.cell_size());
//   while (Scan(radius.value(), hits) < k && !radius.at_limit()) radius.Widen(...);
//   chooser.KeepNearest(cells, space, center, k, IdLess, hits);

#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "server/index/buffer.h"
#include "server/index/geometry.h"
#include "server/index/scan.h"
#include "server/index/space.h"

namespace nearfield::server {

class NearestRadius {
 public:
  // Starts where a cell of 45 entities would give about twice k.
  NearestRadius(size_t k, double max_distance, double cell_size)
      : limit_(std::min(max_distance, kMaxDistance)),
        value_(std::min(limit_, cell_size * std::sqrt(static_cast<double>(k + 2) / 72))) {}

  double value() const { return value_; }
  bool at_limit() const { return value_ == limit_; }

  // `found` is what the last circle held. Crossing emptiness, each step is longer than the one
  // before, so even the way to a far outlier takes few.
  void Widen(size_t found) {
    factor_ = found > found_ ? 2 : factor_ * 1.5;
    found_ = found;
    value_ = std::min(limit_, value_ * factor_);
  }

 private:
  double limit_;
  double value_;
  double factor_ = 4.0 / 3;
  size_t found_ = 0;
};

// Not thread-safe: each thread has its own, and reuses it to keep its buffer.
class NearestChooser {
 public:
  // Keeps the `k` nearest of `hits`, nearest first. `key_less` settles equal distances.
  template <typename KeyLess>
  void KeepNearest(Cells cells, const Space& space, Point center, size_t k, KeyLess key_less,
                   Buffer<Hit>& hits) {
    ranked_.resize(hits.size());
    for (size_t i = 0; i < hits.size(); ++i) {
      ranked_[i] = {space.Offset(center, PositionOf(hits[i], cells)).SquaredLength(), hits[i]};
    }
    const auto nearer = [&](const Ranked& a, const Ranked& b) {
      if (a.squared_distance != b.squared_distance) return a.squared_distance < b.squared_distance;
      return key_less(KeyOf(a.hit, cells), KeyOf(b.hit, cells));
    };
    if (k < ranked_.size()) {
      std::nth_element(ranked_.data(), &ranked_[k], ranked_.data() + ranked_.size(), nearer);
      ranked_.resize(k);
    }
    std::sort(ranked_.begin(), ranked_.end(), nearer);
    hits.resize(ranked_.size());
    for (size_t i = 0; i < hits.size(); ++i) hits[i] = ranked_[i].hit;
  }

 private:
  struct Ranked {
    double squared_distance;
    Hit hit;
  };

  Buffer<Ranked> ranked_;
};

}  // namespace nearfield::server
