// The columns of an entity, as the command line names them. Whatever prints, exports, reads from a
// file or puts entities loops over this one table.
//
//   for (const Column& column : kNumbers) record.push_back(Value::Number(column.of(row)));
//
// A new number is a Field and a row among kNumbers. Constant.

#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/strings/string_view.h"
#include "nearfield/entities.h"
#include "nearfield/updates.h"

namespace nearfield::cli {

// What a column can mean, in the order of kColumns.
enum class Field {
  kId,
  kX,
  kY,
  kZ,
  kMinX,
  kMinY,
  kMinZ,
  kMaxX,
  kMaxY,
  kMaxZ,
  kTags,
  kData,
  kDataBase64,       // Only in JSON, which has no way to write bytes.
  kEntitiesInFrame,  // Only in a recording, whose every frame is the whole world.
  kIdType,           // There, and in JSON, where an export writes integer ids as strings too.
  kTtl,
  kRadius,
  kLifetime,
  kOutline,
  kKind,  // Only in GeoJSON, where an export writes boxes as polygons too.
  kFrame,
  kDate,      // Of a frame that is only a time of day.
  kAltitude,  // On the Earth, where it becomes a field.
  kEastWest,  // The hemispheres of degrees that have no sign.
  kNorthSouth,
};

struct Column {
  enum Part {
    kOfFile,  // No entity has it, so it is not printed.
    kIdentity,
    kOfPoint,
    kOfBox,
    kOfOutline,
    kAttribute,  // An entity may go without it.
  };

  // An attribute that is a number from 0 to `most`, and is 0 until it is set.
  struct Number {
    std::optional<double> Attributes::*put = nullptr;
    double most = 0;
    const char* legal = "";  // In an error, after "give".
    // Of the flag of `put`.
    const char* placeholder = "";
    const char* help = "";
    // Its column in a table, if a table lacks that while it is 0 in every row.
    std::vector<double> Entities::*sparse = nullptr;
  };

  constexpr bool is_z() const {
    return field == Field::kZ || field == Field::kMinZ || field == Field::kMaxZ;
  }

  // Most worlds never use it.
  constexpr bool is_sparse() const { return number.sparse != nullptr || part == kOfOutline; }

  std::string flag() const { return "--" + absl::StrReplaceAll(name, {{"_", "-"}}); }

