#include "server/entities/stored_entity.h"

#include <algorithm>
#include <bit>
#include <cstring>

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

  void Copy(CellColumn column, Buffer<Word>& to) const {
    Word* out = Extend(to, size());
    if (cells.size() == 1 && cells[0]->Has(column)) {
      const Word* const line = cells[0]->Line(column);
      const size_t stride = cells[0]->stride();
      for (const Hit hit : hits) *out++ = line[hit / kLanes * stride + hit % kLanes];
      return;
    }
    for (size_t i = 0; i < size(); ++i) out[i] = cell(i).Get(column, slot(i));
  }
};

struct WholeCell {
  const Cell& whole;
  Cells cells;

  size_t size() const { return whole.size(); }
  const Cell& cell(size_t /*i*/) const { return whole; }
  Slot slot(size_t i) const { return static_cast<Slot>(i); }

  void Copy(CellColumn column, Buffer<Word>& to) const {
    const size_t count = size();
    Word* out = Extend(to, count);
    if (!whole.Has(column)) return void(std::fill_n(out, count, Word{0}));
    const Word* line = whole.Line(column);
    for (size_t packs = count / kLanes; packs-- > 0; line += whole.stride(), out += kLanes) {
      std::memcpy(out, line, kLanes * sizeof(Word));
    }
    std::memcpy(out, line, count % kLanes * sizeof(Word));
  }
};

template <typename Rows>
void AppendRows(const Rows& rows, const IdTable& ids, const Columns& columns, EntityTable& table) {
  const size_t count = rows.size();
  if (ids.type() == IdType::kInt) {
    rows.Copy(CellColumn::kKey, table.ids.integers);
  } else {
    for (size_t i = 0; i < count; ++i) table.ids.Add(ids.IdOf(rows.cell(i).key(rows.slot(i))));
  }
  if (columns.position &&
      (table.has_boxes() || std::ranges::any_of(rows.cells, &Cell::holds_boxes))) {
    for (size_t i = 0; i < count; ++i) table.AddPosition(rows.cell(i).position(rows.slot(i)));
  } else if (columns.position) {
    for (const Column& column : kLowCorner) rows.Copy(column.in_cell, table[column]);
  }
  for (const Column& column : kAttributes) {
    if (columns.Has(column)) rows.Copy(column.in_cell, table[column]);
  }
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
