#include "client/map/frame.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace nearfield::map {
namespace {

// Fewer than this are clearer one by one, however they are heaped.
constexpr size_t kLeastCrowd = 5000;
constexpr size_t kMostGroups = 32;

// Coordinates as offsets from a region's low edge. Floats then place them to a fraction of a pixel,
// however far from the origin the region is. `period` is 0 unless the world wraps.
std::vector<float> OffsetsFrom(double edge, const std::vector<double>& coordinates, double period) {
  std::vector<float> offsets(coordinates.size());
  for (size_t i = 0; i < offsets.size(); ++i) {
    const double offset = coordinates[i] - edge;
    offsets[i] = period > 0 ? offset - period * std::floor(offset / period) : offset;
  }
  return offsets;
}

// The entities along one axis of the region.
struct Axis {
  // A box counts at the middle of the part that is in the region.
  size_t SquareOf(size_t row) const {
    const double middle =
        high.empty() ? low[row]
                     : (std::max<double>(low[row], 0) + std::min<double>(high[row], size)) / 2;
    return std::clamp<double>(middle / size * squares, 0, squares - 1);
  }

  std::vector<float> low;
  std::vector<float> high;
  double size;
  size_t squares;
};

bool IsCrowded(const std::vector<uint32_t>& density, size_t entities, double crowd) {
  if (crowd == 0 || entities > kMostEntities) return true;
  size_t crowded = 0;
  for (const uint32_t count : density) crowded += count > crowd ? count : 0;
  return entities >= kLeastCrowd && crowded > entities / 2;
}

template <typename Values>
void AddColumn(Frame& frame, std::string name, const Values& values) {
  frame.columns.push_back({std::move(name), frame.bytes.size(), values.size()});
  frame.bytes.append(reinterpret_cast<const char*>(values.data()),
                     values.size() * sizeof values[0]);
  frame.bytes.resize((frame.bytes.size() + 7) / 8 * 8);
}

void AddIds(Frame& frame, const Ids& ids) {
  if (ids.strings.empty()) return AddColumn(frame, "ids", ids.integers);
  std::string text;
  std::vector<uint32_t> ends;
  for (const std::string& id : ids.strings) ends.push_back(text.append(id).size());
  AddColumn(frame, "id_text", text);
  AddColumn(frame, "id_ends", ends);
}

std::string NameOfGroup(uint64_t tags) { return tags == 0 ? "" : std::to_string(tags); }
std::string NameOfGroup(std::string_view owner) { return std::string(owner); }

// The commonest keys get a group each.
template <typename Key>
void GroupBy(Key (Row::*key_of)() const, const Entities& entities, Frame& frame) {
  absl::flat_hash_map<Key, size_t> counts;
  for (const Row row : entities) ++counts[(row.*key_of)()];
  std::vector<std::pair<Key, size_t>> keys(counts.begin(), counts.end());
  std::ranges::sort(keys, [](const auto& a, const auto& b) {
    return a.second != b.second ? a.second > b.second : a.first < b.first;
  });
  keys.resize(std::min(keys.size(), kMostGroups));

  absl::flat_hash_map<Key, uint8_t> group_of;
  for (const auto& [key, count] : keys) {
    group_of[key] = frame.groups.size();
    frame.groups.emplace_back(NameOfGroup(key));
  }
  frame.groups.emplace_back();
  std::vector<uint8_t> groups(entities.size());
  for (const Row row : entities) {
    const auto found = group_of.find((row.*key_of)());
    groups[row.index()] = found == group_of.end() ? keys.size() : found->second;
  }
  AddColumn(frame, "group", groups);
}

double NthLeast(std::vector<double> values, size_t n) {
  std::nth_element(values.begin(), values.begin() + n, values.end());
  return values[n];
}

}  // namespace

Frame MakeFrame(const Entities& entities, const WorldSettings& world, const FrameOptions& options) {
  const auto& [min, max] = options.region;
  const Box torus = world.wrap ? world.bounds.value_or(Box()) : Box();
  const Axis x = {OffsetsFrom(min.x, entities.x, torus.max.x - torus.min.x),
                  OffsetsFrom(min.x, entities.max_x, 0), max.x - min.x, options.columns};
  const Axis y = {OffsetsFrom(min.y, entities.y, torus.max.y - torus.min.y),
                  OffsetsFrom(min.y, entities.max_y, 0), max.y - min.y, options.rows};
  std::vector<uint32_t> density(options.columns * options.rows);
  for (size_t i = 0; i < entities.size(); ++i) ++density[y.SquareOf(i) * x.squares + x.SquareOf(i)];

  Frame frame;
  if (IsCrowded(density, entities.size(), options.crowd)) {
    AddColumn(frame, "density", density);
    return frame;
  }
  AddIds(frame, entities.ids);
  AddColumn(frame, "x", x.low);
  AddColumn(frame, "y", y.low);
  AddColumn(frame, "max_x", x.high);
  AddColumn(frame, "max_y", y.high);
  if (options.by_owner) {
    GroupBy(&Row::owner, entities, frame);
  } else {
    GroupBy(&Row::tags, entities, frame);
  }
  return frame;
}

Box ExtentOf(const Entities& entities, double share_left_out) {
  const size_t first = entities.size() * share_left_out;
  const size_t last = entities.size() - 1 - first;
  const bool points = entities.max_x.empty();
  return {{NthLeast(entities.x, first), NthLeast(entities.y, first)},
          {NthLeast(points ? entities.x : entities.max_x, last),
           NthLeast(points ? entities.y : entities.max_y, last)}};
}

}  // namespace nearfield::map
