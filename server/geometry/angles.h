// Sines and arctangents that have the same bits on every CPU, which the C library's do not: it
// chooses its code by instruction set. They are right to within a few units of the last place.

#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace nearfield::server {

inline constexpr double kRadiansInDegree = std::numbers::pi / 180;

struct Direction {
  double cosine;
  double sine;
};

// Every CPU works on two at once, and rounds each as it would one alone.
using TwoDoubles [[gnu::vector_size(16)]] = double;

// 1 - x²/((n+1)(n+2)) + x⁴/((n+1)(n+2)(n+3)(n+4)) - ..., for x within ±π/4.
template <int kN>
[[gnu::always_inline]] inline TwoDoubles AlternatingSeries(TwoDoubles square) {
  static constexpr auto kTerms = [] {
    std::array<double, 9 - kN> terms = {1};
    for (size_t i = 1; i < terms.size(); ++i) {
      terms[i] = -terms[i - 1] / static_cast<double>((2 * i + kN - 1) * (2 * i + kN));
    }
    return terms;
  }();
  TwoDoubles sum = {kTerms.back(), kTerms.back()};
  for (size_t i = kTerms.size() - 1; i-- > 0;) sum = sum * square + kTerms[i];
  return sum;
}

// For angles of up to a few turns. Right angles give exactly 0 and ±1.
[[gnu::always_inline]] inline std::array<Direction, 2> DirectionsOf(double first, double second) {
  // Doubles this large are whole numbers, so adding it rounds, and leaves the result in the low
  // bits.
  constexpr double kRounder = 0x3p51;
  const TwoDoubles degrees = {first, second};
  const TwoDoubles quarters = degrees * (1.0 / 90) + kRounder;
  const TwoDoubles rest = (degrees - (quarters - kRounder) * 90.0) * kRadiansInDegree;
  const TwoDoubles sine = rest * AlternatingSeries<1>(rest * rest);
  const TwoDoubles cosine = AlternatingSeries<0>(rest * rest);
  const TwoDoubles sines[] = {sine, cosine, -sine, -cosine};
  const auto quarter = std::bit_cast<std::array<uint64_t, 2>>(quarters);
  return {{{sines[(quarter[0] + 1) % 4][0], sines[quarter[0] % 4][0]},
           {sines[(quarter[1] + 1) % 4][1], sines[quarter[1] % 4][1]}}};
}

[[gnu::always_inline]] inline Direction DirectionOf(double degrees) {
  return DirectionsOf(degrees, degrees)[0];
}

// The angle in radians of the direction (x, y). Neither is negative, and one is above 0.
inline double AngleOf(double x, double y) {
  static constexpr std::array<double, 9> kOfEighths = {0.0,
                                                       0.12435499454676144,
                                                       0.24497866312686414,
                                                       0.35877067027057225,
                                                       0.4636476090008061,
                                                       0.5585993153435624,
                                                       0.6435011087932844,
                                                       0.7188299996216245,
                                                       0.7853981633974483};
  const double tangent = y > x ? x / y : y / x;
  const auto eighths = static_cast<size_t>(tangent * 16 + 1) / 2;
  const double nearby = static_cast<double>(eighths) / 8;
  const double rest = (tangent - nearby) / (1 + tangent * nearby);
  double sum = 0;
  for (const double term : {1.0 / 13, 1.0 / 11, 1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1.0}) {
    sum = term - sum * (rest * rest);
  }
  const double angle = kOfEighths[eighths] + rest * sum;
  return y > x ? std::numbers::pi / 2 - angle : angle;
}

}  // namespace nearfield::server
