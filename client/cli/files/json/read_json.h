// ReadEntities, for GeoJSON, JSON Lines and an array of objects.
//
// Thread-safe.

#pragma once

#include "absl/status/statusor.h"
#include "client/cli/files/read_entities.h"
#include "client/cli/files/text_input.h"

namespace nearfield::cli {

// Unlike ReadEntities, it gives `sink` the faults of the whole file too.
absl::StatusOr<Reading> ReadJson(TextInput& input, const ReadOptions& options, EntitySink sink);

}  // namespace nearfield::cli
