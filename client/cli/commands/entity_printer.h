// Prints entities, with the same columns whichever command found them.
//
//   EntityPrinter printer(Format::kJson, out);
//   printer.Add(answer);
//   printer.Finish();
//
// Not thread-safe.

#pragma once

#include <string>
#include <vector>

#include "client/cli/columns.h"
#include "client/cli/text/output.h"
#include "client/cli/text/record_printer.h"
#include "nearfield/entities.h"
#include "nearfield/id.h"
#include "nearfield/queries.h"

namespace nearfield::cli {

class EntityPrinter {
 public:
  EntityPrinter(Format format, Output& out, bool with_distance = false);

  // What to ask the server for.
  const Columns& columns() const { return columns_; }

  void Add(const Entities& entities);
  void Finish() { printer_.Finish(); }

 private:
  Columns columns_;
  RecordPrinter printer_;
};

std::vector<std::string> EntityColumnNames(bool with_distance = false);
// In the order of EntityColumnNames.
Record RecordOf(const Row& row, bool with_distance = false);

// Absent if the entity does not have it.
Value ValueOf(const Column& column, const Row& row);
Value IdValue(const Id& id);

}  // namespace nearfield::cli
