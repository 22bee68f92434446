// Writes a world in a format that `import` reads back exactly, with its space and its fields, or
// its frames in one that `replay` does.
//
//   std::unique_ptr<Exporter> exporter = ExporterOf("csv", settings, out);
//   absl::Status added = exporter->Add(chunk);
//   absl::Status finished = exporter->Finish();
//
// Nothing is printed before the first call, so a request that fails leaves no output. Not
// thread-safe.

#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "client/cli/text/output.h"
#include "nearfield/answers.h"
#include "nearfield/entities.h"
#include "nearfield/world.h"

namespace nearfield::cli {

inline constexpr auto kFileFormats =
    std::to_array<absl::string_view>({"csv", "tsv", "json", "jsonl", "geojson"});

class Exporter {
 public:
  virtual ~Exporter() = default;

  // They have kStoredColumns.
  virtual absl::Status Add(const Entities& entities) = 0;
  virtual absl::Status Finish() = 0;

  // In place of those, and only for csv, tsv and jsonl. Each row of a recording starts with its
  // frame and the number of entities in that. A frame with none is one row with no entity.
  virtual std::string RecordingHeader() const = 0;
  virtual void AppendToRecording(uint64_t frame, const Snapshot& chunk, std::string& lines) = 0;
};

// `format` is one of kFileFormats.
std::unique_ptr<Exporter> ExporterOf(absl::string_view format, const WorldSettings& world,
                                     Output& out);

}  // namespace nearfield::cli
