#include "client/map/api.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <nlohmann/json.hpp>
#include <numeric>
#include <optional>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "client/cli/columns.h"
#include "client/map/frame.h"
#include "client/map/sight.h"

namespace nearfield::map {
namespace {

using nlohmann::json;

// A query with more matches than this is only counted.
constexpr size_t kMostSorted = 100'000;
constexpr size_t kMostListed = 200;
constexpr double kOutlierShare = 0.01;

// The world that a question is about: as it is now, or in a still.
struct Subject {
  const WorldSettings& settings;
  const World* world = nullptr;
  const Entities* still = nullptr;
};

json ToJson(const Spans& spans, const WorldSettings& world) {
  json axes = json::array();
  for (size_t axis = 0; axis < AxesOf(world); ++axis) {
    axes.push_back({spans[axis].low, spans[axis].high});
  }
  return axes;
}

json Listing(size_t count, const Ids& ids) {
  std::vector<std::string> listed(std::min(ids.size(), kMostListed));
  for (size_t i = 0; i < listed.size(); ++i) listed[i] = ids[i].ToString();
  return {{"count", count}, {"ids", listed}};
}

Reply JsonReply(const json& value) {
  return {"application/json; charset=utf-8",
          value.dump(-1, ' ', /*ensure_ascii=*/false, json::error_handler_t::replace)};
}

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
                {"periods", {PeriodOf(settings, 0), PeriodOf(settings, 1), PeriodOf(settings, 2)}},
                {"fields", settings.fields},
                {"storeError", info.store_error}};
  if (settings.space == Space::kEarth) {
    world["bounds"] = ToJson({{{-180, 180}, {-90, 90}}}, settings);
  } else if (settings.bounds) {
    world["bounds"] = ToJson(SpansOf(*settings.bounds), settings);
  }
  if (info.history) {
    world["history"] = {{"oldestFrame", info.history->oldest_frame},
                        {"newestFrame", info.history->newest_frame},
                        {"seconds", info.history->seconds}};
  }
  if (info.stepping) {
    world["stepping"] = {{"tick", info.stepping->published.number},
                         {"waitingFor", info.stepping->waiting_for},
                         {"vacancies", info.stepping->vacancies}};
  }
  return JsonReply(world);
}

absl::StatusOr<Reply> MeasureExtent(const Subject& subject) {
  const auto measure = [&](const Entities& all) {
    if (all.empty()) return JsonReply(nullptr);
    const WorldSettings& world = subject.settings;
    return JsonReply({{"all", ToJson(ExtentOf(all, world, 0), world)},
                      {"most", ToJson(ExtentOf(all, world, kOutlierShare), world)}});
  };
  if (subject.still != nullptr) return measure(*subject.still);
  const absl::StatusOr<Snapshot> all =
      subject.world->Scan({.columns = {.position = true}, .order = Order::kNone});
  if (!all.ok()) return all.status();
  return measure(*all);
}

absl::StatusOr<Reply> RunQuery(const World& world, const absl::StatusOr<Range>& range) {
  if (!range.ok()) return range.status();
  absl::StatusOr<Answer> answer = world.Query(*range, {.count_only = true});
  if (answer.ok() && answer->count <= kMostSorted) {
    answer = world.Query(*range, {.order = ListingOrder(*range)});
  }
  if (!answer.ok()) return answer.status();
  return JsonReply(Listing(answer->count, answer->ids));
}

// Null if `id` is not among `entities`.
Reply DescribeRow(const Entities& entities, const Id& id, const WorldSettings& world) {
  size_t index = 0;
  while (index < entities.size() && entities.ids[index] != id) ++index;
  if (index == entities.size()) return JsonReply(nullptr);

  const Row row = entities[index];
  json entity = {{"id", id.ToString()},
                 {"spans", ToJson(SpansOf(row.box()), world)},
                 {"rings", json::array()},
                 {"tags", std::to_string(row.tags())},
                 {"data", absl::Base64Escape(std::string(row.data()))},
                 {"owner", row.owner()},
                 {"fields", json::array()}};
  if (const Polygon outline = row.outline(); !outline.empty()) {
    for (const Polygon::Part& part : outline.parts()) {
      for (const Polygon::Ring& ring : part) entity["rings"].push_back(ring.size() - 1);
    }
  }
  for (const cli::Column& column : cli::kNumbers) entity[std::string{column.name}] = column.of(row);
  for (const auto& [name, values] : entities.fields) {
    entity["fields"].push_back(json::array({name, values[index]}));
  }
  return JsonReply(entity);
}

