#include "server/entities/stored_entity.h"

#include <algorithm>
#include <bit>

namespace nearfield::server {
namespace {

// The last of the 16 bytes is the length of inline data, or kOnHeap. Then the first word is a
// pointer, and the rest of the second a length.
static_assert(std::endian::native == std::endian::little);
constexpr size_t kMostInline = 15;
constexpr uint64_t kOnHeap = 0xff;
constexpr int kLastByte = 56;

// Each of these names some entities, and copies a column of theirs in the quickest way.

struct SomeHits {
  Cells cells;
  std::span<const Hit> hits;

  size_t size() const { return hits.size(); }
  const Cell& cell(size_t i) const { return CellOf(hits[i], cells); }
  Slot slot(size_t i) const { return SlotOf(hits[i]); }

  void Copy(CellColumn column, Word* out) const {
    for (size_t i = 0; i < size();) {
      const Cell& from = cell(i);
      const CellColumn given = from.form().AsGiven(column);
      const Word* const line = from.Has(given) ? from.Line(given) : nullptr;
      const size_t stride = from.stride();
      for (const Hit first = hits[i]; i < size() && hits[i] >> 32 == first >> 32; ++i) {
        out[i] = line == nullptr ? 0 : line[slot(i) / kLanes * stride + slot(i) % kLanes];
      }
    }
  }
};

struct WholeCell {
  const Cell& whole;
  Cells cells;

  size_t size() const { return whole.size(); }
  const Cell& cell(size_t /*i*/) const { return whole; }
  Slot slot(size_t i) const { return static_cast<Slot>(i); }

  void Copy(CellColumn column, Word* out) const {
    whole.CopyColumn(whole.form().AsGiven(column), out);
  }
};

template <typename Rows>
void AppendRows(const Rows& rows, const IdTable& ids, const Columns& columns, EntityTable& table) {
  const size_t count = rows.size();
  if (ids.type() == IdType::kInt) {
    rows.Copy(CellColumn::kKey, Extend(table.ids.integers, count));
  } else {
    for (size_t i = 0; i < count; ++i) table.ids.Add(ids.IdOf(rows.cell(i).key(rows.slot(i))));
  }
  const ColumnSet held = columns.numbers().empty() ? ColumnSet() : OptionalColumnsOf(rows.cells);
  table.AppendNumbers(count, columns.numbers(), (kStored - kOptionalColumns) | held,
                      [&](const Column& column, Word* out) { rows.Copy(column.in_cell, out); });
  if (!columns.data) return;
  if (std::ranges::none_of(rows.cells,
                           [](const Cell* cell) { return StoredData::MayBeIn(*cell); })) {
    return table.data.AddEmpty(count);
  }
  for (size_t i = 0; i < count; ++i) table.data.Add(StoredData(rows.cell(i), rows.slot(i)).view());
}

}  // namespace

StoredData::StoredData(const Cell& cell, Slot slot)
    : words_{cell.Get(kFirstColumn, slot), cell.Get(kSecondColumn, slot)} {}

std::string_view StoredData::view() const {
  const uint64_t last = words_[1] >> kLastByte;
  if (last != kOnHeap) return {reinterpret_cast<const char*>(words_.data()), last};
  return {std::bit_cast<const char*>(words_[0]), static_cast<uint32_t>(words_[1])};
}

int64_t StoredData::Set(Cell& cell, Slot slot, std::string_view data) {
  const StoredData old(cell, slot);
  const int64_t longer = std::ssize(data) - std::ssize(old.view());
  if (old.words_[1] >> kLastByte == kOnHeap) delete[] old.view().data();

  std::array<uint64_t, 2> words = {};
  if (data.size() > kMostInline) {
    char* copy = new char[data.size()];
    data.copy(copy, data.size());
    words = {std::bit_cast<uint64_t>(copy), kOnHeap << kLastByte | data.size()};
  } else {
    data.copy(reinterpret_cast<char*>(words.data()), data.size());
    words[1] |= uint64_t{data.size()} << kLastByte;
  }
  cell.Set(kFirstColumn, slot, words[0]);
  cell.Set(kSecondColumn, slot, words[1]);
  return longer;
}

int64_t SetOutline(Cell& cell, Slot slot, const Outline* outline) {
  const SharedOutline old = SharedOutline::Adopt(OutlineIn(cell, slot));
  cell.Set(CellColumn::kOutline, slot, SharedOutline(outline).Release());
  const auto bytes = [](const Outline* one) {
    return one == nullptr ? 0 : static_cast<int64_t>(one->bytes());
  };
  return bytes(outline) - bytes(old.get());
}

Parts PartsHeld(const Cell& cell, Slot slot) {
  if (!cell.has_attributes()) return kPositionPart;
  Parts held = kPositionPart | UnsavedParts::Of(cell, slot);
  for (const Column& column : kAttributes) {
    if (cell.Get(column.in_cell, slot) != 0) held |= PartOf(column);
  }
  return StoredData(cell, slot).view().empty() ? held : held | kDataPart;
}

ColumnSet OptionalColumnsOf(const Cell& cell) {
  ColumnSet held = kZ;
  if (cell.holds_boxes()) held |= kHighCorner;
  for (const Column& column : kSparseColumns)
    held |= cell.Has(column.in_cell) ? column : ColumnSet();
  return held & ColumnsIn(cell.form().space());
}

ColumnSet OptionalColumnsOf(Cells cells) {
  ColumnSet held;
  for (const Cell* cell : cells) held |= OptionalColumnsOf(*cell);
  return held;
}

void AppendEntities(Cells cells, std::span<const Hit> hits, const IdTable& ids,
                    const Columns& columns, EntityTable& table) {
  AppendRows(SomeHits{cells, hits}, ids, columns, table);
}

void AppendEntities(const Cell& cell, const IdTable& ids, const Columns& columns,
                    EntityTable& table) {
  const Cell* const only = &cell;
  AppendRows(WholeCell{cell, {&only, 1}}, ids, columns, table);
}

}  // namespace nearfield::server
