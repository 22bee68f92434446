// How the suites time things.
//
//   times.push_back(Nanoseconds([&] { system.Move(frame); }));
//   double typical = Median(times);

#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace nearfield::bench {

double Nanoseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

inline double Median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace nearfield::bench
