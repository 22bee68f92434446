// How the suites time things.
//
//   times.push_back(Nanoseconds([&] { system.Move(frame); }));
//   double typical = Median(times);

#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace nearfield::bench {

// Each figure is the median of this many, and the systems take turns.
inline constexpr int kRounds = 5;

double Nanoseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

// `values` is not empty.
inline double Percentile(std::vector<double> values, size_t percent) {
  std::sort(values.begin(), values.end());
  return values[std::min(values.size() * percent / 100, values.size() - 1)];
}

inline double Median(const std::vector<double>& values) { return Percentile(values, 50); }

}  // namespace nearfield::bench
