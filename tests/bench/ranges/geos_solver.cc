// GEOS's STRtree of prepared polygons. Its points are made beforehand, which is not timed.

#include <geos_c.h>

#include <memory>

#include "tests/bench/ranges/problems.h"

namespace nearfield::bench {
namespace {

class ZoneTree {
 public:
  explicit ZoneTree(const Zones& problem) : zones_(problem.rings.size()) {
    for (size_t id = 0; id < zones_.size(); ++id) {
      const auto& ring = problem.rings[id];
      GEOSCoordSequence* const points = GEOSCoordSeq_create_r(geos_, ring.size(), 2);
      for (size_t i = 0; i < ring.size(); ++i)
        GEOSCoordSeq_setXY_r(geos_, points, i, ring[i].first, ring[i].second);
      GEOSGeometry* const polygon =
          GEOSGeom_createPolygon_r(geos_, GEOSGeom_createLinearRing_r(geos_, points), nullptr, 0);
      zones_[id] = {id, polygon, GEOSPrepare_r(geos_, polygon)};
      GEOSSTRtree_insert_r(geos_, tree_, polygon, &zones_[id]);
    }
    for (const auto& [x, y] : problem.points)
      points_.push_back(GEOSGeom_createPointFromXY_r(geos_, x, y));
  }

  ~ZoneTree() {
    GEOSSTRtree_destroy_r(geos_, tree_);
    for (GEOSGeometry* point : points_) GEOSGeom_destroy_r(geos_, point);
    for (const Zone& zone : zones_) {
      GEOSPreparedGeom_destroy_r(geos_, zone.prepared);
      GEOSGeom_destroy_r(geos_, zone.polygon);
    }
    GEOS_finish_r(geos_);
  }

  ZoneTree(const ZoneTree&) = delete;
  ZoneTree& operator=(const ZoneTree&) = delete;

  void Locate(Pairs& answers) {
    answers_ = &answers;
    for (query_ = 0; query_ < points_.size(); ++query_)
      GEOSSTRtree_query_r(geos_, tree_, points_[query_], Test, this);
  }

 private:
  struct Zone {
    size_t id;
    GEOSGeometry* polygon;
    const GEOSPreparedGeometry* prepared;
  };

  static void Test(void* item, void* self) {
    const Zone& zone = *static_cast<Zone*>(item);
    const ZoneTree& tree = *static_cast<ZoneTree*>(self);
    if (GEOSPreparedIntersects_r(tree.geos_, zone.prepared, tree.points_[tree.query_]) == 1)
      tree.answers_->emplace_back(tree.query_, zone.id);
  }

  GEOSContextHandle_t geos_ = GEOS_init_r();
  GEOSSTRtree* tree_ = GEOSSTRtree_create_r(geos_, 10);
  std::vector<Zone> zones_;
  std::vector<GEOSGeometry*> points_;
  size_t query_ = 0;
  Pairs* answers_ = nullptr;
};

}  // namespace

void AddGeos(const Zones& problem, Solvers& solvers) {
  const auto tree = std::make_shared<ZoneTree>(problem);
  solvers.push_back(
      {"geos", "STRtree, prepared", [=](size_t, Pairs& answers) { tree->Locate(answers); }});
}

}  // namespace nearfield::bench
