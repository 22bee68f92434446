// The world that a file's entities go to. A new one takes its space and its fields from the file,
// so that is known only after the last row: a GeoJSON file may well end with its `crs`.
//
//   absl::StatusOr<Destination> destination = Destination::Of(reading, choices);
//   absl::Status fits = destination->Fit(entity);
//
// A plain value.

#pragma once

#include <cstddef>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "client/cli/files/columns/column_map.h"
#include "client/cli/files/file_entity.h"
#include "client/cli/files/reading.h"
#include "nearfield/world.h"

namespace nearfield::cli {

class Destination {
 public:
  // Brings `reading` up to date: a z may turn out to be an altitude, or to be passed over.
  static absl::StatusOr<Destination> Of(Reading& reading, const ColumnChoices& choices);

  // Of a new world, this has all but the type of ids.
  const WorldSettings& settings() const { return world_.settings; }

  // Makes the entity one that the world takes. An error is a fault of that row.
  absl::Status Fit(FileEntity& entity) const;

 private:
  absl::Status ChooseSpace(const Reading& reading, const ColumnChoices& choices);
  void PlaceHeights(Reading& reading);
  absl::Status ChooseFields(const Reading& reading);

  absl::Status FitToEarth(FileEntity& entity) const;
  absl::Status FitToAxes(FileEntity& entity) const;

  WorldInfo world_;
  bool is_new_ = true;
  // The place of the altitude in Reading::fields, if it is kept.
  std::optional<size_t> altitude_;
};

}  // namespace nearfield::cli
