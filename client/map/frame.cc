#include "client/map/frame.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <span>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace nearfield::map {
namespace {

using RowList = std::vector<uint32_t>;

// Fewer than this are clearer one by one, however they are heaped.
constexpr size_t kLeastCrowd = 5000;
constexpr size_t kMostGroups = 32;
// In squares of the grid, which are a few pixels wide.
constexpr double kFinestDetail = 0.15;

// The entities along one axis of the picture, as offsets from its low edge. Floats then place them
// to a fraction of a pixel, however far from the origin that is.
struct Axis {
  Axis(const Coordinates& coordinates, const RowList& rows, Span span, double round, size_t count)
      : seen(span), period(round), squares(count) {
    low.reserve(rows.size());
    for (const uint32_t row : rows) {
      const Span place = coordinates[row];
      const double turns =
          period > 0 ? std::floor((place.middle() - seen.middle()) / period + 0.5) : 0;
      low.push_back(place.low - turns * period - seen.low);
      if (coordinates.has_boxes()) high.push_back(place.high - turns * period - seen.low);
    }
  }

  double InSquares(double length) const { return length / seen.length() * squares; }

  // A box counts at the middle of the part that is seen.
  size_t SquareOf(size_t i) const {
    const double middle =
        high.empty() ? low[i]
                     : (std::max<double>(low[i], 0) + std::min<double>(high[i], seen.length())) / 2;
    return std::clamp<double>(InSquares(middle), 0, squares - 1);
  }

  double SquaresOutside(double place) const {
    return InSquares(GapBetween({place, place}, seen, period));
  }

