// What a world is created with.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/columns/entity_table.h"
#include "server/columns/ids.h"
#include "server/geometry/shape.h"
#include "server/geometry/space.h"

namespace nearfield::server {

inline constexpr uint32_t kMaxWorkers = 10'000;

struct WorldSettings {
  std::optional<Box> bounds;
  bool wrap = false;     // On every axis.
  double cell_size = 0;  // 0 follows the density.
  IdType id_type = IdType::kInt;
  double idle_timeout_seconds = 0;   // 0 is never.
  uint32_t workers = 0;              // 0 is a live world.
  double tick_deadline_seconds = 0;  // 0 is none.
  bool ephemeral = false;            // Its entities are never saved.
  SpaceKind space_kind = SpaceKind::kPlane;
  Axes wrap_axes = 0;  // Some of its axes, but not all.
  std::vector<std::string> fields;
  double history_seconds = 0;  // 0 is none.

  bool stepped() const { return workers > 0; }
  bool is_volume() const { return space_kind == SpaceKind::kVolume; }
  bool has_seams() const { return wrap || wrap_axes != 0; }
  Axes all_axes() const { return is_volume() ? 0b111 : 0b11; }
  uint16_t all_fields() const { return (1U << fields.size()) - 1; }
  Space space() const;

  // For a message.
  std::string NameOf(const Column& column) const;

  friend bool operator==(const WorldSettings&, const WorldSettings&) = default;
};

// `kind` says what is named, such as "world".
absl::Status CheckName(std::string_view kind, std::string_view name);

absl::Status CheckSettings(const WorldSettings& settings);

// Such as "xz".
std::string LettersOf(Axes axes);

// That `name`, one of the numbers for z, is `given` exactly if the world is a volume.
absl::Status CheckZ(std::string_view name, bool given, std::string_view world,
                    const WorldSettings& settings);

absl::Status CheckHasHistory(std::string_view world, const WorldSettings& settings);

// The number of one of the world's fields.
absl::StatusOr<size_t> FindField(std::string_view name, std::string_view world,
                                 const WorldSettings& settings);

// For a message, such as "bounds 0,0,100,100, wrapping, integer ids".
std::string Describe(const WorldSettings& settings);

}  // namespace nearfield::server
