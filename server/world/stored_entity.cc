#include "server/world/stored_entity.h"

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

// `cell_of` and `slot_of` give the place of each of `count` entities.
template <typename CellOfRow, typename SlotOfRow>
void AppendRows(size_t count, CellOfRow cell_of, SlotOfRow slot_of, const IdTable& ids,
                const Columns& columns, EntityTable& table) {
  const auto copy = [&]<typename T>(Column column, Buffer<T>& to) {
    T* out = Extend(to, count);
    for (size_t i = 0; i < count; ++i) out[i] = cell_of(i).template Get<T>(column, slot_of(i));
  };
  if (ids.type() == IdType::kInt) {
    copy(Column::kKey, table.ids.integers);
  } else {
    for (size_t i = 0; i < count; ++i) table.ids.Add(ids.IdOf(cell_of(i).key(slot_of(i))));
  }
  if (columns.position) {
    bool boxes = table.has_boxes();
    for (size_t i = 0; i < count; ++i) boxes |= cell_of(i).holds_boxes();
    if (boxes) {
      for (size_t i = 0; i < count; ++i) table.AddPosition(cell_of(i).position(slot_of(i)));
    } else {
      copy(Column::kX, table.x);
      copy(Column::kY, table.y);
    }
  }
  if (columns.tags) copy(Column::kTags, table.tags);
  if (columns.ttl) copy(kTtlColumn, table.ttl_seconds);
  if (columns.owner) copy(kOwnerColumn, table.owners);
  for (size_t i = 0; columns.data && i < count; ++i) {
    table.data.Add(StoredData(cell_of(i), slot_of(i)).view());
  }
}

}  // namespace

StoredData::StoredData(const Cell& cell, Slot slot)
    : words_{cell.Get(kFirstColumn, slot), cell.Get(kSecondColumn, slot)} {}

std::string_view StoredData::view() const {
  const uint64_t last = words_[1] >> kLastByte;
  if (last != kOnHeap) return {reinterpret_cast<const char*>(words_.data()), last};
  return {std::bit_cast<const char*>(words_[0]), static_cast<uint32_t>(words_[1])};
}

void StoredData::Set(Cell& cell, Slot slot, std::string_view data) {
  const StoredData old(cell, slot);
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
}

void AppendEntities(Cells cells, std::span<const Hit> hits, const IdTable& ids,
                    const Columns& columns, EntityTable& table) {
  AppendRows(
      hits.size(), [&](size_t i) -> const Cell& { return CellOf(hits[i], cells); },
      [&](size_t i) { return SlotOf(hits[i]); }, ids, columns, table);
}

void AppendEntities(const Cell& cell, const IdTable& ids, const Columns& columns,
                    EntityTable& table) {
  if (columns.data && !StoredData::MayBeIn(cell)) {
    table.data.AddEmpty(cell.size());
    Columns others = columns;
    others.data = false;
    return AppendEntities(cell, ids, others, table);
  }
  AppendRows(
      cell.size(), [&](size_t) -> const Cell& { return cell; },
      [](size_t i) { return static_cast<Slot>(i); }, ids, columns, table);
}

}  // namespace nearfield::server
