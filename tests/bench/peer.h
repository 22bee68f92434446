// The bookkeeping that a tree library leaves to its user: finding an entity by id, and writing
// answers down.
//
//   answers.Clear();
//   for (const Entity& match : matches) answers.Add(match.id);
//   answers.EndQuery();
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tests/bench/system.h"

namespace nearfield::bench {

struct Entity {
  double x;
  double y;
  uint64_t id;
};

inline Entity EntityAt(Columns columns, size_t row) {
  return {columns.x[row], columns.y[row], columns.ids[row]};
}

// The latest position of each entity, from which a static tree is built.
class EntityTable {
 public:
  void Insert(Columns columns) {
    for (size_t row = 0; row < columns.size(); ++row) {
      slots_.emplace(columns.ids[row], entities_.size());
      entities_.push_back(EntityAt(columns, row));
    }
  }

  void Move(Columns columns) {
    for (size_t row = 0; row < columns.size(); ++row) {
      entities_[slots_.at(columns.ids[row])] = EntityAt(columns, row);
    }
  }

  const std::vector<Entity>& entities() const { return entities_; }

 private:
  absl::flat_hash_map<uint64_t, size_t> slots_;
  std::vector<Entity> entities_;
};

// The ids that a run of queries found. Keeps its memory from one run to the next.
class Answers {
 public:
  void Clear() {
    ids_.clear();
    ends_.clear();
  }

  void Add(uint64_t id) { ids_.push_back(id); }
  void EndQuery() { ends_.push_back(ids_.size()); }

  // `subject_of(query)` gives the id on whose behalf that query was asked.
  void Read(const auto& subject_of, Digest& digest) const {
    size_t next = 0;
    for (size_t query = 0; query < ends_.size(); ++query) {
      for (; next < ends_[query]; ++next) digest.Add(subject_of(query), ids_[next]);
    }
  }

 private:
  std::vector<uint64_t> ids_;
  std::vector<size_t> ends_;
};

}  // namespace nearfield::bench
