// The C++ client's values, to and from the JSON that README.md describes.
//
//   Json rows = RowsJson(answer, ColumnsOf(request));

#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "nearfield/client.h"

namespace nearfield::test {

using Json = nlohmann::json;

inline double DoubleOf(const Json& value) {
  return value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
}

inline uint64_t Uint64Of(const Json& value) { return std::stoull(value.get<std::string>()); }

template <typename T>
std::vector<T> ListOf(const Json& object, const char* key, T (*convert)(const Json&)) {
  std::vector<T> values;
  for (const Json& value : object.value(key, Json::array())) values.push_back(convert(value));
  return values;
}

inline Ids IdsOf(const Json& object) {
  Ids ids = ListOf(object, "ids", Uint64Of);
  ids.strings = object.value("string_ids", std::vector<std::string>());
  return ids;
}

// Of the numbers from `first` up to `end`, which are two or three.
inline Point PointOf(const Json& numbers, size_t first, size_t end) {
  Point point = {DoubleOf(numbers[first]), DoubleOf(numbers[first + 1])};
  if (end - first == 3) point.z = DoubleOf(numbers[first + 2]);
  return point;
}

inline Point PointOf(const Json& numbers) { return PointOf(numbers, 0, numbers.size()); }

inline Box BoxOf(const Json& edges) {
  return {PointOf(edges, 0, edges.size() / 2), PointOf(edges, edges.size() / 2, edges.size())};
}

inline Polygon PolygonOf(const Json& polygon) {
  if (polygon.is_string()) return Polygon::FromWkt(polygon.get<std::string>()).value();
  std::vector<Polygon::Part> parts;
  for (const Json& rings : polygon) {
    Polygon::Part& part = parts.emplace_back();
    for (const Json& points : rings) {
      Polygon::Ring& ring = part.emplace_back();
      for (const Json& point : points) ring.push_back({DoubleOf(point[0]), DoubleOf(point[1])});
    }
  }
  return Polygon::FromParts(std::move(parts));
}

inline std::optional<Id> EntityOf(const Json& range) {
  if (range.contains("id")) return Id(Uint64Of(range["id"]));
  if (range.contains("string_id")) return Id(range.value("string_id", ""));
  return std::nullopt;
}

inline Range RangeOf(const Json& range) {
  const double max_distance = DoubleOf(range.value("max_distance", Json("inf")));
  if (range.contains("box")) return BoxOf(range["box"]);
  if (range.contains("circle")) {
    const Json& numbers = range["circle"];
    return Circle{PointOf(numbers, 0, numbers.size() - 1), DoubleOf(numbers.back())};
  }
  if (range.contains("nearest")) {
    return Nearest{PointOf(range["nearest"]), range.value("k", 1U), max_distance};
  }
  const std::optional<Id> around = EntityOf(range);
  const double radius = DoubleOf(range.value("radius", Json(0)));
  if (range.contains("segment")) {
    return Segment{PointOf(range["segment"]), PointOf(range["end"]), radius, range.value("k", 0U),
                   around};
  }
  if (range.contains("cone")) {
    return Cone{PointOf(range["cone"]), PointOf(range["toward"]), radius,
                DoubleOf(range["angle_degrees"]), around};
  }
  if (range.contains("polygon")) {
    PolygonRange zone{.polygon = PolygonOf(range["polygon"]), .around = around};
    if (range.contains("heights"))
      zone.heights = {DoubleOf(range["heights"][0]), DoubleOf(range["heights"][1])};
    return zone;
  }
  const Id& id = around.value();
  if (range.contains("box_around")) {
    const Point reach = PointOf(range["box_around"]);
    return BoxAround{id, reach.x, reach.y, reach.z};
  }
  if (range.contains("circle_around")) return CircleAround{id, DoubleOf(range["circle_around"])};
  return NearestAround{id, range.value("nearest_around", 1U), max_distance};
}

inline std::vector<Where> WhereOf(const Json& intervals) {
  std::vector<Where> where;
  for (const Json& interval : intervals) {
    where.push_back({interval["field"], DoubleOf(interval.value("min", Json("-inf"))),
                     DoubleOf(interval.value("max", Json("inf")))});
  }
  return where;
}

inline std::vector<Where> WhereAt(const Json& request, const char* key) {
  return WhereOf(request.value(key, Json::array()));
}

inline Ids ExcludedOf(const Json& request) {
  return IdsOf(request.value("excluded", Json::object()));
}

inline TagFilter FilterOf(const Json& filter) {
  const auto mask = [&](const char* key) { return Uint64Of(filter.value(key, "0")); };
  return {mask("any_tags"), mask("all_tags"), mask("no_tags")};
}

inline TagFilter FilterAt(const Json& request, const char* key) {
  return FilterOf(request.value(key, Json::object()));
}

inline Columns ColumnsOf(const Json& request) {
  Columns columns;
  for (const Json& name : request["columns"]) {
    columns.position |= name == "position";
    columns.tags |= name == "tags";
    columns.data |= name == "data";
    columns.ttl |= name == "ttl";
    columns.distance |= name == "distance";
    columns.offset |= name == "offset";
    columns.all_fields |= name == "fields";
    columns.owner |= name == "owner";
    columns.outline |= name == "outline";
    columns.fraction |= name == "fraction";
    columns.touch |= name == "touch";
  }
  columns.fields = request.value("field_names", std::vector<std::string>());
  return columns;
}

inline Order OrderOf(const Json& request) {
  const std::string order = request.value("order", "");
  if (order == "id") return Order::kId;
  if (order == "distance") return Order::kDistance;
  if (order == "fraction") return Order::kFraction;
  return order == "none" ? Order::kNone : Order::kDefault;
}

inline Sum SumOf(const Json& sum) {
  if (!sum.contains("weight")) return {sum["of"]};
  return {sum["of"], sum["weight"] == "inverse" ? Weight::kInverse : Weight::kInverseSquare};
}

inline ViewRing RingOf(const Json& ring) {
  return {DoubleOf(ring["beyond"]), ring.value("every", 1U)};
}

inline TickChoice TickOf(const Json& request) {
  const Json tick = request.value("tick", Json::object());
  if (tick.contains("at_least")) return TickChoice::AtLeast(tick["at_least"]);
  return tick.contains("exactly") ? TickChoice::Exactly(tick["exactly"]) : TickChoice();
}

// The numbers of `at` and `ago`, each of which may be a list.
inline Json TimesOf(const Json& request) {
  Json times = request.value("at", Json::object());
  if (request.contains("ago")) times["ago"] = request["ago"];
  return times;
}

inline Moment MomentIn(const Json& times, size_t query) {
  const auto number = [&](const char* key) {
    return times[key].is_array() ? times[key].at(query) : times[key];
  };
  if (times.contains("ago")) return Moment::Ago(absl::Seconds(DoubleOf(number("ago"))));
  if (!times.contains("frame")) return {};
  if (!times.contains("fraction")) return Moment::At(number("frame"));
  return Moment::Between(number("frame"), number("to_frame"), DoubleOf(number("fraction")));
}

// Empty if one moment stands for all.
inline std::vector<Moment> MomentsOf(const Json& request) {
  const Json times = TimesOf(request);
  std::vector<Moment> moments;
  for (const Json& numbers : times) {
    while (numbers.is_array() && moments.size() < numbers.size())
      moments.push_back(MomentIn(times, moments.size()));
  }
  return moments;
}

inline Moment MomentOf(const Json& request) {
  return MomentsOf(request).empty() ? MomentIn(TimesOf(request), 0) : Moment();
}

inline Space SpaceOf(const std::string& name) {
  if (name == "volume") return Space::kVolume;
  return name == "earth" ? Space::kEarth : Space::kPlane;
}

inline WorldSettings SettingsOf(const Json& from) {
  return {.bounds = from.contains("bounds") ? std::optional(BoxOf(from["bounds"])) : std::nullopt,
          .wrap = from.value("wrap", false),
          .cell_size = from.value("cell_size", 0.0),
          .id_type = from.value("id_type", "int") == "int" ? IdType::kInt : IdType::kString,
          .idle_timeout_seconds = from.value("idle_timeout_seconds", 0.0),
          .workers = from.value("workers", 0U),
          .tick_deadline_seconds = from.value("tick_deadline_seconds", 0.0),
          .ephemeral = from.value("ephemeral", false),
          .space = SpaceOf(from.value("space", "plane")),
          .wrap_axes = from.value("wrap_axes", ""),
          .fields = from.value("fields", std::vector<std::string>()),
          .history_seconds = from.value("history", 0.0)};
}

// Holds what the client's views of a change point into.
struct Change {
  static constexpr std::pair<const char*, std::span<const double> EntityColumns::*> kNumbers[] = {
      {"x", &EntityColumns::x},
      {"y", &EntityColumns::y},
      {"z", &EntityColumns::z},
      {"max_x", &EntityColumns::max_x},
      {"max_y", &EntityColumns::max_y},
      {"max_z", &EntityColumns::max_z},
      {"radius", &EntityColumns::radius},
      {"ttl_seconds", &EntityColumns::ttl_seconds},
      {"lifetime_seconds", &EntityColumns::lifetime_seconds}};

