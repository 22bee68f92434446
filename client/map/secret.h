// The secret in the map's address, which keeps the machine's other users out.

#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace nearfield::map {

// 128 random bits, in hexadecimal.
std::string NewSecret();

// The one in the user's `nearfield/map-secret`, under $XDG_STATE_HOME or ~/.local/state. It is made
// anew if it is missing or damaged, or if others could have read it. Callers that race agree.
absl::StatusOr<std::string> KeptSecret();

}  // namespace nearfield::map
