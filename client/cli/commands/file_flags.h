// The argument and the flags that say how to read a file, which `import` and `replay` share.
//
//   DeclareFile(syntax, options_);
//
// Not thread-safe.

#pragma once

#include "client/cli/files/load_file.h"
#include "client/cli/syntax.h"

namespace nearfield::cli {

void DeclareFile(Syntax& syntax, FileOptions& options);

}  // namespace nearfield::cli
