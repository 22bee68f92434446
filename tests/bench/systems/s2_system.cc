// S2's point index, a B-tree in the order of a curve that fills the sphere, both changed in place
// and filled afresh for each tick.

#include <s2/s2cap.h>
#include <s2/s2closest_point_query.h>
#include <s2/s2point_index.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tests/bench/systems/peer.h"
#include "tests/bench/systems/systems.h"

namespace nearfield::bench {
namespace {

S2Point ToS2(const Spot3d& spot) { return {spot[0], spot[1], spot[2]}; }

template <typename Interface>
class S2Index : public Peer<S2Index<Interface>, Point3dEntity, Interface> {
 public:
  explicit S2Index(S2Search search) : search_(search) {}

  void ForEachEntity(const auto& visit) const {
    for (Index::Iterator at(&index_); !at.done(); at.Next()) visit(EntityAt(at));
  }

  void Search(const Sphere& sphere, const auto& on_match) const {
    const S2Cap cap(ToS2(sphere.center), S1ChordAngle::FromLength2(sphere.squared_limit));
    if (search_ == S2Search::kCells) {
      cells_.clear();
      cap.GetCellUnionBound(&cells_);
      Index::Iterator at(&index_);
      for (const S2CellId cell : cells_) {
        const S2CellId last = cell.range_max();
        for (at.Seek(cell.range_min()); !at.done() && at.id() <= last; at.Next()) {
          if (sphere.Holds(EntityAt(at))) on_match(at.data());
        }
      }
    } else {
      ClosestPoints::PointTarget target(cap.center());
      query_.mutable_options()->set_inclusive_max_distance(cap.radius());
      query_.FindClosestPoints(&target, &results_);
      for (const ClosestPoints::Result& result : results_) on_match(result.data());
    }
  }

 protected:
  using Index = S2PointIndex<uint64_t>;

  // After any change to the index.
  void RenewQuery() { query_.ReInit(); }

  Index index_;

 private:
  using ClosestPoints = S2ClosestPointQuery<uint64_t>;

  static Point3dEntity EntityAt(const Index::Iterator& at) {
    return {{at.point().x(), at.point().y(), at.point().z()}, at.data()};
  }

  const S2Search search_;
  // These keep their memory from one search to the next.
  mutable ClosestPoints query_{&index_};
  mutable std::vector<ClosestPoints::Result> results_;
  mutable std::vector<S2CellId> cells_;
};

// A move is a removal and an insertion.
class S2Updated final : public S2Index<LiveSystem> {
 public:
  using S2Index::S2Index;

  void Insert(Columns entities) override {
    for (size_t row = 0; row < entities.size(); ++row) {
      const auto [spot, id] = Point3dEntity::At(entities, row);
      by_id_.emplace(id, ToS2(spot));
      index_.Add(ToS2(spot), id);
    }
    RenewQuery();
  }

  void Move(Columns entities) override {
    for (size_t row = 0; row < entities.size(); ++row) {
      const auto [spot, id] = Point3dEntity::At(entities, row);
      S2Point& point = by_id_.at(id);
      index_.Remove(point, id);
      point = ToS2(spot);
      index_.Add(point, id);
    }
    RenewQuery();
  }

  void Remove(std::span<const uint64_t> ids) override {
    for (const uint64_t id : ids) index_.Remove(by_id_.extract(id).mapped(), id);
    RenewQuery();
  }

 private:
  // The index finds an entity only by its position.
  absl::flat_hash_map<uint64_t, S2Point> by_id_;
};

class S2Rebuilt final : public S2Index<System> {
 public:
  using S2Index::S2Index;

  void Insert(Columns entities) override { table_.Insert(entities); }
  void Move(Columns entities) override { table_.Move(entities); }

  void FindNeighbors(const Survey& survey) override {
    index_.Clear();
    for (const auto& [spot, id] : table_.entities()) index_.Add(ToS2(spot), id);
    RenewQuery();
    S2Index::FindNeighbors(survey);
  }

 private:
  EntityTable<Point3dEntity> table_;
};

}  // namespace

std::unique_ptr<LiveSystem> MakeS2Updated(S2Search search) {
  return std::make_unique<S2Updated>(search);
}

std::unique_ptr<System> MakeS2Rebuilt(S2Search search) {
  return std::make_unique<S2Rebuilt>(search);
}

}  // namespace nearfield::bench
