#include "server/entities/settings.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/index/grid.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

std::string Describe(const Box& box) {
  return absl::StrCat(Number(box.min.x), ",", Number(box.min.y), ",", Number(box.max.x), ",",
                      Number(box.max.y));
}

absl::Status CheckBounds(const Box& bounds) {
  for (const double edge : {bounds.min.x, bounds.min.y, bounds.max.x, bounds.max.y}) {
    if (!(std::abs(edge) <= kMaxCoordinate)) {
      return Invalid("bounds ", Describe(bounds), " must be numbers within ±1e15");
    }
  }
  if (bounds.min.x >= bounds.max.x || bounds.min.y >= bounds.max.y) {
    return Invalid("bounds ", Describe(bounds), " must have min_x < max_x and min_y < max_y");
  }
  return absl::OkStatus();
}

}  // namespace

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
  if (settings.bounds) NEARFIELD_TRY(CheckBounds(*settings.bounds));
  if (settings.wrap && !settings.bounds) return Invalid("a wrapping world needs bounds");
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
  return CheckValue("idle_timeout_seconds", settings.idle_timeout_seconds, kSeconds);
}

std::string Describe(const WorldSettings& settings) {
  std::string text = settings.bounds ? "bounds " + Describe(*settings.bounds) : "no bounds";
  if (settings.wrap) text += ", wrapping";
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
  return text;
}

}  // namespace nearfield::server
