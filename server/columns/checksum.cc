#include "server/columns/checksum.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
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
    AddWord(bytes.size());
    AddWords(bytes);
  }

  // The last is filled up with zeros.
  void AddWords(std::string_view bytes) {
    static_assert(std::endian::native == std::endian::little);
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

// Each step of a hash waits for the one before, so several rows' take turns.
constexpr size_t kRowsAtOnce = 6;

// The hashes of the rows from `first`, up to and with their data. Past the end, the last repeats.
std::array<Hash, kRowsAtOnce> BeginRows(const EntityTable& table, size_t first) {
  std::array<Hash, kRowsAtOnce> hashes;
  std::array<std::string_view, kRowsAtOnce> data;
  size_t shortest = SIZE_MAX;
  for (size_t i = 0; i < kRowsAtOnce; ++i) {
    const size_t row = std::min(first + i, table.size() - 1);
    Hash& hash = hashes[i];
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
    data[i] = table.data[row];
    hash.AddWord(data[i].size());
    shortest = std::min(shortest, data[i].size());
  }
  size_t done = 0;
  for (; done + sizeof(uint64_t) <= shortest; done += sizeof(uint64_t)) {
#pragma GCC unroll 8
    for (size_t i = 0; i < kRowsAtOnce; ++i) {
      uint64_t word = 0;
      std::memcpy(&word, &data[i][done], sizeof(word));
      hashes[i].AddWord(word);
    }
  }
  for (size_t i = 0; i < kRowsAtOnce; ++i) hashes[i].AddWords(data[i].substr(done));
  return hashes;
}

}  // namespace

uint64_t Checksum(const EntityTable& table) {
  // These come first, whatever they hold. The others count only where they are not 0.
  constexpr ColumnSet kAlways = (ColumnSet::From(kX, kMaxY) - kZ) | kTags;
  const ColumnSet held = table.filled() | (table[kZ].empty() ? ColumnSet() : kMaxZ);
  const ColumnSet others = (ColumnSet::With(Column::kHashed) & held) - kAlways - kOutline;
  uint64_t sum = 0;
  std::array<Hash, kRowsAtOnce> begun;
  for (size_t row = 0; row < table.size(); ++row) {
    if (row % kRowsAtOnce == 0) begun = BeginRows(table, row);
    Hash hash = begun[row % kRowsAtOnce];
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
