#include "client/cli/files/destination.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

// Maps that were projected and back have edges such as -90.00000000000003.
void SnapToEdge(double& degrees, double edge) {
  const double beyond = std::abs(degrees) - edge;
  if (beyond > 0 && beyond < 1e-9) degrees = std::copysign(edge, degrees);
}

Polygon SnappedToEdges(const Polygon& outline) {
  std::vector<Polygon::Part> parts = outline.parts();
  for (Polygon::Part& part : parts) {
    for (Polygon::Ring& ring : part) {
      for (Vertex& vertex : ring) {
        SnapToEdge(vertex.x, 180);
        SnapToEdge(vertex.y, 90);
      }
    }
  }
  return Polygon::FromParts(std::move(parts));
}

absl::Status NoThirdCoordinate(const FileEntity& entity) {
  return FaultAt(entity.place, "the third coordinate is not a finite number; mend it");
}

}  // namespace

absl::StatusOr<Destination> Destination::Of(Reading& reading, const ColumnChoices& choices) {
  Destination destination;
  if (choices.world != nullptr) {
    destination.world_ = *choices.world;
    destination.is_new_ = false;
  } else if (absl::Status chosen = destination.ChooseSpace(reading, choices); !chosen.ok()) {
    return chosen;
  }
  destination.PlaceHeights(reading);
  if (absl::Status chosen = destination.ChooseFields(reading); !chosen.ok()) return chosen;
  return destination;
}

absl::Status Destination::ChooseSpace(const Reading& reading, const ColumnChoices& choices) {
  if (choices.flat) return absl::OkStatus();
  if (reading.in_degrees && reading.in_other_units) {
    return absl::FailedPreconditionError(
        "some positions are longitude and latitude, and others are not; if they are in one space, "
        "give --flat, or first create the world with --earth");
  }
  // A volume holds no outlines.
  if (reading.has_z && !reading.has_outlines) world_.settings.space = Space::kVolume;
  if (reading.in_degrees) world_.settings.space = Space::kEarth;
  return absl::OkStatus();
}

void Destination::PlaceHeights(Reading& reading) {
  const Space space = settings().space;
  const size_t number = reading.FieldNumber(kAltitude);
  const bool has_room =
      is_new_ ? number < kMostFields : absl::c_linear_search(settings().fields, kAltitude);
  if (space == Space::kEarth && has_room && (reading.has_level_z || reading.has_altitudes)) {
    altitude_ = number;
    const Field source = reading.has_level_z ? Field::kZ : Field::kAltitude;
    if (number == reading.fields.size()) {
      reading.fields.push_back({std::string(kAltitude), reading.columns[source].value_or("")});
    }
    reading.columns[Field::kZ].reset();
    if (reading.has_altitudes) reading.columns[Field::kAltitude].reset();
  }
  reading.PassOver(Field::kAltitude);
  if (space == Space::kVolume) return;
  for (const Field field : kHeights) reading.PassOver(field);
  if (reading.has_z_in_geometry && (!altitude_ || reading.has_slopes)) {
    reading.PassOver("third coordinate");
  }
}

absl::Status Destination::ChooseFields(const Reading& reading) {
  std::vector<std::string>& fields = world_.settings.fields;
  for (const FieldSource& field : reading.fields) {
    if (is_new_) fields.push_back(field.name);
    if (absl::c_linear_search(fields, field.name)) continue;
    return absl::FailedPreconditionError(absl::StrFormat(
        "world %s has no field %s, but %s; pass over the column %s, or use a new world",
        Quoted(world_.name), Quoted(field.name),
        fields.empty() ? "was created with none" : "only " + QuotedList(fields),
        Quoted(field.column)));
  }
  return absl::OkStatus();
}

absl::Status Destination::Fit(FileEntity& entity) const {
  if (entity.is_empty_frame()) return absl::OkStatus();
  return settings().space == Space::kEarth ? FitToEarth(entity) : FitToAxes(entity);
}

absl::Status Destination::FitToEarth(FileEntity& entity) const {
  auto& [low, high] = entity.box;
  // A shape that slopes has no one altitude.
  if (low.z && !(low.z < high.z)) entity.altitude = low.z;
  if (altitude_ && entity.altitude) {
    if (std::isnan(*entity.altitude)) return NoThirdCoordinate(entity);
    entity.fields.resize(std::max(entity.fields.size(), *altitude_ + 1));
    if (!entity.fields[*altitude_]) entity.fields[*altitude_] = entity.altitude;
  }
  const absl::string_view or_flat = is_new_ ? "; if these are not degrees, give --flat" : "";
  for (Point* corner : {&low, &high}) {
    corner->z.reset();
    SnapToEdge(corner->x, 180);
    SnapToEdge(corner->y, 90);
    if (corner->x < -180 || corner->x > 360) {
      return FaultAt(entity.place, absl::StrCat("the longitude is ", FormatNumber(corner->x),
                                                ", but must be from -180 to 360", or_flat));
    }
    if (std::abs(corner->y) > 90) {
      return FaultAt(
          entity.place,
          absl::StrCat("the latitude is ", FormatNumber(corner->y),
                       ", but must be from -90 to 90; longitude and latitude may be swapped",
                       or_flat));
    }
  }
  // Only what is out of range is snapped, so that an export reads back exactly.
  if (!entity.outline.empty() && !entity.outline.Check(Space::kEarth).ok()) {
    entity.outline = SnappedToEdges(entity.outline);
    const absl::Status rings = entity.outline.Check(Space::kEarth);
    if (!rings.ok()) return FaultAt(entity.place, rings.message());
  }
  if (entity.crossing) {
    low.x = entity.crossing->west;
    high.x = entity.crossing->east;
  }
  return absl::OkStatus();
}

absl::Status Destination::FitToAxes(FileEntity& entity) const {
  auto& [low, high] = entity.box;
  if (high.x < low.x) {
    return FaultAt(entity.place, absl::StrFormat("the box's high x, %s, is below its low x; swap "
                                                 "the two",
                                                 FormatNumber(high.x)));
  }
  if (settings().space == Space::kPlane) {
    low.z = high.z = std::nullopt;
  } else if (!entity.outline.empty()) {
    return FaultAt(entity.place,
                   absl::StrCat("world ", Quoted(world_.name),
                                " is a volume, so it holds no outlines; use a plane or the Earth"));
  } else if (!low.z || !high.z) {
    return FaultAt(entity.place,
                   is_new_ ? "the row has no z, but others do; give it one, or give --flat"
                           : absl::StrCat("world ", Quoted(world_.name),
                                          " is a volume, but the row has no z; give it one, or "
                                          "name its column with --z"));
  } else if (std::isnan(*low.z)) {
    return NoThirdCoordinate(entity);
  } else if (std::max(-*low.z, *high.z) > kLargestCoordinate) {
    return FaultAt(entity.place, absl::StrCat("z ", kOutOfRange));
  }
  if ((entity.is_box() || !entity.outline.empty()) &&
      (settings().wrap || !settings().wrap_axes.empty())) {
    return FaultAt(
        entity.place,
        absl::StrCat(
            "world ", Quoted(world_.name),
            " wraps, so it holds only points and balls; use another for boxes and outlines"));
  }
  return absl::OkStatus();
}

}  // namespace nearfield::cli
