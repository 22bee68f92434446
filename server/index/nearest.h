// The two halves of a search for the k nearest: widening a circle until it holds k, and choosing
// among what it holds. What lies outside a circle is further than all inside, so the choice is
// exact.
//
//   NearestRadius radius(k, max_distance, spacing, space);
//   while (Scan(radius.value(), hits) < k && !radius.at_limit()) radius.Widen(...);
//   hits.resize(chooser.KeepNearest(hits, k, Distance, IdLess));

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "server/geometry/space.h"
#include "server/index/buffer.h"

namespace nearfield::server {

class NearestRadius {
 public:
  // Starts where entities that are `spacing` apart would give about twice k.
  NearestRadius(size_t k, double max_distance, double spacing, const Space& space)
      : limit_(std::min(max_distance, space.diameter())),
        value_(std::min(limit_, spacing * space.RadiusOf(2 * static_cast<double>(k + 2)))) {}

  double value() const { return value_; }
  bool at_limit() const { return value_ == limit_; }

  // `found` is what the last circle held. Crossing emptiness, each step is longer than the one
  // before, so even the way to a far outlier takes few.
  void Widen(size_t found) {
    factor_ = found > found_ ? 2 : factor_ * 1.5;
    found_ = found;
    const double last_step = step();
    last_ = value_;
    value_ = std::min(limit_, held_back_ ? value_ + 2 * last_step : value_ * factor_);
  }

  void WidenToLimit() { value_ = limit_; }

  // How much wider it is than the last.
  double step() const { return value_ - last_; }
  double last_factor() const { return value_ / last_; }

  // For a circle that would take in far more than the last. Later ones then grow by their steps.
  void HalveStep() {
    value_ = last_ + step() / 2;
    held_back_ = true;
  }
  bool held_back() const { return held_back_; }

 private:
  double limit_;
  double value_;
  double last_ = 0;
  double factor_ = 4.0 / 3;
  bool held_back_ = false;
  size_t found_ = 0;
};

// Not thread-safe: each thread has its own, and reuses it to keep its buffer.
class NearestChooser {
 public:
  // Leaves the `k` nearest of `hits` at their front, nearest first, and returns how many that is.
  // `less` settles equal distances.
  template <typename T, typename Distance, typename Less>
  size_t KeepNearest(std::span<T> hits, size_t k, Distance distance, Less less) {
    const auto nearer = [&](const Ranked& a, const Ranked& b) {
      if (a.distance != b.distance) return a.distance < b.distance;
      return less(a.hit, b.hit);
    };
    // Whenever too many have gathered, the first k are kept, and few of the rest are nearer than
    // the one after those.
    const size_t most = std::min(hits.size(), 4 * k + 64);
    std::optional<Ranked> beaten;
    const auto trim = [&] {
      if (ranked_.size() <= k) return;
      std::nth_element(ranked_.data(), &ranked_[k], ranked_.data() + ranked_.size(), nearer);
      beaten = ranked_[k];
      ranked_.resize(k);
    };
    ranked_.resize(most);
    for (size_t i = 0; i < most; ++i) ranked_[i] = {distance(hits[i]), hits[i]};
    for (size_t i = most; i < hits.size(); ++i) {
      if (ranked_.size() == most) trim();
      const Ranked next = {distance(hits[i]), hits[i]};
      if (!beaten || nearer(next, *beaten)) ranked_.push_back(next);
    }
    trim();
    std::sort(ranked_.begin(), ranked_.end(), nearer);
    for (size_t i = 0; i < ranked_.size(); ++i) hits[i] = static_cast<T>(ranked_[i].hit);
    return ranked_.size();
  }

  // The distance of the last that was kept.
  double furthest() const { return ranked_.empty() ? 0 : ranked_.back().distance; }

 private:
  struct Ranked {
    double distance;
    uint64_t hit;
  };

  Buffer<Ranked> ranked_;
};

}  // namespace nearfield::server
