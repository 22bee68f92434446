// A tick's checksum. Users compare it between runs and releases, so it must never change;
// docs/api.md defines it.

#pragma once

#include <cstdint>

#include "server/columns/entity_table.h"

namespace nearfield::server {

// `table` has position, tags, data and fields.
uint64_t Checksum(const EntityTable& table);

}  // namespace nearfield::server
