#include "server/entities/settings.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "server/index/grid.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

std::string DescribeBounds(const WorldSettings& settings) {
  const auto corner = [&](Point point) {
    return Text(Number(point.x), ",", Number(point.y),
                settings.is_volume() ? Text(",", Number(point.z)) : "");
  };
  return Text("bounds ", corner(settings.bounds->min), ",", corner(settings.bounds->max));
}

absl::Status CheckBounds(const WorldSettings& settings) {
  const auto [min, max] = *settings.bounds;
  for (const double edge : {min.x, min.y, min.z, max.x, max.y, max.z}) {
    if (!kCoordinates.Holds(edge))
      return Invalid(DescribeBounds(settings), " must be numbers within ±1e15");
  }
  if (min.x >= max.x || min.y >= max.y) {
    return Invalid(DescribeBounds(settings), " must have min_x < max_x and min_y < max_y");
  }
  if (settings.is_volume() ? min.z < max.z : min.z == 0 && max.z == 0) return absl::OkStatus();
  return Invalid(DescribeBounds(settings),
                 " must have min_z < max_z in a volume, and no z elsewhere");
}

absl::Status CheckSeams(const WorldSettings& settings) {
  if (!settings.has_seams()) return absl::OkStatus();
  if (settings.space_kind == SpaceKind::kEarth) {
    return Invalid("the Earth is round already; create the world without wrapping");
  }
  if (settings.wrap && settings.wrap_axes != 0) {
    return Invalid("wrap means every axis, but wrap_axes is ", LettersOf(settings.wrap_axes),
                   "; give one or the other");
  }
  if ((settings.wrap_axes & ~settings.all_axes()) != 0) {
    return Invalid("a plane has no z to wrap on; create the world with --3d");
  }
  return settings.bounds ? absl::OkStatus() : Invalid("a wrapping world needs bounds");
}

absl::Status CheckFieldName(std::string_view name) {
  const auto legal = [](char c) { return !absl::ascii_iscntrl(c) && c != ',' && c != '='; };
  if (name.empty() || name.size() > kMaxNameBytes || name.front() == ' ' || name.back() == ' ' ||
      !std::ranges::all_of(name, legal)) {
    return Invalid(Quoted(name),
                   " is not a field name; use 1 to 64 bytes with no comma, equals sign or control "
                   "character, and no space at either end");
  }
  // Tables, files and sums list fields beside these.
  constexpr std::string_view kOtherColumns[] = {
      "id",      "ids",      "data",    "ttl",   "lifetime", "own",     "lon",     "lat",
      "count",   "fraction", "outline", "min_x", "min_y",    "min_z",   "min_lon", "min_lat",
      "max_lon", "max_lat",  "event",   "gone",  "tick",     "teleport"};
  const auto is_shown = [&](const Column& column) {
    return column.name == name && column.asked_by != &Columns::deadline;
  };
  if (std::ranges::count(kOtherColumns, name) == 0 && std::ranges::none_of(kSchema, is_shown))
    return absl::OkStatus();
  return Invalid("a field cannot be called ", Quoted(name), ", since another column is");
}

absl::Status CheckFields(const std::vector<std::string>& fields) {
  if (fields.size() > kMostFields) {
    return Invalid("there are ", fields.size(), " fields, but a world may have at most ",
                   kMostFields);
  }
  for (const std::string& name : fields) {
    NEARFIELD_TRY(CheckFieldName(name));
    if (std::ranges::count(fields, name) > 1)
      return Invalid("field ", Quoted(name), " is there twice");
  }
  return absl::OkStatus();
}

std::string DescribeFields(const WorldSettings& settings) {
  return settings.fields.empty() ? "no fields" : "fields " + absl::StrJoin(settings.fields, ",");
}

}  // namespace

Space WorldSettings::space() const {
  if (space_kind == SpaceKind::kEarth) return Earth();
  if (!has_seams()) return is_volume() ? Space(Volume()) : Plane();
  const Seams seams(*bounds, wrap ? all_axes() : wrap_axes);
  return is_volume() ? Space(WrappingVolume(seams)) : WrappingPlane(seams);
}

std::string WorldSettings::NameOf(const Column& column) const {
  return kFields.Has(column) ? Text("field ", Quoted(fields[column.index - kFirstField]))
                             : std::string(column.name);
}

