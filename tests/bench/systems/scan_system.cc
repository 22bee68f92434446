// No index at all: each query tests every entity.

#include <cstdint>
#include <memory>
#include <span>

#include "tests/bench/systems/peer.h"
#include "tests/bench/systems/systems.h"

namespace nearfield::bench {
namespace {

template <typename Entity>
class Scan final : public Peer<Scan<Entity>, Entity, LiveSystem> {
 public:
  void Insert(Columns entities) override { table_.Insert(entities); }
  void Move(Columns entities) override { table_.Move(entities); }
  void Remove(std::span<const uint64_t> ids) override {
    for (const uint64_t id : ids) table_.Remove(id);
  }

  void ForEachEntity(const auto& visit) const {
    for (const Entity& entity : table_.entities()) visit(entity);
  }

  void Search(const typename Entity::Range& range, const auto& on_match) const {
    for (const Entity& entity : table_.entities()) {
      if (range.Holds(entity)) on_match(entity.id);
    }
  }

 private:
  EntityTable<Entity> table_;
};

}  // namespace

std::unique_ptr<LiveSystem> MakeScan(Kind kind) {
  if (kind == Kind::kBoxes) return std::make_unique<Scan<BoxEntity>>();
  if (kind == Kind::kPoints3d) return std::make_unique<Scan<Point3dEntity>>();
  return std::make_unique<Scan<PointEntity>>();
}

}  // namespace nearfield::bench
