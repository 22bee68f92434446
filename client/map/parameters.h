// Reads what follows the question mark in the page's requests.
//
//   absl::StatusOr<FrameOptions> options = FrameOptionsOf(parameters, settings);
//
// Thread-safe.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/map/frame.h"
#include "client/map/sight.h"
#include "nearfield/world.h"

namespace nearfield::map {

using Parameters = std::multimap<std::string, std::string>;

// Empty if there is none of that name.
std::string TextOf(const Parameters& parameters, const std::string& name);

// Those whose names start with two dashes, as words of a command line.
std::vector<std::string> FlagsOf(const Parameters& parameters);

// From frame=N or ago=SECONDS. With neither it is the present.
absl::StatusOr<Moment> MomentOf(const Parameters& parameters);

// From box=LEFT,BOTTOM,RIGHT,TOP, and in a volume view=top|front|side and slab=LOW,HIGH.
absl::StatusOr<Sight> SightOf(const Parameters& parameters, const WorldSettings& world);

// From those, and grid=COLUMNS,ROWS, crowd=N and color=NAME.
absl::StatusOr<FrameOptions> FrameOptionsOf(const Parameters& parameters,
                                            const WorldSettings& world);

}  // namespace nearfield::map
