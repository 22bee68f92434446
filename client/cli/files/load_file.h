// Checks a whole file of entities, and keeps them to be sent.
//
//   Spool spool;
//   absl::StatusOr<LoadedFile> file = LoadFile({.path = "towns.csv"}, spool);
//
// It shows a progress bar, and names on standard error the rows that it skips. Thread-safe.

#pragma once

#include <limits>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/files/read_entities.h"
#include "client/cli/files/spool.h"

namespace nearfield::cli {

struct FileOptions {
  // "-" means standard input.
  std::string path;
  std::optional<std::string> encoding;
  bool skip_bad_rows = false;
  ReadOptions read;
};

struct LoadedFile {
  Reading reading;
  // What a new world needs, but for the type of its ids.
  WorldSettings settings;
  // The first id that cannot be taken for an integer.
  std::optional<std::string> string_id;
  size_t skipped_rows = 0;
  double first_frame = std::numeric_limits<double>::infinity();
  // Whether every frame is a number that a change can be stamped with.
  bool has_game_frames = true;
};

// The spool's entities are ready to be put. An error starts with the file's name.
absl::StatusOr<LoadedFile> LoadFile(const FileOptions& options, Spool& spool);

}  // namespace nearfield::cli