absl::Status CheckName(std::string_view kind, std::string_view name) {
  const auto legal = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > kMaxNameBytes || name.front() == '.' ||
      !std::all_of(name.begin(), name.end(), legal)) {
    return Invalid(Quoted(name), " is not a ", kind,
                   " name; use 1 to 64 of A-Za-z0-9._- and do not start with a dot");
  }
  return absl::OkStatus();
}

absl::Status CheckSettings(const WorldSettings& settings) {
  if (settings.bounds) NEARFIELD_TRY(CheckBounds(settings));
  NEARFIELD_TRY(CheckSeams(settings));
  NEARFIELD_TRY(CheckFields(settings.fields));
  if (settings.cell_size != 0 &&
      !(settings.cell_size >= Grid::kMinCellSize && settings.cell_size <= Grid::kMaxCellSize)) {
    return Invalid("cell_size is ", Number(settings.cell_size),
                   "; give 1e-9 to 1e15, or 0 to let it follow the density");
  }
  if (settings.workers > kMaxWorkers) {
    return Invalid("workers is ", settings.workers, ", but may be at most ", kMaxWorkers);
  }
  NEARFIELD_TRY(CheckValue("tick_deadline_seconds", settings.tick_deadline_seconds, kSeconds));
  if (settings.tick_deadline_seconds > 0 && !settings.stepped()) {
    return Invalid("a tick deadline needs a stepped world; give a number of workers");
  }
  NEARFIELD_TRY(CheckValue("history_seconds", settings.history_seconds, kSeconds));
  return CheckValue("idle_timeout_seconds", settings.idle_timeout_seconds, kSeconds);
}

std::string LettersOf(Axes axes) {
  std::string letters;
  for (int axis = 0; axis < 3; ++axis) letters += (axes >> axis & 1) != 0 ? Low(axis).name : "";
  return letters;
}

absl::Status CheckZ(std::string_view name, bool given, std::string_view world,
                    const WorldSettings& settings) {
  if (given == settings.is_volume()) return absl::OkStatus();
  if (!given) return Invalid("world ", Quoted(world), " is a volume, but got no ", name);
  if (settings.space_kind == SpaceKind::kEarth) {
    return Invalid("world ", Quoted(world), " is on the Earth, but got ", name,
                   "; keep altitude in a field");
  }
  return Invalid("world ", Quoted(world), " is a plane, but got ", name, "; create it with --3d");
}

absl::Status CheckHasHistory(std::string_view world, const WorldSettings& settings) {
  if (settings.history_seconds > 0) return absl::OkStatus();
  return Invalid("world ", Quoted(world),
                 " has no history, and so no frames; create it with --history SECONDS");
}

absl::StatusOr<size_t> FindField(std::string_view name, std::string_view world,
                                 const WorldSettings& settings) {
  const auto found = std::ranges::find(settings.fields, name);
  if (found != settings.fields.end()) return found - settings.fields.begin();
  return Invalid("world ", Quoted(world), " has no field ", Quoted(name), "; it was created with ",
                 DescribeFields(settings));
}

std::string Describe(const WorldSettings& settings) {
  std::string text = settings.bounds ? DescribeBounds(settings) : "no bounds";
  if (settings.is_volume()) text += ", 3D";
  if (settings.space_kind == SpaceKind::kEarth) text += ", on the Earth";
  if (settings.wrap) text += ", wrapping";
  if (settings.wrap_axes != 0) text += ", wrapping on " + LettersOf(settings.wrap_axes);
  if (settings.cell_size != 0) text += ", cell size " + Number(settings.cell_size);
  text += settings.id_type == IdType::kInt ? ", integer ids" : ", string ids";
  if (settings.idle_timeout_seconds != 0) {
    text += ", idle timeout " + Number(settings.idle_timeout_seconds) + " s";
  }
  if (settings.stepped()) {
    text +=
        Text(", stepped with ", settings.workers, settings.workers == 1 ? " worker" : " workers");
  }
  if (settings.tick_deadline_seconds != 0) {
    text += ", tick deadline " + Number(settings.tick_deadline_seconds) + " s";
  }
  if (settings.ephemeral) text += ", ephemeral";
  if (settings.history_seconds != 0)
    text += ", " + Number(settings.history_seconds) + " s of history";
  if (!settings.fields.empty()) text += ", " + DescribeFields(settings);
  return text;
}

}  // namespace nearfield::server
