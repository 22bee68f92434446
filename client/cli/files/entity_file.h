// A file of entities that can be read through any number of times.
//
//   absl::StatusOr<EntityFile> file = EntityFile::Open({.path = "towns.csv"});
//   absl::Status read = file->ForEach("importing", &world, [&](const FileEntity& entity) {
//     return writer.Put(entity.id, entity.box);
//   });
//
// Thread-safe.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/files/column_map.h"
#include "client/cli/files/file_entity.h"
#include "nearfield/world.h"

namespace nearfield::cli {

struct FileOptions {
  // "-" means standard input.
  std::string path;
  // The names of the columns, if the file has no header.
  std::optional<std::vector<std::string>> columns;
  ColumnChoices choices;
};

class EntityFile {
 public:
  // Reads the file into memory, and works out its columns.
  static absl::StatusOr<EntityFile> Open(const FileOptions& options);

  // Calls `visit` for each row, under a progress bar labeled `activity`, until it fails or a row is
  // one that `world` would refuse. With no world, an id is an integer if it can be.
  absl::Status ForEach(const std::string& activity, const WorldInfo* world,
                       absl::FunctionRef<absl::Status(const FileEntity&)> visit) const;

  // If not, the rows are numbered from 1.
  bool has_ids() const { return map_[Field::kId].has_value(); }

  std::string DescribeColumns() const { return cli::DescribeColumns(map_, names_); }

 private:
  EntityFile() = default;

  absl::Status Load(const FileOptions& options);
  absl::Status Named(const absl::Status& fault) const;

  std::string name_;
  std::string text_;
  bool has_header_ = true;
  std::vector<std::string> names_;
  ColumnMap map_;
};

}  // namespace nearfield::cli
