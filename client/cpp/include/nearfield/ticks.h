// Stepped worlds, in which everyone reads tick N while the workers write tick N + 1. A world starts
// at tick 0. Its workers' changes are held back until all have committed the open tick, and are
// then published together.
//
//   world.Scan({.tick = TickChoice::AtLeast(200)});  // Waits for it.
//
// Plain values.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nearfield {

// A published tick.
struct Tick {
  uint64_t number = 0;
  // The sum, modulo 2^64, of a fixed hash of each entity's id, position, tags and data.
  uint64_t checksum = 0;
  // The workers that it was published without, because of the tick deadline, in name order.
  std::vector<std::string> stragglers;

  bool operator==(const Tick&) const = default;
};

// Which tick a read is answered from. The read waits, within its timeout, for one that is not yet
// published. A world that is not stepped refuses all but the default.
struct TickChoice {
  enum class Rule { kLatest, kAtLeast, kExactly };

  static constexpr TickChoice AtLeast(uint64_t tick) { return {Rule::kAtLeast, tick}; }
  // If that tick has passed, the read fails with OUT_OF_RANGE.
  static constexpr TickChoice Exactly(uint64_t tick) { return {Rule::kExactly, tick}; }

  Rule rule = Rule::kLatest;
  uint64_t number = 0;
};

// How far a stepped world has come.
struct Stepping {
  // The latest tick. The open one is the next.
  Tick published;
  // How many workers it has places for at present.
  uint32_t workers = 0;
  // The workers that have not committed the open tick, in name order.
  std::vector<std::string> waiting_for;
  // How many more workers must join before the open tick can be published.
  uint32_t vacancies = 0;
};

}  // namespace nearfield
