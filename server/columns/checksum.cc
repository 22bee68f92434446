#include "server/columns/checksum.h"

#include <bit>
#include <string_view>

namespace nearfield::server {
namespace {

class Hash {
 public:
  uint64_t value() const { return value_; }

  // One step of SplitMix64.
  void AddWord(uint64_t word) {
    uint64_t z = value_ + word + 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    value_ = z ^ z >> 31;
  }

  // Adding 0 turns -0 into 0.
  void AddReal(double value) { AddWord(std::bit_cast<uint64_t>(value + 0.0)); }

  void AddBytes(std::string_view bytes) {
    static_assert(std::endian::native == std::endian::little);
    AddWord(bytes.size());
    for (size_t first = 0; first < bytes.size(); first += sizeof(uint64_t)) {
      uint64_t word = 0;
      bytes.copy(reinterpret_cast<char*>(&word), sizeof(word), first);
      AddWord(word);
    }
  }

  void AddRings(const Rings& rings) {
    AddWord(rings.ring_counts.size());
    for (const uint32_t count : rings.ring_counts) AddWord(count);
    for (const uint32_t count : rings.point_counts) AddWord(count);
    for (const Vertex& point : rings.points) {
      AddReal(point.x);
      AddReal(point.y);
    }
  }

 private:
  uint64_t value_ = 0;
};

}  // namespace

uint64_t Checksum(const EntityTable& table) {
  // These come first, whatever they hold. The others count only where they are not 0.
  constexpr ColumnSet kAlways = (ColumnSet::From(kX, kMaxY) - kZ) | kTags;
  const ColumnSet held = table.filled() | (table[kZ].empty() ? ColumnSet() : kMaxZ);
  const ColumnSet others = (ColumnSet::With(Column::kHashed) & held) - kAlways - kOutline;
  uint64_t sum = 0;
  for (size_t row = 0; row < table.size(); ++row) {
    Hash hash;
    if (const Id id = table.ids[row]; id.is_string()) {
      hash.AddBytes(id.text);
    } else {
      hash.AddWord(id.integer);
    }
    const Box box = table.position(row);
    for (const double coordinate : {box.min.x, box.min.y, box.max.x, box.max.y}) {
      hash.AddReal(coordinate);
    }
    hash.AddWord(table[kTags][row]);
    hash.AddBytes(table.data[row]);
    for (const Column& column : others) {
      const auto value = std::bit_cast<double>(table.ValuesOf(column)[row]);
      if (value == 0) continue;
      hash.AddWord(column.tag);
      hash.AddReal(value);
    }
    if (const Outline* outline = table.outline(row)) {
      hash.AddWord(kOutline.tag);
      hash.AddRings(outline->rings());
    }
    sum += hash.value();
  }
  return sum;
}

}  // namespace nearfield::server
