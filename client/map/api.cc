#include "client/map/api.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/columns.h"
#include "client/map/frame.h"
#include "client/map/top_view.h"

namespace nearfield::map {
namespace {

using nlohmann::json;

constexpr double kMostSquaresAcross = 2048;
// A query with more matches than this is only counted.
constexpr size_t kMostSorted = 100'000;
constexpr size_t kMostListed = 200;
constexpr double kOutlierShare = 0.01;

std::string TextOf(const Parameters& parameters, const std::string& name) {
  const auto found = parameters.find(name);
  return found == parameters.end() ? "" : found->second;
}

template <size_t kCount>
std::optional<std::array<double, kCount>> NumbersOf(const Parameters& parameters,
                                                    const std::string& name) {
  const std::vector<std::string> parts = absl::StrSplit(TextOf(parameters, name), ',');
  if (parts.size() != kCount) return std::nullopt;
  std::array<double, kCount> numbers{};
  for (size_t i = 0; i < kCount; ++i) {
    if (!absl::SimpleAtod(parts[i], &numbers[i]) || !std::isfinite(numbers[i])) return std::nullopt;
  }
  return numbers;
}

std::optional<Box> BoxOf(const Parameters& parameters) {
  const auto numbers = NumbersOf<4>(parameters, "box");
  if (!numbers) return std::nullopt;
  const auto [min_x, min_y, max_x, max_y] = *numbers;
  return Box({min_x, min_y}, {max_x, max_y});
}

std::optional<Range> RangeOf(const Parameters& parameters, const WorldSettings& world) {
  if (const std::optional<Box> box = BoxOf(parameters)) return AtEveryHeight(*box, world);
  const auto numbers = NumbersOf<3>(parameters, "circle");
  if (!numbers) return std::nullopt;
  const auto [x, y, radius] = *numbers;
  return Circle{{x, y}, radius};
}

std::optional<FrameOptions> FrameOptionsOf(const Parameters& parameters) {
  const std::optional<Box> region = BoxOf(parameters);
  const auto grid = NumbersOf<2>(parameters, "grid");
  const auto crowd = NumbersOf<1>(parameters, "crowd");
  if (!region || !grid || !crowd) return std::nullopt;
  for (const double size : {region->max.x - region->min.x, region->max.y - region->min.y}) {
    if (size <= 0 || size > 1e30) return std::nullopt;  // Offsets must fit in floats.
  }
  const auto [columns, rows] = *grid;
  if (std::min(columns, rows) < 1 || std::max(columns, rows) > kMostSquaresAcross) {
    return std::nullopt;
  }
  return FrameOptions{*region, static_cast<size_t>(columns), static_cast<size_t>(rows), (*crowd)[0],
                      TextOf(parameters, "color") == "owner"};
}

json ToJson(const Box& box) { return {box.min.x, box.min.y, box.max.x, box.max.y}; }

std::string Dump(const json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/false, json::error_handler_t::replace);
}

Reply JsonReply(const json& value) { return {"application/json; charset=utf-8", Dump(value)}; }

absl::StatusOr<Reply> ListWorlds(const Client& client) {
  const absl::StatusOr<std::vector<WorldInfo>> worlds = client.ListWorlds();
  if (!worlds.ok()) return worlds.status();
  std::vector<std::string> names;
  for (const WorldInfo& world : *worlds) names.push_back(world.name);
  return JsonReply(names);
}

Reply DescribeWorld(const WorldInfo& info) {
  constexpr std::array kSpaces = {"plane", "volume", "earth"};
  const WorldSettings& settings = info.settings;
  json world = {{"incarnation", std::to_string(info.incarnation)},
                {"entities", info.entity_count},
                {"space", kSpaces[static_cast<size_t>(settings.space)]},
                {"wrap", settings.wrap},
                {"storeError", info.store_error}};
  if (settings.bounds) world["bounds"] = ToJson(*settings.bounds);
  if (info.stepping) {
    world["stepping"] = {{"tick", info.stepping->published.number},
                         {"waitingFor", info.stepping->waiting_for},
                         {"vacancies", info.stepping->vacancies}};
  }
  return JsonReply(world);
}

absl::StatusOr<Reply> MeasureExtent(const World& world) {
  absl::StatusOr<Snapshot> all = world.Scan({.columns = {.position = true}, .order = Order::kNone});
  if (!all.ok()) return all.status();
  if (all->empty()) return JsonReply(nullptr);
  UnrollBoxes(180, *all);
  return JsonReply(
      {{"all", ToJson(ExtentOf(*all, 0))}, {"most", ToJson(ExtentOf(*all, kOutlierShare))}});
}

absl::StatusOr<Reply> RunQuery(const World& world, const WorldInfo& info,
                               const Parameters& parameters) {
  const std::optional<Range> range = RangeOf(parameters, info.settings);
  if (!range) return absl::InvalidArgumentError("expected box=X0,Y0,X1,Y1 or circle=X,Y,R");
  absl::StatusOr<Answer> answer = world.Query(*range, {.count_only = true});
  if (answer.ok() && answer->count <= kMostSorted) {
    answer = world.Query(*range, {.order = Order::kId});
  }
  if (!answer.ok()) return answer.status();
  std::vector<std::string> ids(std::min(answer->size(), kMostListed));
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = answer->ids[i].ToString();
  return JsonReply({{"count", answer->count}, {"ids", ids}});
}

absl::StatusOr<Reply> DescribeEntity(const World& world, const WorldInfo& info,
                                     const Parameters& parameters) {
  const std::string text = TextOf(parameters, "id");
  Id id = text;
  if (info.settings.id_type == IdType::kInt) {
    uint64_t integer = 0;
    if (!absl::SimpleAtoi(text, &integer)) return JsonReply(nullptr);
    id = integer;
  }
  Columns columns = kStoredColumns;
  columns.owner = true;
  absl::StatusOr<Found> found = world.Get({id}, {.columns = columns});
  if (!found.ok()) return found.status();
  if (found->empty()) return JsonReply(nullptr);
  UnrollBoxes(180, *found);

  const Row row = (*found)[0];
  const auto [min, max] = row.box();
  json entity = {{"id", id.ToString()},
                 {"box", ToJson(row.box())},
                 {"tags", std::to_string(row.tags())},
                 {"data", absl::Base64Escape(std::string(row.data()))},
                 {"owner", row.owner()},
                 {"fields", json::array()}};
  if (min.z && max.z) entity["heights"] = {*min.z, *max.z};
  for (const cli::Column& column : cli::kNumbers) entity[std::string{column.name}] = column.of(row);
  for (const auto& [name, values] : found->fields)
    entity["fields"].push_back(json::array({name, values[0]}));
  return JsonReply(entity);
}

// A line of JSON, padded to a multiple of 8 bytes, and then the columns. If the frame's digest is
// the one that the page has, the reply is empty.
Reply EncodeFrame(const Frame& frame, const std::string& known_digest) {
  json header = {{"groups", json::array()}};
  for (const std::optional<std::string>& group : frame.groups) {
    header["groups"].push_back(group ? json(*group) : json());
  }
  for (const auto& [name, offset, length] : frame.columns) {
    header["columns"][name] = {offset, length};
  }
  const std::hash<std::string> hash;
  const std::string digest = absl::StrCat(hash(Dump(header)), "-", hash(frame.bytes));
  header["digest"] = digest;

  Reply reply = {"application/octet-stream"};
  if (digest == known_digest) return reply;
  std::string line = Dump(header);
  line.resize(line.size() / 8 * 8 + 7, ' ');
  reply.body = absl::StrCat(line, "\n", frame.bytes);
  return reply;
}

absl::StatusOr<Reply> TakeFrame(const World& world, const WorldInfo& info,
                                const Parameters& parameters) {
  const std::optional<FrameOptions> options = FrameOptionsOf(parameters);
  if (!options) {
    return absl::InvalidArgumentError("expected box=X0,Y0,X1,Y1, grid=COLUMNS,ROWS and crowd=N");
  }
  absl::StatusOr<Answer> answer = Answer();
  if (const std::optional<Box> region = WithinSeams(options->region, info.settings)) {
    const Columns columns = {
        .position = true, .tags = !options->by_owner, .owner = options->by_owner};
    answer = world.Query(AtEveryHeight(*region, info.settings),
                         {.columns = columns, .order = Order::kNone});
  }
  if (!answer.ok()) return answer.status();
  UnrollBoxes((options->region.min.x + options->region.max.x) / 2, *answer);
  return EncodeFrame(MakeFrame(*answer, info.settings, *options), TextOf(parameters, "unless"));
}

}  // namespace

absl::StatusOr<Reply> Api::Get(std::string_view question, const Parameters& parameters) const {
  if (question == "setup") {
    return JsonReply({{"server", client_.address()}, {"tagNames", tag_names_}});
  }
  if (question == "worlds") return ListWorlds(client_);

  const World world = client_.world(TextOf(parameters, "world"));
  const absl::StatusOr<WorldInfo> info = world.Show();
  if (!info.ok()) return info.status();
  if (question == "world") return DescribeWorld(*info);
  if (question == "extent") return MeasureExtent(world);
  if (question == "frame") return TakeFrame(world, *info, parameters);
  if (question == "query") return RunQuery(world, *info, parameters);
  if (question == "entity") return DescribeEntity(world, *info, parameters);
  return absl::NotFoundError("there is no such question");
}

}  // namespace nearfield::map
