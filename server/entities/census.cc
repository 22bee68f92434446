#include "server/entities/census.h"

#include <algorithm>

#include "server/index/tile_directory.h"

namespace nearfield::server {

size_t Census::PopulationBytes() const {
  // The id table is three eighths full just after it has doubled.
  constexpr size_t kEntryBytes = 43;
  constexpr size_t kOwnedBytes = 24;
  // What malloc adds to a string id or to long data, and the id's header.
  constexpr size_t kBlockBytes = 24;
  constexpr size_t kNameBytes = 16 + kBlockBytes;
  constexpr size_t kDataColumns = 2;

  const size_t each = kEntryBytes + (columns.Has(kOwner) ? kOwnedBytes : 0) +
                      (longest_id > 0 ? kNameBytes + longest_id : 0);
  const size_t blocks = std::min(entities, data_bytes / (kDataColumns * sizeof(Word)));
  return entities * each + data_bytes + outline_bytes + blocks * kBlockBytes +
         GridBytes((columns & kAttributes).size() + (data_bytes > 0 ? kDataColumns : 0));
}

size_t Census::TableBytes(const Columns& wanted) const {
  const bool outlines = wanted.outline && columns.Has(kOutline);
  const size_t each = wanted.FixedBytes(columns) + longest_id + (outlines ? 2 * sizeof(Word) : 0);
  return entities * each + (wanted.data ? data_bytes : 0) + (outlines ? outline_bytes : 0);
}

size_t Census::GridBytes(size_t attributes) const {
  // With its alignment, and its places in the directory.
  constexpr size_t kTileBytes = sizeof(Tile) + 256;
  constexpr size_t kCellBytes = 64;

  const Extent widest = columns.Has(kMaxX)     ? Extent::kBox
                        : columns.Has(kRadius) ? Extent::kBall
                                               : Extent::kPoint;
  const size_t counted_tiles = std::max(tiles, usual_tiles());
  const size_t cells = std::min(entities, counted_tiles * Tile::kCells);
  // A usual cell has up to half as much again to grow in. Others may have a pack for one entity.
  const size_t sparse_cells = cells - usual_tiles() * Tile::kCells;
  const size_t slots = entities + entities / 2 + sparse_cells * kLanes;
  return counted_tiles * kTileBytes + cells * kCellBytes +
         slots * (CellForm(space, widest).size() + attributes) * sizeof(Word);
}

}  // namespace nearfield::server
