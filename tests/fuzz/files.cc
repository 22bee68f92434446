// The readers of files. The first byte chooses the flags, and the rest is the file.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/files/destination.h"
#include "client/cli/files/read_entities.h"
#include "client/cli/files/spool.h"
#include "client/cli/text/escaping.h"
#include "tests/fuzz/target.h"

namespace nearfield::fuzz {
namespace {

using cli::FileEntity;

enum Flag : uint8_t {
  kColumns = 1,
  kFrames = 2,
  kNamedX = 4,
  kSpaces = 8,
  kDecimalComma = 16,
  kCodePage = 32,
  kSkipLine = 64,
  kWrappingWorld = 128,
  kNamedRows = kCodePage | kDecimalComma,  // There is no bit left for it.
};

cli::ReadOptions OptionsOf(unsigned flags) {
  static const WorldInfo kWorld = [] {
    WorldInfo world;
    world.settings.wrap = true;
    return world;
  }();
  cli::ReadOptions options;
  if (flags & kColumns) options.columns = std::vector<std::string>{"frame", "id", "x", "y"};
  options.choices.frames = (flags & kFrames) != 0;
  if (flags & kNamedX) options.choices.named[cli::Field::kX] = "lon";
  if (flags & kSpaces) options.separator = ' ';
  if (flags & kDecimalComma) options.decimal_mark = cli::DecimalMark::kComma;
  if (flags & kSkipLine) options.skip_lines = 1;
  if ((flags & kNamedRows) == kNamedRows) options.rows = "a.b";
  if (flags & kWrappingWorld) options.ids_like = options.choices.world = &kWorld;
  return options;
}

void CheckServerWouldTake(const FileEntity& entity, const WorldSettings& world) {
  const auto& [low, high] = entity.box;
  if (world.space == Space::kEarth) {
    Require(std::min(low.x, high.x) >= -180 && std::max(low.x, high.x) <= 360, "x is a longitude");
    Require(-90 <= low.y && low.y <= high.y && high.y <= 90, "y is a latitude, and in order");
  } else {
    Require(-1e15 <= low.x && low.x <= high.x && high.x <= 1e15, "x is in range and in order");
    Require(-1e15 <= low.y && low.y <= high.y && high.y <= 1e15, "y is in range and in order");
  }
  Require(world.space == Space::kVolume ? -1e15 <= low.z && low.z <= high.z && high.z <= 1e15
                                        : !low.z && !high.z,
          "z is in a volume alone, in range and in order");
  Require(entity.outline.empty() ||
              (entity.outline.Check(world.space).ok() && world.space != Space::kVolume &&
               !world.wrap && entity.attributes.radius.value_or(0) == 0),
          "an outline is good, and suits the world");
  Require(!entity.id.empty() && entity.id.size() <= 128 && cli::IsUtf8(entity.id), "a good id");
  Require(entity.data.value_or("").size() <= 4096, "the data fits");
  const Attributes& attributes = entity.attributes;
  for (const double seconds :
       {attributes.ttl_seconds.value_or(0), attributes.lifetime_seconds.value_or(0)}) {
    Require(seconds >= 0 && seconds <= 1e9, "the time to live and the lifetime are in range");
  }
  const double radius = attributes.radius.value_or(0);
  Require(radius >= 0 && radius <= (entity.is_box() ? 0 : 1e15), "only a ball has a radius");
  Require(entity.fields.size() <= world.fields.size() && world.fields.size() <= 16, "known fields");
  for (const std::optional<double> value : entity.fields) {
    Require(std::isfinite(value.value_or(0)), "a field is finite");
  }
  Require(std::isfinite(entity.frame), "frames can be sorted");
  Require(!world.wrap || (entity.integer_id && !entity.is_box()), "it suits a wrapping world");
}

// The good rows as they would be sent, or none after a fault of the whole file.
std::vector<FileEntity> Read(std::string text, unsigned flags) {
  std::FILE* file = fmemopen(text.data(), text.size(), "rb");
  Require(file != nullptr, "the input can be opened");
  cli::TextInput input(file,
                       flags & kCodePage ? std::optional<std::string>("CP1252") : std::nullopt);
  std::vector<FileEntity> entities;
  const auto take = [&](const absl::StatusOr<FileEntity>& entity) {
    if (entity.ok()) entities.push_back(*entity);
    Require(entity.ok() || entity.status().message().substr(0, 5) == "line ",
            "a bad row is named by its line");
    return absl::OkStatus();
  };
  const cli::ReadOptions options = OptionsOf(flags);
  absl::StatusOr<cli::Reading> reading = cli::ReadEntities(input, options, take);
  std::fclose(file);
  if (!reading.ok()) return {};
  const absl::StatusOr<cli::Destination> world = cli::Destination::Of(*reading, options.choices);
  if (!world.ok()) return {};
  std::vector<FileEntity> good;
  for (FileEntity& entity : entities) {
    if (entity.moment) entity.frame = reading->timeline.FrameOf(*entity.moment);
    if (!world->Fit(entity).ok()) continue;
    if (entity.is_empty_frame()) continue;
    CheckServerWouldTake(entity, world->settings());
    good.push_back(entity);
  }
  return good;
}

bool Same(const FileEntity& a, const FileEntity& b) {
  const auto parts = [](const FileEntity& e) {
    return std::tie(e.id, e.integer_id, e.box, e.outline, e.attributes.tags, e.data,
                    e.attributes.ttl_seconds, e.attributes.radius, e.attributes.lifetime_seconds,
                    e.fields, e.frame);
  };
  return parts(a) == parts(b);
}

// With so little memory that a few rows go to disk, and take several passes to count.
void CheckSpool(std::vector<FileEntity> entities, IdType id_type) {
  cli::Spool spool(/*most_bytes_in_memory=*/300);
  std::set<Id> ids;
  for (const FileEntity& entity : entities) {
    Require(spool.Add(entity).ok(), "the spool takes a row");
    ids.insert(entity.IdIn(id_type));
  }
  Require(spool.CountIds(id_type, /*most_in_memory=*/2 + ids.size() / 4).value() == ids.size(),
          "ids are counted once each");

  std::stable_sort(entities.begin(), entities.end(),
                   [](const FileEntity& a, const FileEntity& b) { return a.frame < b.frame; });
  size_t next = 0;
  const absl::Status read = spool.ForEachByFrame([&](const FileEntity& entity) {
    Require(next < entities.size() && Same(entity, entities[next++]), "rows come back by frame");
    return absl::OkStatus();
  });
  Require(read.ok() && next == entities.size(), "every row comes back");
}

// As export writes them.
void CheckTextSurvives(const std::string& id, const std::string& data) {
  const auto check = [&](const std::string& file) {
    const std::vector<FileEntity> read = Read(file, 0);
    Require(read.size() == 1 && read[0].id == id && read[0].data == data, "text reads back");
  };
  for (const char* gap : {",", "\t"}) {
    check(absl::StrCat("id", gap, "x", gap, "y", gap, "data\n",
                       cli::CsvField(cli::EncodeCell(id, cli::CellKind::kStringId)), gap, "1", gap,
                       "2", gap, cli::CsvField(cli::EncodeCell(data, cli::CellKind::kData))));
  }
  if (!cli::IsUtf8(data)) return;
  check(absl::StrCat(R"({"x": 1, "y": 2, "id": )", cli::JsonString(id), R"(, "data": )",
                     cli::JsonString(data), "}"));
}

}  // namespace

void Run(std::string_view input) {
  if (input.size() < 2) return;
  const unsigned flags = static_cast<uint8_t>(input.front());
  const std::vector<FileEntity> entities = Read(std::string(input.substr(1)), flags);
  if (entities.empty()) return;
  CheckSpool(entities, flags & kWrappingWorld ? IdType::kInt : IdType::kString);
  CheckTextSurvives(entities.front().id, entities.front().data.value_or(""));
}

std::vector<std::string> Seeds() {
  const auto seed = [](unsigned flags, const std::string& file) {
    return static_cast<char>(flags) + file;
  };
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string("id,x,y\r\n007,1,2\r\n")) utf16 += {c, '\0'};
  return {
      seed(0, utf16),
      seed(0, "id,x,y,tags,data,ttl\n'7,1.5,-2,0x5,\"a,\"\"b\"\"\n\",9\nb,3,4,,base64:AA==,\n"),
      seed(0, "\xEF\xBB\xBFsep=;\nTitle\n\nName;Lon;Lat\na;1.234,5;2\nb;1;2\nTotal;1235,5;4\n"),
      seed(kWrappingWorld, "min_x|min_y|max_x|max_y\n1|2|1|2\n1|2|3|4\n"),
      seed(0,
           "x,y,z,min_x,min_y,min_z,max_x,max_y,max_z,ttl,fields.hp,radius,lifetime\n"
           "1,2,3,,,,,,,,-4,5,6\n,,,1,2,3,4,5,6,7,NA,,\n"),
      seed(kFrames,
           "id;date;time;lon;lat;alt\n1;13.01.24;9:30 PM;74°30'W;N 40,5;3\n"
           "1;1/2/2024;10:00:00,5Z;350;-90;\n2;;Jun 30th 2020 0:00 GMT;1;2;3\n"),
      seed(0, R"({"features": [{"type": "MultiPoint", "coordinates": [[179, 1, 2], [-179, 3, 4]]}],
                  "crs": {"properties": {"name": "EPSG:4326"}}, "columns": ["id", "x", "y"]})"),
      seed(0,
           "id;wkt\n1;SRID=4326;POINT Z (1 2 3)\n2;MULTIPOLYGON (((0 0, 9 0, 0 9), (1 1, 2 1, 1 "
           "2)))"),
      seed(0, R"json({"x": 1, "y": 2, "outline": "POLYGON ((0 0, 190 0, 0 90, 0 0))"})json"),
      seed(kCodePage | kNamedX, "id\tlon\tlat\ncaf\xE9\t1\t2\n"),
      seed(kColumns | kFrames,
           "# walk\n2.0 1 3 4\n1 2 5e0 6\n2 3 0 0\n0 1 0 0\n1 1 7 7\n1 4 8 8\n"),
      seed(kFrames, R"({"id": 1, "pos": [1, 2], "t": 3, "data_base64": "/w==", "v": NaN})"
                    "\n"
                    R"({"id": "2", "id_type": "string", "pos": {"x": "1,5", "y": -0}, "t": 1})"),
      seed(0, R"({"entities": [{"x": 1, "y": 2, "data": "\u00e9", "ttl": null}, [], 3]})"),
      seed(0, R"({"x": 0, "y": 0, "near": [{"x": 1, "y": 2}, {"x": 3, "y": 4}]})"),
      seed(kNamedRows, R"({"a": {"b": []}} {"a": {"b": [{"x": 1, "y": 2, "a": {"b": [{}]}}]}})"),
      seed(0, R"({"type": "FeatureCollection", "features": [
        {"type": "Feature", "id": "a", "properties": {"id": 2, "tags": 1},
         "geometry": {"type": "Polygon", "coordinates": [[[0, 1], [2, 1, 9], [2, 3]]]}},
        {"type": "Feature", "id": "b", "properties": null, "geometry": {"geometries": [
          {"type": "Point", "coordinates": [1, 2]}], "type": "GeometryCollection"}}]})"),
  };
}

}  // namespace nearfield::fuzz
