// What a world answers. Each answer names the world's incarnation: when that is not the one that
// you wrote to, what you put is gone. In a stepped world it names its `tick` too, and is wholly
// from that.
//
//   for (size_t i = 0; i < answers.size(); ++i) {
//     for (Row row : answers[i]) Notify(players[i], row.id());
//   }
//
//   for (Neighborhood around : neighborhoods) {
//     for (Neighbor other : around) Attract(around.subject().id(), other.offset);
//   }
//
// Plain values. A view is valid until its answer is changed, moved or destroyed.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "nearfield/entities.h"
#include "nearfield/geometry.h"
#include "nearfield/index_iterator.h"

namespace nearfield {

// The entities that match one query.
struct Answer : Entities {
  uint64_t incarnation = 0;
  // How many match: size(), except with `count_only`.
  size_t count = 0;
  // The query was around an id that is not in the world.
  bool unknown_center = false;
  std::optional<uint64_t> tick;
};

// The answers to a batch of queries, in the order asked.
struct Answers {
  using value_type = Rows;
  using const_iterator = internal::IndexIterator<Answers, Rows>;

  size_t size() const { return counts.size(); }
  bool empty() const { return counts.empty(); }
  Rows operator[](size_t query) const { return {entities, starts[query], starts[query + 1]}; }
  const_iterator begin() const { return {this, 0}; }
  const_iterator end() const { return {this, size()}; }

  uint64_t incarnation = 0;
  // The rows of all queries, end to end. Query i has those from starts[i] up to starts[i + 1].
  Entities entities;
  std::vector<size_t> starts;
  // Per query, how many entities match.
  std::vector<uint32_t> counts;
  // The queries around an id that is not in the world, ascending.
  std::vector<size_t> unknown_centers;
  std::optional<uint64_t> tick;
};

// Of the entities asked for by id, those that exist, in the order asked.
struct Found : Entities {
  uint64_t incarnation = 0;
  // The positions in the request of the others.
  std::vector<size_t> missing;
  std::optional<uint64_t> tick;
};

// A whole world at one moment, or one chunk of that.
struct Snapshot : Entities {
  uint64_t incarnation = 0;
  // How many rows the whole scan has.
  size_t total = 0;
  std::optional<uint64_t> tick;
};

// An entity as seen from a subject. Distance and offset are NaN unless they were asked for.
struct Neighbor {
  Row entity;
  double distance = 0;
  Point offset;
};

class Neighborhood;

// The neighbors of every subject, at one moment.
struct Neighborhoods {
  using value_type = Neighborhood;
  using const_iterator = internal::IndexIterator<Neighborhoods, Neighborhood>;

  size_t size() const { return subjects.size(); }
  bool empty() const { return subjects.empty(); }
  Neighborhood operator[](size_t subject) const;
  const_iterator begin() const { return {this, 0}; }
  const_iterator end() const { return {this, size()}; }

  uint64_t incarnation = 0;
  // Every subject and every neighbor, once. `subjects` and `neighbors` are rows of this table.
  Entities entities;
  std::vector<uint32_t> subjects;
  // Subject i has the values from starts[i] up to starts[i + 1] of the columns below.
  std::vector<size_t> starts;
  std::vector<uint32_t> neighbors;
  std::vector<double> distance, dx, dy;
  std::optional<uint64_t> tick;
  // In a volume, beside dx.
  std::vector<double> dz;
  // In place of the lists, if sums or only counts were asked for: each subject's count, and for
  // each sum a value per subject.
  std::vector<uint32_t> counts;
  std::vector<std::vector<double>> sums;
};

// One subject and its neighbors.
class Neighborhood {
 public:
  using value_type = Neighbor;
  using const_iterator = internal::IndexIterator<Neighborhood, Neighbor>;

  Neighborhood(const Neighborhoods& all, size_t index) : all_(&all), index_(index) {}

  Row subject() const { return all_->entities[all_->subjects[index_]]; }
  // How many neighbors it has, whether or not they are listed.
  size_t count() const { return all_->counts.empty() ? size() : all_->counts[index_]; }
  // The i-th of NeighborsOptions::sums.
  double sum(size_t i) const { return all_->sums[i][index_]; }

  size_t size() const { return all_->starts[index_ + 1] - all_->starts[index_]; }
  bool empty() const { return size() == 0; }
  Neighbor operator[](size_t i) const {
    const size_t pair = all_->starts[index_] + i;
    return {all_->entities[all_->neighbors[pair]], internal::ValueOrNan(all_->distance, pair),
            internal::PointAt(all_->dx, all_->dy, all_->dz, pair)};
  }
  const_iterator begin() const { return {this, 0}; }
  const_iterator end() const { return {this, size()}; }

 private:
  const Neighborhoods* all_;
  size_t index_;
};

inline Neighborhood Neighborhoods::operator[](size_t subject) const { return {*this, subject}; }

// Every pair of entities that touch, at one moment. Each comes once, with the lower id first.
struct OverlappingPairs {
  using value_type = std::pair<Row, Row>;
  using const_iterator = internal::IndexIterator<OverlappingPairs, value_type>;

  size_t size() const { return lower.size(); }
  bool empty() const { return lower.empty(); }
  value_type operator[](size_t pair) const {
    return {entities[lower[pair]], entities[higher[pair]]};
  }
  const_iterator begin() const { return {this, 0}; }
  const_iterator end() const { return {this, size()}; }

  uint64_t incarnation = 0;
  // Every entity that is in a pair, once. `lower` and `higher` are rows of this table.
  Entities entities;
  std::vector<uint32_t> lower, higher;
  std::optional<uint64_t> tick;
};

}  // namespace nearfield
