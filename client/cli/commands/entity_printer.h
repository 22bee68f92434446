// Prints entities, with the same columns whichever command found them.
//
//   EntityPrinter printer(Format::kJson, world.info()->settings, out);
//   printer.Add(answer);
//   printer.Finish();
//
// Not thread-safe.

#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/cli/columns.h"
#include "client/cli/text/output.h"
#include "client/cli/text/record_printer.h"
#include "nearfield/entities.h"
#include "nearfield/id.h"
#include "nearfield/queries.h"
#include "nearfield/world.h"

namespace nearfield::cli {

// Which columns are printed. By default, those that every world has.
struct EntityLayout {
  // For entities that are yet to be seen. A header of CSV is printed whole, so it has a sparse
  // column only once that is asked for. The other formats leave out what is unused by themselves.
  static EntityLayout Of(const WorldSettings& world, Format format);

  bool Shows(const Column& column) const;

  Space space = Space::kPlane;
  // Of the columns that most worlds never use, such as the radius.
  std::set<Field> sparse;
  std::vector<std::string> fields;
  // The fields are one JSON object, rather than a column each.
  bool nests_fields = false;
  bool owner = false;
  bool distance = false;
  bool fraction = false;
  bool touch = false;
  // An outline is only summed up, since a border would fill the screen.
  bool brief_outlines = false;
};

// The names of its coordinates are how a file shows that it is of the Earth.
std::string NameIn(Space space, const Column& column);

std::vector<std::string> EntityColumnNames(const EntityLayout& layout = {});
// In the order of EntityColumnNames.
Record RecordOf(const Row& row, const EntityLayout& layout = {});

// What is printed of an entity only on request.
struct Extras {
  bool owner = false;
  bool distance = false;
  bool fraction = false;
  bool touch = false;
};

class EntityPrinter {
 public:
  EntityPrinter(Format format, const WorldSettings& world, Output& out, Extras extras = {});

  // What to ask the server for.
  Columns columns() const;

  // In CSV, the first call decides which sparse columns there are.
  void Add(const Entities& entities);
  void Finish() { Printer().Finish(); }

 private:
  RecordPrinter& Printer();

  const Format format_;
  Output& out_;
  EntityLayout layout_;
  std::optional<RecordPrinter> printer_;
};

// Absent if the entity does not have it.
Value ValueOf(const Column& column, const Row& row);
Value IdValue(const Id& id);

}  // namespace nearfield::cli
