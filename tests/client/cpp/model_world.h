// What a world should hold and answer, worked out by brute force, for tests through the client.
//
//   ModelWorld model = RandomModel({.size = 1000});
//   ASSERT_OK(model.PutInto(world));
//   EXPECT_EQ(Records(Must(world.Query(circle, options))), model.Query(circle, options));
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <ostream>
#include <random>
#include <string>
#include <vector>

#include "nearfield/client.h"

namespace nearfield::test {

// An entity, or a row of an answer with 0 in the columns that were not asked for.
struct Record {
  bool operator==(const Record&) const = default;

  Id id;
  Box box;
  uint64_t tags = 0;
  std::string data;
  double ttl_seconds = 0;
  double distance = 0;
  Point offset;
};

std::ostream& operator<<(std::ostream& out, const Record& record);

Record RecordOf(Row row);
Record RecordOf(const Neighbor& neighbor);

template <typename Container>
std::vector<Record> Records(const Container& rows) {
  std::vector<Record> records;
  records.reserve(rows.size());
  for (const auto& row : rows) records.push_back(RecordOf(row));
  return records;
}

struct ModelWorld {
  // In id order, unless the options or the range ask for distance.
  std::vector<Record> Query(const Range& range, const QueryOptions& options = {}) const;
  std::vector<Record> Scan(const ScanOptions& options = {}) const;

  // Returns once all is applied.
  absl::Status PutInto(const World& world) const;

  std::map<Id, Record> entities;
  // The side of a wrapping world that starts at the origin. Not for box queries.
  std::optional<double> wrap;
};

// Coordinates are quarters from 0 to 100, so that the arithmetic is exact, and ties and entities on
// the edge of a range are common.
class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  uint32_t Below(size_t limit) { return random_() % limit; }
  double Length(int limit) { return Below(4 * limit) / 4.0; }
  Point AnyPoint() { return {Length(100), Length(100)}; }
  Box AnyBox(int max_side);
  std::string Bytes(size_t size);

 private:
  std::mt19937_64 random_;
};

// The id of the entity with this number.
Id NumberedId(IdType type, uint64_t number);

struct ModelOptions {
  size_t size = 0;
  uint64_t seed = 1;
  IdType id_type = IdType::kInt;
  // One entity in so many is a box, or none if 0.
  size_t box_every = 0;
  size_t max_data = 8;
};

// Entities numbered from 0, with three tag bits, data and a long time to live.
ModelWorld RandomModel(const ModelOptions& options);

}  // namespace nearfield::test