  Field field;
  Part part;
  absl::string_view name;
  // Of the flag that names a file's column, after "The column of". With none, there is no flag.
  absl::string_view help;
  // What files call it. Both are simplified, and separated by spaces. A rarer name may well mean
  // something else, so it counts only if the file could not be read without it.
  absl::string_view usual_names;
  absl::string_view rarer_names;
  // Set for the coordinates and kNumbers.
  double (*of)(const Row& row) = nullptr;
  Number number;
};

inline constexpr auto kColumns = std::to_array<Column>({
    {Field::kId, Column::kIdentity, "id", "ids (default: id)", "id entityid", "ids"},
    {Field::kX, Column::kOfPoint, "x", "x (default: x, lon, lng...)",
     "x posx xpos positionx lon lng long longitude easting",
     "xcoord xcoordinate coordx pointx centerx xposition locationx geometryx pos0 position0 xm "
     "decimallongitude longitudedeg londeg locationlon locationlng locationlongitude "
     "locationlong",
     [](const Row& row) { return row.position().x; }},
    {Field::kY, Column::kOfPoint, "y", "y (default: y, lat...)",
     "y posy ypos positiony lat latitude northing",
     "ycoord ycoordinate coordy pointy centery yposition locationy geometryy pos1 position1 ym "
     "decimallatitude latitudedeg latdeg locationlat locationlatitude",
     [](const Row& row) { return row.position().y; }},
    {Field::kZ, Column::kOfPoint, "z", "z (default: z)", "z posz zpos positionz",
     "zcoord zcoordinate coordz pointz centerz zposition locationz geometryz pos2 position2 zm",
     [](const Row& row) { return row.position().z.value_or(0); }},
    {Field::kMinX, Column::kOfBox, "min_x", "a box's low x (default: min_x, xmin...)",
     "minx xmin minlon minlng", "lonmin lngmin minlongitude west",
     [](const Row& row) { return row.box().min.x; }},
    {Field::kMinY, Column::kOfBox, "min_y", "a box's low y", "miny ymin minlat",
     "latmin minlatitude south", [](const Row& row) { return row.box().min.y; }},
    {Field::kMinZ, Column::kOfBox, "min_z", "a box's low z", "minz zmin", "",
     [](const Row& row) { return row.box().min.z.value_or(0); }},
    {Field::kMaxX, Column::kOfBox, "max_x", "a box's high x", "maxx xmax maxlon maxlng",
     "lonmax lngmax maxlongitude east", [](const Row& row) { return row.box().max.x; }},
    {Field::kMaxY, Column::kOfBox, "max_y", "a box's high y", "maxy ymax maxlat",
     "latmax maxlatitude north", [](const Row& row) { return row.box().max.y; }},
    {Field::kMaxZ, Column::kOfBox, "max_z", "a box's high z", "maxz zmax", "",
     [](const Row& row) { return row.box().max.z.value_or(0); }},
    {Field::kTags, Column::kAttribute, "tags", "tag masks (default: tags)", "tags"},
    {Field::kData, Column::kAttribute, "data", "data (default: data)", "data"},
    {Field::kDataBase64, Column::kOfFile, "data_base64", "", "database64"},
    {Field::kEntitiesInFrame, Column::kOfFile, "entities_in_frame", "", "entitiesinframe"},
    {Field::kIdType, Column::kOfFile, "id_type", "", "idtype"},
    {Field::kTtl, Column::kAttribute, "ttl", "times to live (default: ttl)", "ttl ttlseconds", "",
     [](const Row& row) { return row.ttl_seconds(); },
     Column::Number{&Attributes::ttl_seconds, 1e9, "0 to 1e9 seconds", "SECONDS",
                    "How long it lives after its latest put; 0 means for ever"}},
    {Field::kRadius, Column::kAttribute, "radius", "the radii of balls (default: radius)", "radius",
     "", [](const Row& row) { return row.radius(); },
     Column::Number{&Attributes::radius, 1e15, "0 to 1e15", "R",
                    "Make it a ball; 0 makes it a point again", &Entities::radius}},
    {Field::kLifetime, Column::kAttribute, "lifetime", "lifetimes (default: lifetime_seconds)",
     "lifetimeseconds", "lifetime", [](const Row& row) { return row.lifetime_seconds(); },
     Column::Number{&Attributes::lifetime_seconds, 1e9, "0 to 1e9 seconds", "SECONDS",
                    "How long it lives from now, however it is changed; 0 means for ever",
                    &Entities::lifetime_seconds}},
    {Field::kOutline, Column::kOfOutline, "outline",
     "polygons as WKT (default: outline, wkt, geometry...)", "outline wkt",
     "geometry geom thegeom shape polygon wktgeom geomwkt geometrywkt"},
    {Field::kKind, Column::kOfFile, "entity_kind", "", "entitykind"},
    {Field::kFrame, Column::kOfFile, "frame", "frame numbers, dates or times (default: frame)",
     "frame frameid tick", "framenumber frameno step timestep time t"},
    {Field::kDate, Column::kOfFile, "date", "dates, beside times of day (default: date)", "date"},
    {Field::kAltitude, Column::kOfFile, "altitude", "",
     "altitude alt elevation elev ele altitudem altm altitudeft elevationm elevationft "
     "locationaltitude locationalt heightaboveellipsoid heightabovemsl"},
    {Field::kEastWest, Column::kOfFile, "east_west", "",
     "ew we eastwest ewindicator lonew londir longdir lngdir londirection longitudedir "
     "longitudedirection "
     "lonhem lonhemi lonhemisphere longitudehemisphere lonref longituderef gpslongituderef"},
    {Field::kNorthSouth, Column::kOfFile, "north_south", "",
     "ns sn northsouth nsindicator latns latdir latdirection latitudedir latitudedirection "
     "lathem lathemi lathemisphere latitudehemisphere latref latituderef gpslatituderef"},
});

constexpr const Column& ColumnOf(Field field) { return kColumns[static_cast<size_t>(field)]; }

static_assert(
    [] {
      for (size_t i = 0; i < kColumns.size(); ++i) {
        if (kColumns[i].field != static_cast<Field>(i)) return false;
      }
      return true;
    }(),
    "kColumns must be in the order of Field");

inline constexpr std::span kNumbers(&ColumnOf(Field::kTtl), &ColumnOf(Field::kOutline));

}  // namespace nearfield::cli
