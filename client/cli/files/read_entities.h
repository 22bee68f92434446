// Reads the entities of a file, in one pass and in bounded memory, whatever its format.
//
//   TextInput input(file, std::nullopt);
//   absl::StatusOr<Reading> reading =
//       ReadEntities(input, {}, [&](const absl::StatusOr<FileEntity>& entity) {
//         if (entity.ok()) Use(*entity);
//         return entity.status();
//       });
//
// Thread-safe.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/files/columns/column_map.h"
#include "client/cli/files/file_entity.h"
#include "client/cli/files/frames/moment.h"
#include "client/cli/files/number_reader.h"
#include "client/cli/files/reading.h"
#include "client/cli/files/text_input.h"
#include "nearfield/world.h"

namespace nearfield::cli {

// What is unset is worked out from the file.
struct ReadOptions {
  // The names of the columns of a table with no header.
  std::optional<std::vector<std::string>> columns;
  // In JSON, the member of the outer object that holds the rows.
  std::optional<std::string> rows;
  ColumnChoices choices;
  std::optional<char> separator;
  std::optional<DecimalMark> decimal_mark;
  std::optional<DateOrder> date_order;
  size_t skip_lines = 0;
  // A world with the type of ids that the entities need, if that is known.
  const WorldInfo* ids_like = nullptr;
};

// Gets each row's entity, or why the row is bad. Reading stops at the first error that it returns.
using EntitySink = absl::FunctionRef<absl::Status(const absl::StatusOr<FileEntity>&)>;

absl::StatusOr<Reading> ReadEntities(TextInput& input, const ReadOptions& options, EntitySink sink);

}  // namespace nearfield::cli
