// A test of an entity's 64 tag bits.

#pragma once

#include <cstdint>

namespace nearfield::server {

// Passes when all three parts do. A part that is 0 always passes.
struct TagFilter {
  uint64_t any = 0;
  uint64_t all = 0;
  uint64_t none = 0;

  bool PassesEverything() const { return (any | all | none) == 0; }

  bool Passes(uint64_t tags) const {
    return (any == 0 || (tags & any) != 0) && (tags & all) == all && (tags & none) == 0;
  }
};

}  // namespace nearfield::server
