// Prints the descriptions of worlds.
//
//   PrintWorld(info, Format::kJson, out);
//
// Not thread-safe.

#pragma once

#include <vector>

#include "client/cli/text/output.h"
#include "client/cli/text/record_printer.h"
#include "nearfield/world.h"

namespace nearfield::cli {

void PrintWorlds(const std::vector<WorldInfo>& worlds, Format format, Output& out);

// Also names the writers, and those that a stepped world is waiting for.
void PrintWorld(const WorldInfo& world, Format format, Output& out);

}  // namespace nearfield::cli
