// Turns ids as they are written into those of a world, whose id type says what "7" means.
//
//   absl::StatusOr<Id> id = ParseId("7", *world.info());
//
// Thread-safe.

#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "nearfield/id.h"
#include "nearfield/world.h"

namespace nearfield::cli {

absl::StatusOr<Id> ParseStringId(absl::string_view text);
absl::StatusOr<Id> ParseId(absl::string_view text, const WorldInfo& world);
absl::StatusOr<Ids> ParseIds(const std::vector<std::string>& texts, const WorldInfo& world);

// The error for `text` in a world with integer ids.
absl::Status NoIntegerId(absl::string_view text, const WorldInfo& world);

// The description that came with a world that was opened or created.
inline const WorldInfo& InfoOf(const World& world) {
  return world.info().value();  // NOLINT(bugprone-unchecked-optional-access)
}

}  // namespace nearfield::cli
