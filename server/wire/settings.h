// A world's settings as the wire has them.

#pragma once

#include "absl/status/statusor.h"
#include "nearfield/v1/worlds.pb.h"
#include "server/entities/settings.h"

namespace nearfield::server {

// What it returns has yet to pass CheckSettings.
absl::StatusOr<WorldSettings> DecodeSettings(const v1::WorldSettings& message);

void EncodeSettings(const WorldSettings& settings, v1::WorldSettings& out);

}  // namespace nearfield::server
