#include "tests/client/cpp/model_world.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <variant>

#include "gtest/gtest.h"

namespace nearfield::test {
namespace {

double OrZero(double value) { return std::isnan(value) ? 0 : value; }
Point OrZero(Point point) { return {OrZero(point.x), OrZero(point.y)}; }

Point Middle(const Box& box) { return {(box.min.x + box.max.x) / 2, (box.min.y + box.max.y) / 2}; }
double LengthOf(Point offset) { return std::sqrt(offset.x * offset.x + offset.y * offset.y); }

bool Touch(const Box& a, const Box& b) {
  return a.min.x <= b.max.x && b.min.x <= a.max.x && a.min.y <= b.max.y && b.min.y <= a.max.y;
}

bool Passes(uint64_t tags, const TagFilter& filter) {
  return (filter.any_tags == 0 || (tags & filter.any_tags) != 0) &&
         (tags & filter.all_tags) == filter.all_tags && (tags & filter.no_tags) == 0;
}

Record Keep(const Record& record, const Columns& columns) {
  Record kept{.id = record.id};
  if (columns.position) kept.box = record.box;
  if (columns.tags) kept.tags = record.tags;
  if (columns.data) kept.data = record.data;
  if (columns.ttl) kept.ttl_seconds = record.ttl_seconds;
  if (columns.distance) kept.distance = record.distance;
  if (columns.offset) kept.offset = record.offset;
  return kept;
}

// Every kind of range in one form.
struct Search {
  Point center;
  std::optional<Box> box;
  double radius = INFINITY;
  std::optional<size_t> k;
  std::optional<Id> without;
};

// Empty for a range around an unknown id.
template <typename Query>
std::optional<Search> SearchFor(const Query& query, const ModelWorld& world) {
  Search search;
  if constexpr (std::is_same_v<Query, Box>) {
    search = {Middle(query), query};
  } else if constexpr (requires { query.center; }) {
    search.center = query.center;
  } else {
    if (!world.entities.contains(query.id)) return std::nullopt;
    search = {.center = Middle(world.entities.at(query.id).box), .without = query.id};
  }
  if constexpr (std::is_same_v<Query, BoxAround>) {
    const auto [x, y] = search.center;
    search.box = Box({x - query.half_width, y - query.half_height},
                     {x + query.half_width, y + query.half_height});
  }
  if constexpr (requires { query.radius; }) search.radius = query.radius;
  if constexpr (requires { query.k; }) {
    search.k = query.k;
    search.radius = query.max_distance;
  }
  return search;
}

// The scenarios have the model of these.
template <typename Query>
requires requires(Query query) { query.around; }
std::optional<Search> SearchFor(const Query& /*query*/, const ModelWorld& /*world*/) {
  ADD_FAILURE() << "this model has no segments, cones or polygons";
  return std::nullopt;
}

Point Offset(Point from, const Box& to, std::optional<double> wrap) {
  const Point offset{std::clamp(from.x, to.min.x, to.max.x) - from.x,
                     std::clamp(from.y, to.min.y, to.max.y) - from.y};
  if (!wrap.has_value()) return offset;
  return {std::remainder(offset.x, *wrap), std::remainder(offset.y, *wrap)};
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Record& record) {
  return out << record.id << " at " << record.box.min.x << ',' << record.box.min.y << ','
             << record.box.max.x << ',' << record.box.max.y << " tags " << record.tags << " data "
             << testing::PrintToString(record.data.substr(0, 16)) << " ttl " << record.ttl_seconds
             << " distance " << record.distance << " offset " << record.offset.x << ','
             << record.offset.y;
}

Record RecordOf(Row row) {
  return {.id = row.id(),
          .box = {OrZero(row.box().min), OrZero(row.box().max)},
          .tags = row.tags(),
          .data = std::string(row.data()),
          .ttl_seconds = OrZero(row.ttl_seconds()),
          .distance = OrZero(row.distance()),
          .offset = OrZero(row.offset())};
}

Record RecordOf(const Neighbor& neighbor) {
  Record record = RecordOf(neighbor.entity);
  record.distance = OrZero(neighbor.distance);
  record.offset = OrZero(neighbor.offset);
  return record;
}

std::vector<Record> ModelWorld::Query(const Range& range, const QueryOptions& options) const {
  const std::optional<Search> search =
      std::visit([this](const auto& query) { return SearchFor(query, *this); }, range);
  if (!search.has_value()) return {};

  std::vector<Record> found;
  for (const auto& [id, entity] : entities) {
    const Point offset = Offset(search->center, entity.box, wrap);
    if (LengthOf(offset) > search->radius) continue;
    if (search->box.has_value() && !Touch(*search->box, entity.box)) continue;
    if (id == search->without || !Passes(entity.tags, options.filter)) continue;
    found.push_back(entity);
    found.back().offset = offset;
    found.back().distance = LengthOf(offset);
  }
  if (search->k.has_value() || options.order == Order::kDistance) {
    std::stable_sort(found.begin(), found.end(),
                     [](const Record& a, const Record& b) { return a.distance < b.distance; });
  }
  found.resize(std::min(found.size(), search->k.value_or(SIZE_MAX)));
  if (options.order == Order::kId) {
    std::sort(found.begin(), found.end(),
              [](const Record& a, const Record& b) { return a.id < b.id; });
  }
  for (Record& record : found) record = Keep(record, options.columns);
  return found;
}

std::vector<Record> ModelWorld::Scan(const ScanOptions& options) const {
  std::vector<Record> found;
  for (const auto& [id, entity] : entities) {
    if (Passes(entity.tags, options.filter)) found.push_back(Keep(entity, options.columns));
  }
  return found;
}

absl::Status ModelWorld::PutInto(const World& world) const {
  Writer writer = world.OpenWriter();
  absl::Status status;
  for (const auto& [id, entity] : entities) {
    const Attributes attributes{entity.tags, entity.data, entity.ttl_seconds};
    status.Update(entity.box.min == entity.box.max ? writer.Put(id, entity.box.min, attributes)
                                                   : writer.Put(id, entity.box, attributes));
  }
  status.Update(writer.Close());
  return status;
}

Box Dice::AnyBox(int max_side) {
  const Point low = AnyPoint();
  return {low, {low.x + Length(max_side), low.y + Length(max_side)}};
}

std::string Dice::Bytes(size_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random_());
  return bytes;
}

Id NumberedId(IdType type, uint64_t number) {
  return type == IdType::kInt ? Id(number) : Id("é" + std::to_string(number));
}

ModelWorld RandomModel(const ModelOptions& options) {
  Dice dice(options.seed);
  ModelWorld model;
  for (size_t number = 0; number < options.size; ++number) {
    const Id id = NumberedId(options.id_type, number);
    const bool is_box = options.box_every != 0 && dice.Below(options.box_every) == 0;
    const Point point = dice.AnyPoint();
    model.entities[id] = {.id = id,
                          .box = is_box ? dice.AnyBox(20) : Box(point, point),
                          .tags = dice.Below(8),
                          .data = dice.Bytes(dice.Below(options.max_data + 1)),
                          .ttl_seconds = 3600.0 * dice.Below(3)};
  }
  return model;
}

}  // namespace nearfield::test