absl::StatusOr<Reply> DescribeEntity(const Subject& subject, const std::string& text) {
  Id id = text;
  if (subject.settings.id_type == IdType::kInt) {
    uint64_t integer = 0;
    if (!absl::SimpleAtoi(text, &integer)) return JsonReply(nullptr);
    id = integer;
  }
  if (subject.still != nullptr) return DescribeRow(*subject.still, id, subject.settings);
  Columns columns = kStoredColumns;
  columns.owner = true;
  const absl::StatusOr<Found> found = subject.world->Get({id}, {.columns = columns});
  if (!found.ok()) return found.status();
  return DescribeRow(*found, id, subject.settings);
}

absl::StatusOr<Reply> TakeFrame(const Subject& subject, const Parameters& parameters) {
  const WorldSettings& world = subject.settings;
  const absl::StatusOr<FrameOptions> options = FrameOptionsOf(parameters, world);
  if (!options.ok()) return options.status();
  const auto encode = [&](const Entities& entities, const std::vector<uint32_t>& rows) {
    return Reply{"application/octet-stream", EncodeFrame(MakeFrame(entities, rows, world, *options),
                                                         TextOf(parameters, "unless"))};
  };
  const Spans& seen = options->sight.spans;
  if (subject.still != nullptr) return encode(*subject.still, RowsIn(seen, *subject.still, world));
  const absl::StatusOr<Answer> answer = subject.world->Query(
      BoxOf(seen, world), {.columns = ColumnsFor(*options, world), .order = Order::kNone});
  if (!answer.ok()) return answer.status();
  std::vector<uint32_t> rows(answer->size());
  std::iota(rows.begin(), rows.end(), 0);
  return encode(*answer, rows);
}

absl::StatusOr<Reply> AskOf(const Subject& subject, std::string_view question,
                            const Parameters& parameters) {
  if (question == "extent") return MeasureExtent(subject);
  if (question == "frame") return TakeFrame(subject, parameters);
  if (question == "entity") return DescribeEntity(subject, TextOf(parameters, "id"));
  return absl::NotFoundError("there is no such question");
}

}  // namespace

absl::StatusOr<Reply> Api::Get(std::string_view question, const Parameters& parameters) {
  if (question == "setup") {
    return JsonReply({{"server", client_.address()},
                      {"world", setup_.world},
                      {"tagNames", setup_.tag_names},
                      {"serverFlags", setup_.server_flags},
                      {"hasToken", setup_.has_token}});
  }
  if (question == "worlds") return ListWorlds(client_);
  if (const std::string name = TextOf(parameters, "still"); !name.empty()) {
    const std::shared_ptr<const Still> still = stills_.Find(name);
    if (still == nullptr) return absl::AbortedError("the paused picture is no longer kept");
    return AskOf({.settings = still->settings, .still = &still->entities}, question, parameters);
  }

  const absl::StatusOr<World> world = client_.OpenWorld(TextOf(parameters, "world"));
  if (!world.ok()) return world.status();
  const WorldInfo info = world->info().value_or(WorldInfo());
  if (question == "world") return DescribeWorld(info);
  if (question == "query") return RunQuery(*world, setup_.read_range(FlagsOf(parameters), *world));
  if (question == "pause") return Pause(*world, parameters);
  return AskOf({.settings = info.settings, .world = &*world}, question, parameters);
}

absl::StatusOr<Reply> Api::Pause(const World& world, const Parameters& parameters) {
  const WorldInfo info = world.info().value_or(WorldInfo());
  const absl::StatusOr<Sight> sight = SightOf(parameters, info.settings);
  if (!sight.ok()) return sight.status();
  const absl::StatusOr<Moment> at = MomentOf(parameters);
  if (!at.ok()) return at.status();
  std::optional<Range> range;
  if (const std::vector<std::string> flags = FlagsOf(parameters); !flags.empty()) {
    absl::StatusOr<Range> read = setup_.read_range(flags, world);
    if (!read.ok()) return read.status();
    range = *std::move(read);
  }
  absl::StatusOr<Still> taken = TakeStill(world, sight->spans, range, *at);
  if (!taken.ok()) return taken.status();
  const auto still = std::make_shared<const Still>(*std::move(taken));
  json reply = {{"name", stills_.Keep(still, TextOf(parameters, "replaces"))},
                {"entities", still->is_whole ? still->entities.size() : info.entity_count},
                {"isWhole", still->is_whole},
                {"matches", Listing(still->matches.size(), still->matches)}};
  if (at->rule == Moment::Rule::kAt) {
    reply["frame"] = at->frame;
  } else if (at->rule == Moment::Rule::kNow && (still->tick || info.history)) {
    reply["frame"] = still->tick.value_or(info.history.value_or(HistorySpan()).newest_frame);
  }
  return JsonReply(reply);
}

}  // namespace nearfield::map
