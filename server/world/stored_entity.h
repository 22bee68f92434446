// How an entity's attributes lie in the columns of its cell. Hold the cell's lock to use these.

#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "server/index/cell.h"
#include "server/index/scan.h"
#include "server/world/entity_table.h"
#include "server/world/id_table.h"

namespace nearfield::server {

// Both in seconds, and both 0 for an entity that lives for ever.
inline constexpr Column kTtlColumn = PayloadColumn(0);
inline constexpr Column kDeadlineColumn = PayloadColumn(1);

inline constexpr Column kOwnerColumn = PayloadColumn(4);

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
  static constexpr Column kFirstColumn = PayloadColumn(2);
  static constexpr Column kSecondColumn = PayloadColumn(3);

  std::array<uint64_t, 2> words_;
};

// Appends a row for each of `hits`: the id, and the entity's own columns among `columns`.
void AppendEntities(Cells cells, std::span<const Hit> hits, const IdTable& ids,
                    const Columns& columns, EntityTable& table);

// The same for every entity of `cell`.
void AppendEntities(const Cell& cell, const IdTable& ids, const Columns& columns,
                    EntityTable& table);

}  // namespace nearfield::server
