// How an entity's attributes lie in the columns of its cell. Hold the cell's lock to use these.

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "server/columns/entity_table.h"
#include "server/entities/id_table.h"
#include "server/index/cell.h"
#include "server/index/scan.h"

namespace nearfield::server {

// An entity's data. Up to 15 bytes lie in two columns; more lie on the heap, and the columns point
// there.
class StoredData {
 public:
  StoredData(const Cell& cell, Slot slot);

  // Valid as long as this object, and while the cell stays locked.
  std::string_view view() const;

  // Replaces the data, and frees what it had on the heap. Returns how much longer it now is.
  static int64_t Set(Cell& cell, Slot slot, std::string_view data);

  static bool MayBeIn(const Cell& cell) { return cell.Has(kSecondColumn); }

 private:
  static constexpr CellColumn kFirstColumn = PayloadColumn(0);
  static constexpr CellColumn kSecondColumn = PayloadColumn(1);

  std::array<uint64_t, 2> words_;
};

inline const Outline* OutlineIn(const Cell& cell, Slot slot) {
  return cell.Get<const Outline*>(CellColumn::kOutline, slot);
}

// The cell keeps a share of `outline`, which may be null, in place of the entity's last. Returns
// how many more bytes that takes.
int64_t SetOutline(Cell& cell, Slot slot, const Outline* outline);

// The parts of an entity that are saved apart, a bit for each: its position, its data, and each
// attribute.
using Parts = Word;

constexpr Parts PartOf(const Column& attribute) { return Parts{1} << attribute.index; }
inline constexpr Parts kPositionPart = PartOf(kX);
inline constexpr Parts kDataPart = Parts{1} << kSchema.size();

// In a saved world, the parts of an entity that have changed since the last save. A cell has the
// column only until the next, so moves alone never pay for it: the cell's marks stand for those.
class UnsavedParts {
 public:
  static Parts Of(const Cell& cell, Slot slot) { return cell.Get(kColumn, slot); }
  static void Add(Cell& cell, Slot slot, Parts parts) {
    cell.Set(kColumn, slot, Of(cell, slot) | parts);
  }

  static bool MayBeIn(const Cell& cell) { return cell.Has(kColumn); }
  static void Clear(Cell& cell) { cell.Drop(kColumn); }

 private:
  static constexpr CellColumn kColumn = PayloadColumn(13);
};

// The parts of the entity that are not 0, or may not have been at the last save.
Parts PartsHeld(const Cell& cell, Slot slot);

// The columns that the entities of `cell` have, of those that a table has only where they do.
ColumnSet OptionalColumnsOf(const Cell& cell);
ColumnSet OptionalColumnsOf(Cells cells);

// Appends a row for each of `hits`: the id, and the entity's own columns among `columns`.
void AppendEntities(Cells cells, std::span<const Hit> hits, const IdTable& ids,
                    const Columns& columns, EntityTable& table);

// The same for every entity of `cell`.
void AppendEntities(const Cell& cell, const IdTable& ids, const Columns& columns,
                    EntityTable& table);

}  // namespace nearfield::server
