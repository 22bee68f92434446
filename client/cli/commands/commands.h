// The program's commands, by topic, in the order of its help.
//
//   Syntax program(...);
//   AddWorldCommands(program);
//
// Not thread-safe.

#pragma once

#include "client/cli/syntax.h"

namespace nearfield::cli {

void AddWorldCommands(Syntax& program);   // health, world
void AddEntityCommands(Syntax& program);  // put, get, remove
void AddQueryCommands(Syntax& program);   // query, neighbors
void AddFileCommands(Syntax& program);    // import, replay, export

}  // namespace nearfield::cli
