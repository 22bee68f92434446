#include "client/cpp/src/connection/message_rows.h"

#include <cstdint>
#include <string>
#include <vector>

#include "client/cpp/src/polygons/wire.h"
#include "google/protobuf/reflection.h"
#include "nearfield/v1/entities.pb.h"

namespace nearfield::internal {
namespace {

using google::protobuf::FieldDescriptor;

const v1::Polygons& PolygonsAt(const google::protobuf::Message& holder,
                               const FieldDescriptor* field) {
  return static_cast<const v1::Polygons&>(holder.GetReflection()->GetMessage(holder, field));
}

// Calls `visit(from, field, to)` for each column, with the messages that hold it.
template <typename Visit>
void VisitColumns(const google::protobuf::Message& from, size_t rows, google::protobuf::Message& to,
                  const Visit& visit) {
  const google::protobuf::Reflection& reflection = *from.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(from, &fields);
  for (const FieldDescriptor* field : fields) {
    const google::protobuf::Descriptor* type = field->message_type();
    if (type == v1::Columns::descriptor() || field->name() == "excluded") continue;
    if (type == v1::Polygons::descriptor()) {
      if (static_cast<size_t>(PolygonsAt(from, field).part_counts_size()) == rows)
        visit(from, field, to);
    } else if (type != nullptr && field->is_repeated()) {
      for (int i = 0; i < reflection.FieldSize(from, field); ++i) {
        VisitColumns(reflection.GetRepeatedMessage(from, field, i), rows,
                     *reflection.MutableRepeatedMessage(&to, field, i), visit);
      }
    } else if (type != nullptr) {
      VisitColumns(reflection.GetMessage(from, field), rows, *reflection.MutableMessage(&to, field),
                   visit);
    } else if (field->is_repeated() &&
               static_cast<size_t>(reflection.FieldSize(from, field)) == rows) {
      visit(from, field, to);
    }
  }
}

}  // namespace

void ClearRows(size_t rows, google::protobuf::Message& message) {
  VisitColumns(message, rows, message, [](const auto&, const FieldDescriptor* field, auto& holder) {
    holder.GetReflection()->ClearField(&holder, field);
  });
}

void CopyRows(const google::protobuf::Message& from, size_t rows, size_t first, size_t count,
              google::protobuf::Message& to) {
  VisitColumns(from, rows, to, [&](const auto& source, const FieldDescriptor* field, auto& target) {
    const auto copy = [&]<typename T>(const T&) {
      const google::protobuf::Reflection& reflection = *source.GetReflection();
      const auto in = reflection.GetRepeatedFieldRef<T>(source, field);
      const auto out = reflection.GetMutableRepeatedFieldRef<T>(&target, field);
      for (size_t row = first; row < first + count; ++row) out.Add(in.Get(row));
    };
    switch (field->cpp_type()) {
      case FieldDescriptor::CPPTYPE_DOUBLE:
        return copy(double{});
      case FieldDescriptor::CPPTYPE_UINT32:
        return copy(uint32_t{});
      case FieldDescriptor::CPPTYPE_STRING:
        return copy(std::string());
      case FieldDescriptor::CPPTYPE_MESSAGE:
        return CopyPolygons(
            PolygonsAt(source, field), first, count,
            *static_cast<v1::Polygons*>(target.GetReflection()->MutableMessage(&target, field)));
      default:
        return copy(uint64_t{});
    }
  });
}

}  // namespace nearfield::internal
