// What a world is created with.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "server/columns/ids.h"
#include "server/index/geometry.h"
#include "server/index/space.h"

namespace nearfield::server {

inline constexpr size_t kMaxNameBytes = 64;
inline constexpr uint32_t kMaxWorkers = 10'000;

struct WorldSettings {
  std::optional<Box> bounds;
  bool wrap = false;
  double cell_size = 0;  // 0 follows the density.
  IdType id_type = IdType::kInt;
  double idle_timeout_seconds = 0;   // 0 is never.
  uint32_t workers = 0;              // 0 is a live world.
  double tick_deadline_seconds = 0;  // 0 is none.
  bool ephemeral = false;            // Its entities are never saved.

  bool stepped() const { return workers > 0; }
  Space space() const { return wrap ? Space(Torus(*bounds)) : Space(Plane()); }

  friend bool operator==(const WorldSettings&, const WorldSettings&) = default;
};

// `kind` says what is named, such as "world".
absl::Status CheckName(std::string_view kind, std::string_view name);

absl::Status CheckSettings(const WorldSettings& settings);

// For a message, such as "bounds 0,0,100,100, wrapping, integer ids".
std::string Describe(const WorldSettings& settings);

}  // namespace nearfield::server
