// Polygons from GeoJSON, which Protobuf parses.

#include <string>
#include <utility>
#include <vector>

#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "nearfield/polygon.h"

namespace nearfield {
namespace {

using JsonValue = google::protobuf::Value;

// By reflection, since a program built with ThreadSanitizer lays out a map unlike the library.
const JsonValue& MemberOf(const JsonValue& object, const char* name) {
  using google::protobuf::Struct;
  const Struct& members = object.struct_value();
  const auto* const list = Struct::descriptor()->FindFieldByNumber(Struct::kFieldsFieldNumber);
  for (int i = 0; i < Struct::GetReflection()->FieldSize(members, list); ++i) {
    const auto& member = Struct::GetReflection()->GetRepeatedMessage(members, list, i);
    const auto& type = *list->message_type();
    if (member.GetReflection()->GetString(member, type.map_key()) != name) continue;
    return static_cast<const JsonValue&>(
        member.GetReflection()->GetMessage(member, type.map_value()));
  }
  return JsonValue::default_instance();
}

bool ReadCoordinates(const JsonValue& position, Vertex& vertex) {
  const auto& numbers = position.list_value().values();
  if (numbers.size() < 2) return false;
  vertex = {numbers[0].number_value(), numbers[1].number_value()};
  return numbers[0].has_number_value() && numbers[1].has_number_value();
}

template <typename Item>
bool ReadCoordinates(const JsonValue& array, std::vector<Item>& list) {
  for (const JsonValue& item : array.list_value().values()) {
    if (!ReadCoordinates(item, list.emplace_back())) return false;
  }
  return array.has_list_value();
}

}  // namespace

absl::StatusOr<Polygon> Polygon::FromGeoJson(std::string_view text) {
  JsonValue object;
  if (!google::protobuf::util::JsonStringToMessage(std::string(text), object.mutable_struct_value())
           .ok()) {
    return absl::InvalidArgumentError("the GeoJSON is not a valid JSON object");
  }
  const bool is_feature = MemberOf(object, "type").string_value() == "Feature";
  const JsonValue& geometry = is_feature ? MemberOf(object, "geometry") : object;
  const std::string& type = MemberOf(geometry, "type").string_value();
  if (type != "Polygon" && type != "MultiPolygon") {
    return absl::InvalidArgumentError(
        "the GeoJSON must be a Polygon or a MultiPolygon, or a Feature that has one");
  }
  const JsonValue& coordinates = MemberOf(geometry, "coordinates");
  std::vector<Part> parts;
  if (type == "Polygon" ? ReadCoordinates(coordinates, parts.emplace_back())
                        : ReadCoordinates(coordinates, parts)) {
    return FromParts(std::move(parts));
  }
  return absl::InvalidArgumentError("the coordinates of the " + type +
                                    " are not rings of positions such as [x, y]");
}

}  // namespace nearfield
