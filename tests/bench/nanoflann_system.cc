// nanoflann's k-d tree, built afresh for each tick.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <nanoflann.hpp>
#include <numeric>
#include <vector>

#include "tests/bench/contenders.h"
#include "tests/bench/peer.h"
#include "tests/bench/system.h"

namespace nearfield::bench {
namespace {

// NOLINTBEGIN(readability-identifier-naming): nanoflann chooses these methods' names.
struct Dataset {
  size_t kdtree_get_point_count() const { return entities.size(); }
  double kdtree_get_pt(uint32_t index, size_t axis) const {
    return axis == 0 ? entities[index].x : entities[index].y;
  }
  bool kdtree_get_bbox(auto& /*box*/) const { return false; }

  std::vector<Entity> entities;
};

// Passes matches straight on, where radiusSearch would first list them with their distances.
template <typename OnMatch>
struct ResultSet {
  bool addPoint(double /*squared_distance*/, uint32_t index) {
    on_match(index);
    return true;
  }
  double worstDist() const { return squared_limit; }
  bool full() const { return true; }

  double squared_limit;
  OnMatch on_match;
};
// NOLINTEND(readability-identifier-naming)

// nanoflann keeps what is strictly nearer than its limit, and our circles include their edge.
double SquaredLimit(double radius) {
  return std::nextafter(radius * radius, std::numeric_limits<double>::infinity());
}

template <int LeafSize>
class Nanoflann final : public System {
 public:
  void Insert(Columns entities) override { table_.Insert(entities); }
  void Move(Columns entities) override { table_.Move(entities); }

  void FindNeighbors(double radius) override {
    Build();
    const double squared_limit = SquaredLimit(radius);
    neighbors_.Clear();
    for (const Entity& subject : dataset_.entities) {
      Search(subject, squared_limit, [&](uint32_t index) {
        const uint64_t id = dataset_.entities[index].id;
        if (id != subject.id) neighbors_.Add(id);
      });
      neighbors_.EndQuery();
    }
  }

  void ReadNeighbors(Digest& digest) const override {
    neighbors_.Read([&](size_t query) { return dataset_.entities[query].id; }, digest);
  }

  void Query(Columns centers, double radius) override {
    const double squared_limit = SquaredLimit(radius);
    matches_.Clear();
    for (size_t row = 0; row < centers.size(); ++row) {
      Search(EntityAt(centers, row), squared_limit,
             [&](uint32_t index) { matches_.Add(dataset_.entities[index].id); });
      matches_.EndQuery();
    }
  }

  void ReadMatches(Columns centers, Digest& digest) const override {
    matches_.Read([&](size_t query) { return centers.ids[query]; }, digest);
  }

 private:
  using Tree = nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Dataset>,
                                                   Dataset, 2>;

  // Leaves the entities in the order of the leaves, so that scanning a leaf reads adjacent memory
  // and consecutive subjects visit the same nodes.
  void Build() {
    dataset_.entities = table_.entities();
    tree_.buildIndex();
    for (size_t i = 0; i < tree_.vAcc.size(); ++i) {
      dataset_.entities[i] = table_.entities()[tree_.vAcc[i]];
    }
    std::iota(tree_.vAcc.begin(), tree_.vAcc.end(), 0);
  }

  template <typename OnMatch>
  void Search(const Entity& center, double squared_limit, OnMatch on_match) const {
    ResultSet<OnMatch> results{squared_limit, on_match};
    const std::array<double, 2> point = {center.x, center.y};
    tree_.findNeighbors(results, point.data(), nanoflann::SearchParams());
  }

  EntityTable table_;
  Dataset dataset_;
  Tree tree_{2, dataset_, nanoflann::KDTreeSingleIndexAdaptorParams{LeafSize}};
  Answers neighbors_;
  Answers matches_;
};

}  // namespace

std::vector<Contender> NanoflannContenders() {
  // The fastest of the sizes from 10 to 256.
  return {{"nanoflann", "leaves of 32", Make<Nanoflann<32>>}};
}

}  // namespace nearfield::bench
