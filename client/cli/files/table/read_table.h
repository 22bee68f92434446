// ReadEntities, for delimited text such as CSV and TSV.
//
// Thread-safe.

#pragma once

#include "absl/status/statusor.h"
#include "client/cli/files/read_entities.h"
#include "client/cli/files/text_input.h"

namespace nearfield::cli {

// Unlike ReadEntities, it gives `sink` the faults of the whole file too.
absl::StatusOr<Reading> ReadTable(TextInput& input, const ReadOptions& options, EntitySink sink);

}  // namespace nearfield::cli
