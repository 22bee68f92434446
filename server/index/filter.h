// A test of an entity's 64 tag bits, and of its fields.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace nearfield::server {

inline constexpr size_t kMostFields = 16;

// The values of one field that pass, ends included.
struct Where {
  size_t field;
  double min;
  double max;

  bool Passes(double value) const { return value >= min && value <= max; }
  friend bool operator==(const Where&, const Where&) = default;
};

// Passes when all of its parts do. A set of tags that is 0 always passes.
struct Filter {
  static constexpr size_t kMostWhere = 64;

  uint64_t any = 0;
  uint64_t all = 0;
  uint64_t none = 0;
  std::vector<Where> where;

  bool tests_tags() const { return (any | all | none) != 0; }
  bool PassesEverything() const { return !tests_tags() && where.empty(); }

  bool PassesTags(uint64_t tags) const {
    return (any == 0 || (tags & any) != 0) && (tags & all) == all && (tags & none) == 0;
  }

  friend bool operator==(const Filter&, const Filter&) = default;
};

}  // namespace nearfield::server
