// Boost.Geometry's R-tree, changed in place: a move is a removal and an insertion.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tests/bench/boost_system.h"
#include "tests/bench/contenders.h"
#include "tests/bench/peer.h"
#include "tests/bench/system.h"

namespace nearfield::bench {
namespace {

template <typename Parameters>
class BoostUpdated final : public BoostSystem<LiveSystem, Parameters> {
 public:
  void Insert(Columns entities) override {
    for (size_t row = 0; row < entities.size(); ++row) {
      const Entity entity = EntityAt(entities, row);
      by_id_.emplace(entity.id, entity);
      this->tree_.insert(entity);
    }
  }

  void Move(Columns entities) override {
    for (size_t row = 0; row < entities.size(); ++row) {
      Entity& entity = by_id_.at(entities.ids[row]);
      this->tree_.remove(entity);
      entity = EntityAt(entities, row);
      this->tree_.insert(entity);
    }
  }

  void Remove(std::span<const uint64_t> ids) override {
    for (const uint64_t id : ids) this->tree_.remove(by_id_.extract(id).mapped());
  }

 private:
  // The tree finds an entity only by its position.
  absl::flat_hash_map<uint64_t, Entity> by_id_;
};

}  // namespace

std::vector<Contender> BoostUpdatedContenders() {
  return {
      // Of the three splitting rules with nodes of 8 to 64, the fastest to insert, move and query.
      {"boost-updated", "linear<16>", Make<BoostUpdated<bgi::linear<16>>>},
      {"boost-updated", "quadratic<32>", Make<BoostUpdated<bgi::quadratic<32>>>},
      {"boost-updated", "rstar<16>", Make<BoostUpdated<bgi::rstar<16>>>},
  };
}

}  // namespace nearfield::bench