  explicit Change(const Json& from)
      : verb(from.value("verb", "")),
        ids(IdsOf(from)),
        outlines(ListOf(from, "outlines", PolygonOf)),
        tags(ListOf(from, "tags", Uint64Of)),
        priorities(ListOf(from, "priorities", Uint64Of)),
        own(from.value("own", false)),
        teleport(from.value("teleport", false)),
        report_removed(from.value("report_removed", false)),
        force(from.value("force", false)) {
    for (const auto& [name, column] : kNumbers) numbers[name] = ListOf(from, name, DoubleOf);
    const Json given = from.value("fields", Json::object());
    for (const auto& field : given.items()) {
      fields[field.key()] = ListOf(given, field.key().c_str(), DoubleOf);
    }
    for (const std::string& hex : from.value("data", std::vector<std::string>())) {
      data += messages.emplace_back(absl::HexStringToBytes(hex));
      data_lengths.push_back(hex.size() / 2);
    }
  }

  // To a Writer or a Batch.
  template <typename Target>
  decltype(auto) AddTo(Target& target) const {
    if (verb == "remove") {
      return target.RemoveAll(
          ids, {.report_removed = report_removed, .force = force, .priorities = priorities});
    }
    if (verb == "send") {
      const SendOptions options{.priorities = priorities};
      return messages.size() == 1 ? target.SendAll(ids, messages[0], options)
                                  : target.SendEach(ids, messages, options);
    }
    EntityColumns columns{.ids = ids.integers, .string_ids = ids.strings, .tags = tags};
    for (const auto& [name, column] : kNumbers) columns.*column = numbers.at(name);
    for (const auto& [name, values] : fields) columns.fields.push_back({name, values});
    if (!data_lengths.empty()) columns.data = data;
    columns.data_lengths = data_lengths;
    columns.own = own;
    columns.teleport = teleport;
    columns.outlines = outlines;
    return verb == "put" ? target.Put(columns) : target.Move(columns);
  }

