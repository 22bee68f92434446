// The grid that people write first: a hash map of cells, each a hash map of its entities.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "tests/bench/systems/peer.h"
#include "tests/bench/systems/systems.h"

namespace nearfield::bench {
namespace {

class MapGrid final : public Peer<MapGrid, PointEntity, LiveSystem> {
 public:
  explicit MapGrid(double cell_size) : cells_in_unit_(1 / cell_size) {}

  void Insert(Columns entities) override {
    for (size_t row = 0; row < entities.size(); ++row) {
      const Spot spot = {entities.x[row], entities.y[row]};
      const Address address = AddressOf(spot);
      addresses_.emplace(entities.ids[row], address);
      cells_[address].emplace(entities.ids[row], spot);
    }
  }

  void Move(Columns entities) override {
    for (size_t row = 0; row < entities.size(); ++row) {
      const uint64_t id = entities.ids[row];
      const Spot spot = {entities.x[row], entities.y[row]};
      const Address to = AddressOf(spot);
      const Address from = std::exchange(addresses_.at(id), to);
      if (from != to) cells_.at(from).erase(id);
      cells_[to][id] = spot;
    }
  }

  void Remove(std::span<const uint64_t> ids) override {
    for (const uint64_t id : ids) cells_.at(addresses_.extract(id).mapped()).erase(id);
  }

  void ForEachEntity(const auto& visit) const {
    std::vector<Address> in_order;
    in_order.reserve(cells_.size());
    for (const auto& [address, cell] : cells_) in_order.push_back(address);
    std::ranges::sort(in_order);
    for (const Address& address : in_order) {
      for (const auto& [id, spot] : cells_.at(address)) visit(PointEntity{spot.x, spot.y, id});
    }
  }

  void Search(const Window& window, const auto& on_match) const {
    const auto [first_row, first_column] = AddressOf(window.min);
    const auto [last_row, last_column] = AddressOf(window.max);
    for (int64_t row = first_row; row <= last_row; ++row) {
      for (int64_t column = first_column; column <= last_column; ++column) {
        const auto cell = cells_.find(Address(row, column));
        if (cell == cells_.end()) continue;
        for (const auto& [id, spot] : cell->second) {
          if (window.Holds(PointEntity{spot.x, spot.y})) on_match(id);
        }
      }
    }
  }

 private:
  using Address = std::pair<int64_t, int64_t>;  // Row and column.

  Address AddressOf(Spot spot) const {
    return {std::floor(spot.y * cells_in_unit_), std::floor(spot.x * cells_in_unit_)};
  }

  const double cells_in_unit_;
  absl::flat_hash_map<uint64_t, Address> addresses_;
  absl::flat_hash_map<Address, absl::flat_hash_map<uint64_t, Spot>> cells_;
};

}  // namespace

std::unique_ptr<LiveSystem> MakeMapGrid(double cell_size) {
  return std::make_unique<MapGrid>(cell_size);
}

}  // namespace nearfield::bench
