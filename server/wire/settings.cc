#include "server/wire/settings.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

absl::StatusOr<Axes> DecodeAxes(std::string_view letters) {
  Axes axes = 0;
  for (const char letter : letters) {
    const size_t axis = std::string_view("xyz").find(absl::ascii_tolower(letter));
    if (axis == std::string_view::npos) {
      return Invalid("wrap_axes is ", Quoted(letters),
                     ", but must be some of the letters x, y and z");
    }
    axes |= 1 << axis;
  }
  return axes;
}

absl::StatusOr<Box> DecodeBounds(const v1::Bounds& bounds, bool in_volume) {
  if (in_volume && !(bounds.has_min_z() && bounds.has_max_z())) {
    return Invalid("the bounds of a volume need min_z and max_z");
  }
  if (!in_volume && (bounds.has_min_z() || bounds.has_max_z())) {
    return Invalid("the bounds have a z, but the world is not a volume; create it with --3d");
  }
  return Box{{bounds.min_x(), bounds.min_y(), bounds.min_z()},
             {bounds.max_x(), bounds.max_y(), bounds.max_z()}};
}

}  // namespace

absl::StatusOr<WorldSettings> DecodeSettings(const v1::WorldSettings& message) {
  if (!v1::IdType_IsValid(message.id_type())) {
    return Invalid("id_type is ", message.id_type(), ", which this server does not know");
  }
  if (!v1::Space_IsValid(message.space())) {
    return Invalid("space is ", message.space(), ", which this server does not know");
  }
  WorldSettings settings = {
      .cell_size = message.cell_size(),
      .id_type = message.id_type() == v1::ID_TYPE_STRING ? IdType::kString : IdType::kInt,
      .idle_timeout_seconds = message.idle_timeout_seconds(),
      .workers = message.workers(),
      .tick_deadline_seconds = message.tick_deadline_seconds(),
      .ephemeral = message.ephemeral(),
      .space_kind = static_cast<SpaceKind>(std::max(message.space() - v1::SPACE_PLANE, 0)),
      .fields = {message.fields().begin(), message.fields().end()},
      .history_seconds = message.history_seconds()};
  if (message.has_bounds())
    NEARFIELD_ASSIGN(settings.bounds, DecodeBounds(message.bounds(), settings.is_volume()));
  NEARFIELD_ASSIGN(settings.wrap_axes, DecodeAxes(message.wrap_axes()));
  settings.wrap = message.wrap() || settings.wrap_axes == settings.all_axes();
  if (settings.wrap_axes == settings.all_axes()) settings.wrap_axes = 0;
  return settings;
}

void EncodeSettings(const WorldSettings& settings, v1::WorldSettings& out) {
  if (settings.bounds) {
    v1::Bounds& bounds = *out.mutable_bounds();
    bounds.set_min_x(settings.bounds->min.x);
    bounds.set_min_y(settings.bounds->min.y);
    bounds.set_max_x(settings.bounds->max.x);
    bounds.set_max_y(settings.bounds->max.y);
    if (settings.is_volume()) {
      bounds.set_min_z(settings.bounds->min.z);
      bounds.set_max_z(settings.bounds->max.z);
    }
  }
  out.set_wrap(settings.wrap);
  out.set_wrap_axes(LettersOf(settings.wrap_axes));
  out.set_cell_size(settings.cell_size);
  out.set_id_type(settings.id_type == IdType::kString ? v1::ID_TYPE_STRING : v1::ID_TYPE_INT);
  out.set_idle_timeout_seconds(settings.idle_timeout_seconds);
  out.set_workers(settings.workers);
  out.set_history_seconds(settings.history_seconds);
  out.set_ephemeral(settings.ephemeral);
  out.set_tick_deadline_seconds(settings.tick_deadline_seconds);
  if (settings.space_kind != SpaceKind::kPlane) {
    out.set_space(settings.is_volume() ? v1::SPACE_VOLUME : v1::SPACE_EARTH);
  }
  out.mutable_fields()->Add(settings.fields.begin(), settings.fields.end());
}

}  // namespace nearfield::server