  Span seen;
  double period;
  size_t squares;
  std::vector<float> low;
  std::vector<float> high;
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

// Empty if `column` is.
template <typename Value, typename Column>
std::vector<Value> Picked(const Column& column, const RowList& rows) {
  std::vector<Value> values(column.empty() ? 0 : rows.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = column[rows[i]];
  return values;
}

void AddIds(Frame& frame, const Ids& ids, const RowList& rows) {
  if (ids.strings.empty()) return AddColumn(frame, "ids", Picked<uint64_t>(ids.integers, rows));
  std::string text;
  std::vector<uint32_t> ends;
  for (const uint32_t row : rows) ends.push_back(text.append(ids.strings[row]).size());
  AddColumn(frame, "id_text", text);
  AddColumn(frame, "id_ends", ends);
}

// Leaves out the corners that make no difference to the picture: those between two others that are
// within a pixel of each other, or are all much nearer to each other than to what is seen.
void AppendThinned(const Polygon::Ring& ring, const Axis& x, const Axis& y,
                   std::vector<Vertex>& corners) {
  double slack = -1;
  const auto is_close = [&](const Vertex& corner) {
    return std::abs(x.InSquares(corner.x - corners.back().x)) <= slack &&
           std::abs(y.InSquares(corner.y - corners.back().y)) <= slack;
  };
  for (size_t i = 0; i < ring.size(); ++i) {
    if (i > 0 && i + 1 < ring.size() && is_close(ring[i]) && is_close(ring[i + 1])) continue;
    corners.push_back(ring[i]);
    slack = kFinestDetail + std::max(x.SquaresOutside(ring[i].x), y.SquaresOutside(ring[i].y)) / 4;
  }
}

void AddOutlines(Frame& frame, const Entities& entities, const RowList& rows, const Axis& x,
                 const Axis& y) {
  if (entities.outlines.empty()) return;
  std::vector<Vertex> corners;
  std::vector<uint32_t> ends;
  std::vector<uint32_t> owners;
  for (uint32_t i = 0; i < rows.size(); ++i) {
    const Polygon& outline = entities.outlines[rows[i]];
    if (outline.empty()) continue;
    for (const Polygon::Part& part : outline.parts()) {
      for (const Polygon::Ring& ring : part) {
        AppendThinned(ring, x, y, corners);
        ends.push_back(corners.size());
        owners.push_back(i);
      }
    }
  }
  AddColumn(frame, "corners", corners);
  AddColumn(frame, "ring_ends", ends);
  AddColumn(frame, "ring_rows", owners);
}

std::string NameOfGroup(uint64_t tags) { return tags == 0 ? "" : std::to_string(tags); }
std::string NameOfGroup(std::string_view owner) { return std::string(owner); }

// The commonest keys get a group each.
template <typename Key>
void GroupBy(Key (Row::*key_of)() const, const Entities& entities, const RowList& rows,
             Frame& frame) {
  absl::flat_hash_map<Key, size_t> counts;
  for (const uint32_t row : rows) ++counts[(entities[row].*key_of)()];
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
  std::vector<uint8_t> groups(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto found = group_of.find((entities[rows[i]].*key_of)());
    groups[i] = found == group_of.end() ? keys.size() : found->second;
  }
  AddColumn(frame, "group", groups);
}

void AddColors(Frame& frame, const Entities& entities, const RowList& rows,
               const std::string& color) {
  if (color == "owner") return GroupBy(&Row::owner, entities, rows, frame);
  const std::span<const double> values = color == "z" ? entities.z : entities.field(color);
  if (values.empty()) return GroupBy(&Row::tags, entities, rows, frame);
  AddColumn(frame, "values", Picked<double>(values, rows));
}

}  // namespace

Columns ColumnsFor(const FrameOptions& options, const WorldSettings& world) {
  Columns columns = {.position = true,
                     .tags = options.color == "tags",
                     .owner = options.color == "owner",
                     .outline = options.crowd > 0};
  if (std::ranges::count(world.fields, options.color) > 0) columns.fields = {options.color};
  return columns;
}

Frame MakeFrame(const Entities& entities, const RowList& rows, const WorldSettings& world,
                const FrameOptions& options) {
  const auto along = [&](size_t axis, size_t squares) {
    return Axis(Coordinates(entities, axis), rows, options.sight.spans[axis], PeriodOf(world, axis),
                squares);
  };
  const Axis x = along(options.sight.across, options.columns);
  const Axis y = along(options.sight.up, options.rows);
  std::vector<uint32_t> density(options.columns * options.rows);
  for (size_t i = 0; i < rows.size(); ++i) ++density[y.SquareOf(i) * x.squares + x.SquareOf(i)];

  Frame frame;
  if (IsCrowded(density, rows.size(), options.crowd)) {
    AddColumn(frame, "density", density);
    return frame;
  }
  AddIds(frame, entities.ids, rows);
  AddColumn(frame, "x", x.low);
  AddColumn(frame, "y", y.low);
  AddColumn(frame, "max_x", x.high);
  AddColumn(frame, "max_y", y.high);
  AddColumn(frame, "radius", Picked<float>(entities.radius, rows));
  AddOutlines(frame, entities, rows, x, y);
  AddColors(frame, entities, rows, options.color);
  return frame;
}

std::string EncodeFrame(const Frame& frame, const std::string& known_digest) {
  using nlohmann::json;
  json header = {{"groups", json::array()}};
  for (const std::optional<std::string>& group : frame.groups) {
    header["groups"].push_back(group ? json(*group) : json());
  }
  for (const auto& [name, offset, length] : frame.columns) {
    header["columns"][name] = {offset, length};
  }
  const auto dumped = [&] { return header.dump(-1, ' ', false, json::error_handler_t::replace); };
  const std::hash<std::string> hash;
  const std::string digest = absl::StrCat(hash(dumped()), "-", hash(frame.bytes));
  if (digest == known_digest) return "";
  header["digest"] = digest;
  std::string line = dumped();
  line.resize(line.size() / 8 * 8 + 7, ' ');
  return absl::StrCat(line, "\n", frame.bytes);
}

}  // namespace nearfield::map