  std::string verb;
  Ids ids;
  std::vector<Polygon> outlines;
  std::map<std::string, std::vector<double>> numbers, fields;
  std::vector<uint64_t> tags, priorities;
  bool own, teleport, report_removed, force;
  std::string data;
  std::vector<uint32_t> data_lengths;
  std::vector<std::string> messages;
};

inline Json IdsJson(const Ids& ids) {
  Json list = Json::array();
  for (const Id& id : ids) list.push_back(id.ToString());
  return list;
}

inline Json TickJson(std::optional<uint64_t> tick) { return tick ? Json(*tick) : Json(); }

inline Json PointsJson(std::initializer_list<Point> points) {
  Json numbers = Json::array();
  for (const Point& point : points) {
    numbers.insert(numbers.end(), {point.x, point.y});
    if (point.z) numbers.push_back(*point.z);
  }
  return numbers;
}

inline Json BoxJson(const Box& box) { return PointsJson({box.min, box.max}); }

inline Json PolygonJson(const Polygon& polygon) {
  Json parts = Json::array();
  for (const Polygon::Part& part : polygon.parts()) {
    Json& rings = parts.emplace_back(Json::array());
    for (const Polygon::Ring& ring : part) {
      Json& points = rings.emplace_back(Json::array());
      for (const auto [x, y] : ring) points.push_back(Json::array({x, y}));
    }
  }
  return parts;
}

inline Json StoredJson(Row row, const Columns& columns) {
  Json out = {{"id", row.id().ToString()}};
  if (columns.position) out["box"] = BoxJson(row.box());
  if (columns.tags) out["tags"] = std::to_string(row.tags());
  if (columns.data) out["data"] = absl::BytesToHexString(std::string(row.data()));
  if (columns.ttl) out["ttl_seconds"] = row.ttl_seconds();
  if (row.radius() > 0) out["radius"] = row.radius();
  if (row.lifetime_seconds() > 0) out["lifetime_seconds"] = row.lifetime_seconds();
  for (const FieldValues& field : row.table().fields)
    out["fields"][field.name] = row.field(field.name);
  if (columns.owner) out["owner"] = row.owner();
  if (!row.outline().empty()) out["outline"] = PolygonJson(row.outline());
  return out;
}

inline Json RowJson(const Neighbor& seen, const Columns& columns) {
  Json out = StoredJson(seen.entity, columns);
  if (columns.distance) out["distance"] = seen.distance;
  if (columns.offset) out["offset"] = PointsJson({seen.offset});
  if (columns.fraction) out["fraction"] = seen.entity.fraction();
  if (columns.touch) {
    out["point"] = PointsJson({seen.entity.touch()});
    out["normal"] = PointsJson({seen.entity.normal()});
  }
  return out;
}

inline Json RowJson(Row row, const Columns& columns) {
  return RowJson(Neighbor{row, row.distance(), row.offset()}, columns);
}

template <typename Table>
Json RowsJson(const Table& table, const Columns& columns) {
  Json rows = Json::array();
  for (const auto row : table) rows.push_back(RowJson(row, columns));
  return rows;
}

inline Json OutcomeJson(const Outcome& outcome) {
  Json messages = Json::array();
  for (const auto& [id, data, sender] : outcome.messages) {
    messages.push_back(
        {{"id", id.ToString()}, {"data", absl::BytesToHexString(data)}, {"sender", sender}});
  }
  return {{"absent", IdsJson(outcome.absent)},
          {"removed", IdsJson(outcome.removed)},
          {"priorities", IdsJson(outcome.priorities)},
          {"refused", IdsJson(outcome.refused)},
          {"gained", IdsJson(outcome.gained)},
          {"lost", IdsJson(outcome.lost)},
          {"superseded", IdsJson(outcome.superseded)},
          {"undelivered", IdsJson(outcome.undelivered)},
          {"messages", messages}};
}

inline Json ReportJson(const TickReport& report) {
  return {{"tick", report.tick.number},
          {"checksum", std::to_string(report.tick.checksum)},
          {"stragglers", report.tick.stragglers},
          {"missed", report.missed},
          {"outcome", OutcomeJson(report.outcome)}};
}

inline Json InfoJson(const WorldInfo& info) {
  constexpr const char* kSpaces[] = {"plane", "volume", "earth"};
  const WorldSettings& settings = info.settings;
  Json out = {{"name", info.name},
              {"incarnation", std::to_string(info.incarnation)},
              {"entity_count", info.entity_count},
              {"writers", Json::array()},
              {"stepping", nullptr},
              {"history", nullptr}};
  out["settings"] = {{"bounds", settings.bounds ? BoxJson(*settings.bounds) : Json()},
                     {"wrap", settings.wrap},
                     {"cell_size", settings.cell_size},
                     {"id_type", settings.id_type == IdType::kInt ? "int" : "string"},
                     {"idle_timeout_seconds", settings.idle_timeout_seconds},
                     {"workers", settings.workers},
                     {"tick_deadline_seconds", settings.tick_deadline_seconds},
                     {"ephemeral", settings.ephemeral},
                     {"space", kSpaces[static_cast<size_t>(settings.space)]},
                     {"wrap_axes", settings.wrap_axes},
                     {"fields", settings.fields},
                     {"history", settings.history_seconds}};
  for (const WriterInfo& writer : info.writers) {
    out["writers"].push_back({{"name", writer.name},
                              {"connected", writer.connected},
                              {"worker", writer.worker},
                              {"owned", writer.owned}});
  }
  if (info.history) {
    out["history"] = {{"oldest_frame", info.history->oldest_frame},
                      {"newest_frame", info.history->newest_frame},
                      {"seconds", info.history->seconds},
                      {"open_frame", info.history->open_frame},
                      {"late_groups", info.history->late_groups}};
  }
  if (info.stepping) {
    out["stepping"] = {{"tick", info.stepping->published.number},
                       {"checksum", std::to_string(info.stepping->published.checksum)},
                       {"workers", info.stepping->workers},
                       {"waiting_for", info.stepping->waiting_for},
                       {"vacancies", info.stepping->vacancies}};
  }
  return out;
}

inline Json RoundJson(const Round& round, const Columns& columns) {
  Json out = {{"events", Json::array()},
              {"refused", Json::array()},
              {"crossed", Json::array()},
              {"gaps", IdsJson(round.gaps)},
              {"synced", IdsJson(round.synced)},
              {"center_gone", IdsJson(round.center_gone)},
              {"center_back", IdsJson(round.center_back)},
              {"request", round.request},
              {"tick", TickJson(round.tick)}};
  constexpr const char* kKinds[] = {"enter", "move", "leave"};
  for (const ViewEvent& event : round.events) {
    out["events"].push_back({{"view", std::to_string(event.view)},
                             {"kind", kKinds[event.kind]},
                             {"row", StoredJson(event.entity, columns)},
                             {"gone", event.gone},
                             {"tags_changed", event.tags_changed},
                             {"data_changed", event.data_changed}});
  }
  for (const auto& [view, id] : round.crossed) {
    out["crossed"].push_back({{"view", std::to_string(view)}, {"id", id.ToString()}});
  }
  for (const ViewRefusal& refusal : round.refused) {
    out["refused"].push_back({{"view", std::to_string(refusal.view)},
                              {"code", absl::StatusCodeToString(refusal.why.code())},
                              {"ended", refusal.ended}});
  }
  return out;
}

}  // namespace nearfield::test
