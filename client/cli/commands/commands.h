// The program's commands, by topic, in the order of its help.
//
//   Syntax program(...);
//   AddWorldCommands(program);
//
// Not thread-safe.

#pragma once

#include <optional>
#include <string>

#include "client/cli/access_flags.h"
#include "client/cli/syntax.h"

namespace nearfield::cli {

void AddWorldCommands(Syntax& program);   // health, world
void AddEntityCommands(Syntax& program);  // put, get, remove
void AddQueryCommands(Syntax& program);   // query, neighbors
void AddOverlapsCommand(Syntax& program);
void AddWatchCommand(Syntax& program);
void AddFileCommands(Syntax& program);  // import, replay
void AddExportCommand(Syntax& program);
void AddRecordCommand(Syntax& program);
void AddClusterCommands(Syntax& program);
// `server` and `access` are what the user gave, once the command line has been read.
void AddMapCommand(Syntax& program, const AccessFlags& access);
void AddDemoCommand(Syntax& program, const std::optional<std::string>& server,
                    const AccessFlags& access);

}  // namespace nearfield::cli
