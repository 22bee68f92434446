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
