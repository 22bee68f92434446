// The client's readers of WKT and GeoJSON, and its decoder of the polygons in an answer.

#include <string>
#include <string_view>
#include <vector>

#include "client/cpp/src/polygons/wire.h"
#include "nearfield/polygon.h"
#include "tests/fuzz/target.h"

namespace nearfield::fuzz {
namespace {

void CheckSurvives(const Polygon& polygon) {
  if (!polygon.Check().ok()) return;
  Require(Polygon::FromWkt(polygon.ToWkt()).value() == polygon, "its WKT reads back");

  v1::Polygons twice;
  internal::Encode(polygon, twice);
  internal::Encode(polygon, twice);
  v1::Polygons second;
  internal::CopyPolygons(twice, 1, 1, second);
  std::vector<Polygon> decoded;
  Require(internal::AppendPolygons(second, decoded) && decoded == std::vector{polygon},
          "it comes off the wire as it went on");
}

}  // namespace

void Run(std::string_view input) {
  CheckSurvives(Polygon::FromWkt(input).value_or(Polygon()));
  CheckSurvives(Polygon::FromGeoJson(input).value_or(Polygon()));
  v1::Polygons message;
  std::vector<Polygon> decoded;
  if (!message.ParseFromString(std::string(input)) || !internal::AppendPolygons(message, decoded))
    return;
  for (const Polygon& polygon : decoded) CheckSurvives(polygon);
}

std::vector<std::string> Seeds() {
  const std::string holed = "POLYGON ((0 0, 9 0, 0 9, 0 0), (1 1, 2 1, 1 2))";
  v1::Polygons message;
  internal::Encode(Polygon::FromWkt(holed).value(), message);
  internal::Encode(Polygon(), message);
  return {holed,
          "SRID=4326;multipolygon zm (((-0 +1e3 1 2, .5 5e-324, 1e15 2)), ((1 1, nan 2, inf 3)))",
          "POLYGON EMPTY",
          R"({"type": "Polygon", "coordinates": [[[0, 0], [9, 0, 1], [0, 9.5]]]})",
          R"({"type": "Feature", "geometry": {"type": "MultiPolygon",
              "coordinates": [[[[0, 0], [9, 0], [0, 9]]], []]}})",
          message.SerializeAsString()};
}

}  // namespace nearfield::fuzz
