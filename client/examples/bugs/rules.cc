#include "client/examples/bugs/rules.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace bugs {
namespace {

constexpr double kAreaPerBug = 200;
constexpr double kReach = 2;
constexpr float kEnergyKept = 0.99F;

// Unlike tanh, it gives the same bits with every math library.
double Squash(double value) { return value / (1 + std::abs(value)); }

}  // namespace

uint64_t PriorityOf(const Bug& bug) {
  // The bits of a positive float order as the float does.
  return uint64_t{~std::bit_cast<uint32_t>(bug.body.energy)} << 32 | bug.id;
}

Rules::Rules(uint32_t bugs, uint64_t seed)
    : bugs_(bugs),
      seed_(seed),
      side_(std::max(4 * kSight, std::ceil(std::sqrt(kAreaPerBug * bugs)))) {
  for (int unit = 0; unit < kHidden; ++unit) {
    // Tick 0 has no births, so its numbers are free for the weights.
    const auto weight = [&](int i) { return 2 * Random(unit, 0, i) - 1; };
    for (int i = 0; i < kInputs; ++i) in_[unit][i] = weight(i);
    out_[unit] = {weight(kInputs), weight(kInputs + 1)};
  }
}

Point Rules::Birthplace(uint64_t id, uint64_t tick) const {
  return {Wrap(side_ * Random(id, tick, 0)), Wrap(side_ * Random(id, tick, 1))};
}

Bug Rules::Act(Bug bug, bool ate, std::span<const Sighting> sightings) const {
  Body& body = bug.body;
  body.energy = body.energy * kEnergyKept + (ate ? 1.0F : 0.0F);
  body.bite = 0;

  Point food;
  Point rivals;
  for (const Sighting& other : sightings) {
    const auto [dx, dy] = other.offset;
    const double squared = dx * dx + dy * dy;
    if (!IsBug(other.id) && squared <= kReach * kReach) {
      body.bite = static_cast<uint32_t>(other.id);
      return bug;
    }
    Point& sum = IsBug(other.id) ? rivals : food;
    const double weight = (IsBug(other.id) ? other.energy : 10) / (1 + squared);
    sum = {sum.x + weight * dx, sum.y + weight * dy};
  }

  const Point urge = Think({food.x, food.y, rivals.x, rivals.y, body.vx, body.vy, body.energy, 1});
  body.vx = static_cast<float>(Squash(2 * food.x + urge.x));
  body.vy = static_cast<float>(Squash(2 * food.y + urge.y));
  bug.position = {Wrap(bug.position.x + 2 * body.vx), Wrap(bug.position.y + 2 * body.vy)};
  return bug;
}

Point Rules::Think(const Senses& senses) const {
  Point urge;
  for (int unit = 0; unit < kHidden; ++unit) {
    double sum = 0;
    for (int i = 0; i < kInputs; ++i) sum += in_[unit][i] * senses[i];
    urge = {urge.x + out_[unit].x * Squash(sum), urge.y + out_[unit].y * Squash(sum)};
  }
  return urge;
}

double Rules::Random(uint64_t a, uint64_t b, uint64_t c) const {
  uint64_t bits = 0;
  for (const uint64_t word : {seed_, a, b, c}) {
    bits = (bits + word + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 32) * 0xbf58476d1ce4e5b9;
    bits ^= bits >> 29;
  }
  return static_cast<double>(bits >> 11) * 0x1p-53;
}

double Rules::Wrap(double coordinate) const {
  if (coordinate < 0) coordinate += side_;
  return coordinate < side_ ? coordinate : coordinate - side_;
}

}  // namespace bugs
