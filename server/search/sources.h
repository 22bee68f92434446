// What a Searcher can search: a live population, a sorted, indexed snapshot, or in past_source.h a
// moment of the past. They have the same members, and differ in what they lock and in what a key
// means.

#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "server/entities/population.h"
#include "server/entities/stored_entity.h"
#include "server/index/cover.h"
#include "server/index/scan.h"
#include "server/search/snapshot.h"

namespace nearfield::server {

// The entity that a query is around.
struct Center {
  Key key;
  Point point;
};

// The gate must be held.
class LiveSource {
 public:
  // Its cells have the tags and fields that a filter tests.
  static constexpr bool kHasAttributes = true;

  explicit LiveSource(const Population& population) : population_(population) {}

  const Space& space() const { return population_.space(); }
  double spacing() const { return population_.scales().spacing(); }
  const Grid& grid() const { return population_.grid(); }
  size_t size() const { return population_.size(); }
  std::optional<Stamp> stamp() const { return population_.stamp(); }
  bool keys_are_ids() const { return population_.ids().type() == IdType::kInt; }

  // Keeps the entity in its cell until Hold has locked the cells around it, that one among them.
  [[gnu::always_inline]] std::optional<Center> Pin(Id id) {
    pin_.emplace(population_.ids(), id, IdTable::Hash(id));
    if (pin_->found()) {
      pinned_at_ = Population::PositionOf(*pin_);
      return Center{pin_->key(), space().Middle(pinned_at_)};
    }
    pin_.reset();
    return std::nullopt;
  }

  [[gnu::always_inline]] Cover::Result Hold(Cover& cover, const Region& region,
                                            const Range& /*placed*/, size_t tile_limit) {
    Cover::Result result = cover.Lock(population_.grid(), region, tile_limit);
    if (!pin_) return result;
    // A move within a cell needs no stripe, so the pin did not stop one.
    if (result == Cover::Result::kLocked &&
        pin_->location().cell().position(pin_->FindSlot()) != pinned_at_) {
      cover.Unlock();
      result = Cover::Result::kRaced;
    }
    pin_.reset();
    return result;
  }

  bool Extend(Cover& cover, const Box& box) const { return cover.Extend(grid(), box); }

  Id IdOf(Key key) const { return population_.ids().IdOf(key); }
  bool Less(Key a, Key b) const { return IdOf(a) < IdOf(b); }

  ColumnSet OptionalColumns(Cells cells) const { return OptionalColumnsOf(cells); }

  size_t TextBytes(Cells cells, Hit hit, const Columns& columns) const {
    return population_.ids().IdOf(KeyOf(hit, cells)).text.size() +
           (columns.data ? StoredData(CellOf(hit, cells), SlotOf(hit)).view().size() : 0);
  }

  void Append(Cells cells, std::span<const Hit> hits, const Columns& columns,
              EntityTable& table) const {
    AppendEntities(cells, hits, population_.ids(), columns, table);
  }

 private:
  const Population& population_;
  std::optional<IdTable::Hold> pin_;
  Shape pinned_at_;
};

class SnapshotSource {
 public:
  static constexpr bool kHasAttributes = true;

  // `rows` is scratch space.
  SnapshotSource(const Snapshot& snapshot, Buffer<Row>& rows) : snapshot_(snapshot), rows_(rows) {}

  const Space& space() const { return snapshot_.space(); }
  double spacing() const { return snapshot_.scales().spacing(); }
  const Grid& grid() const { return snapshot_.grid(); }
  size_t size() const { return snapshot_.size(); }
  std::optional<Stamp> stamp() const { return snapshot_.stamp(); }
  bool keys_are_ids() const { return false; }

  std::optional<Center> Pin(Id id) const {
    const std::optional<Row> row = snapshot_.Find(id);
    if (!row) return std::nullopt;
    return Center{*row, space().Middle(snapshot_.table().position(*row))};
  }

  Cover::Result Hold(Cover& cover, const Region& region, const Range& /*placed*/,
                     size_t /*tile_limit*/) const {
    cover.Find(snapshot_.grid(), region);
    return Cover::Result::kLocked;
  }

  bool Extend(Cover& cover, const Box& box) const { return cover.Extend(grid(), box); }

  Id IdOf(Key key) const { return snapshot_.table().ids[key]; }
  bool Less(Key a, Key b) const { return a < b; }

  ColumnSet OptionalColumns(Cells /*cells*/) const {
    return snapshot_.table().filled(kOptionalColumns);
  }

  size_t TextBytes(Cells cells, Hit hit, const Columns& columns) const {
    const Key row = KeyOf(hit, cells);
    return snapshot_.table().ids[row].text.size() +
           (columns.data ? snapshot_.table().data[row].size() : 0);
  }

  void Append(Cells cells, std::span<const Hit> hits, const Columns& columns,
              EntityTable& table) const {
    rows_.resize(hits.size());
    for (size_t i = 0; i < hits.size(); ++i) rows_[i] = static_cast<Row>(KeyOf(hits[i], cells));
    table.AppendRows(snapshot_.table(), rows_, columns);
  }

 private:
  const Snapshot& snapshot_;
  Buffer<Row>& rows_;
};

}  // namespace nearfield::server
