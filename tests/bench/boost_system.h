// Queries on Boost.Geometry's R-tree, which are the same however the tree is kept up to date.
//
//   class Updated : public BoostSystem<LiveSystem, boost::geometry::index::quadratic<16>> {...};
//
// Not thread-safe.

#pragma once

#include <boost/geometry/algorithms/comparable_distance.hpp>
#include <boost/geometry/geometries/box.hpp>
#include <boost/geometry/geometries/register/point.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/geometry/strategies/strategies.hpp>
#include <boost/iterator/function_output_iterator.hpp>
#include <cstddef>
#include <iterator>
#include <vector>

#include "tests/bench/peer.h"
#include "tests/bench/system.h"

BOOST_GEOMETRY_REGISTER_POINT_2D(nearfield::bench::Entity, double, cs::cartesian, x, y)

namespace nearfield::bench {

namespace bgi = boost::geometry::index;

template <typename Interface, typename Parameters>
class BoostSystem : public Interface {
 public:
  void FindNeighbors(double radius) override {
    // Asking in the order of the leaves keeps the nodes that each query needs in cache.
    subjects_.clear();
    tree_.query(bgi::satisfies([](const Entity&) { return true; }), std::back_inserter(subjects_));
    neighbors_.Clear();
    for (const Entity& subject : subjects_) {
      Search(subject, radius, [&](const Entity& match) {
        if (match.id != subject.id) neighbors_.Add(match.id);
      });
      neighbors_.EndQuery();
    }
  }

  void ReadNeighbors(Digest& digest) const override {
    neighbors_.Read([&](size_t query) { return subjects_[query].id; }, digest);
  }

  void Query(Columns centers, double radius) override {
    matches_.Clear();
    for (size_t row = 0; row < centers.size(); ++row) {
      Search(EntityAt(centers, row), radius, [&](const Entity& match) { matches_.Add(match.id); });
      matches_.EndQuery();
    }
  }

  void ReadMatches(Columns centers, Digest& digest) const override {
    matches_.Read([&](size_t query) { return centers.ids[query]; }, digest);
  }

 protected:
  // Spares each removal the default comparison of coordinates.
  struct SameId {
    bool operator()(const Entity& a, const Entity& b) const { return a.id == b.id; }
  };
  using Tree = bgi::rtree<Entity, Parameters, bgi::indexable<Entity>, SameId>;

  Tree tree_;

 private:
  // The tree knows no circles, so this searches the square around one and drops the corners.
  void Search(const Entity& center, double radius, const auto& on_match) const {
    const double reach = radius * (1 + 1e-9);  // So that rounding cannot cut off the circle's edge.
    const boost::geometry::model::box<Entity> square({center.x - reach, center.y - reach},
                                                     {center.x + reach, center.y + reach});
    const auto keep_if_within = [&](const Entity& entity) {
      const double dx = entity.x - center.x;
      const double dy = entity.y - center.y;
      if (dx * dx + dy * dy <= radius * radius) on_match(entity);
    };
    tree_.query(bgi::intersects(square), boost::make_function_output_iterator(keep_if_within));
  }

  std::vector<Entity> subjects_;
  Answers neighbors_;
  Answers matches_;
};

}  // namespace nearfield::bench
