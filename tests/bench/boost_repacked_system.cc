// Boost.Geometry's R-tree, bulk-loaded afresh for each tick.

#include <vector>

#include "tests/bench/boost_system.h"
#include "tests/bench/contenders.h"
#include "tests/bench/peer.h"
#include "tests/bench/system.h"

namespace nearfield::bench {
namespace {

// Bulk loading never splits a node, so only the nodes' size matters, not the splitting rule.
template <int NodeSize>
class BoostRepacked final : public BoostSystem<System, bgi::linear<NodeSize>> {
  using Base = BoostSystem<System, bgi::linear<NodeSize>>;

 public:
  void Insert(Columns entities) override { table_.Insert(entities); }
  void Move(Columns entities) override { table_.Move(entities); }

  void FindNeighbors(double radius) override {
    this->tree_ = typename Base::Tree(table_.entities());
    Base::FindNeighbors(radius);
  }

 private:
  EntityTable table_;
};

}  // namespace

std::vector<Contender> BoostRepackedContenders() {
  // The fastest of the sizes from 8 to 128.
  return {{"boost-repacked", "nodes of 32", Make<BoostRepacked<32>>}};
}

}  // namespace nearfield::bench
