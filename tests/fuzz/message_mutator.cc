#include "tests/fuzz/message_mutator.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/text_format.h"

namespace nearfield::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using Random = std::minstd_rand;

std::string OneOf(std::initializer_list<const char*> values, Random& random) {
  return values.begin()[random() % values.size()];
}

// In Protobuf's text format, which saves a setter for each type. Half are at the edges.
std::string SomeValue(const FieldDescriptor& field, Random& random) {
  const bool plain = random() % 2 == 0;
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      return plain ? "true" : "false";
    case FieldDescriptor::CPPTYPE_DOUBLE:
      if (plain) return std::to_string(static_cast<double>(random() % 400) / 8 - 10);
      return OneOf({"0", "-0", "nan", "inf", "-inf", "1e15", "-1e15", "1.1e15", "1e300", "-1e300",
                    "1.7e308", "5e-324", "-1e-300", "1e-9", "0.001", "1e9", "4294967296"},
                   random);
    case FieldDescriptor::CPPTYPE_STRING:
      if (plain) return OneOf({"'w'", "'a'", "'b'", "'c'", "''", "'.'", "'é\\n\\0'"}, random);
      return absl::StrCat(
          "'", std::string(std::stoi(OneOf({"2", "12", "64", "65", "128", "129"}, random)), 'x'),
          "'");
    case FieldDescriptor::CPPTYPE_UINT64:
      if (plain || random() % 2 == 0) return std::to_string(random() % 8);
      return OneOf({"4294967296", "9223372036854775808", "18446744073709551615"}, random);
    case FieldDescriptor::CPPTYPE_UINT32:
      if (plain) return std::to_string(random() % 8);
      return OneOf({"0", "256", "4096", "4097", "2147483648", "4294967295"}, random);
    default:
      return std::to_string(random() % 5);
  }
}

// Appends to a column, and replaces any other value.
void Give(Message& message, const FieldDescriptor& field, Random& random) {
  google::protobuf::TextFormat::ParseFieldValueFromString(SomeValue(field, random), &field,
                                                          &message);
}

std::vector<const FieldDescriptor*> PresentIn(const Message& message) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  return fields;
}

void AddRows(Message& message, Random& random) {
  const size_t rows = random() % 8 == 0 ? 50 : 1;
  for (const FieldDescriptor* field : PresentIn(message)) {
    if (!field->is_repeated() || field->message_type() != nullptr) continue;
    // With one seed for a whole column, its values are alike, and so often all legal.
    const Random same(random());
    for (size_t row = 0; row < rows; ++row) {
      Random own = field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE ? same : Random(random());
      Give(message, *field, own);
    }
  }
}

void MutateColumn(Message& message, const FieldDescriptor& field, Random& random) {
  const auto& reflection = *message.GetReflection();
  const int size = reflection.FieldSize(message, &field);
  Give(message, field, random);
  if (size == 0 || reflection.FieldSize(message, &field) == size) return;
  reflection.SwapElements(&message, &field, static_cast<int>(random() % size), size);
  if (random() % 4 != 0) reflection.RemoveLast(&message, &field);
}

Message& SomeChild(Message& message, const FieldDescriptor& field, Random& random) {
  const auto& reflection = *message.GetReflection();
  if (!field.is_repeated()) return *reflection.MutableMessage(&message, &field);
  const int size = reflection.FieldSize(message, &field);
  if (size == 0) return *reflection.AddMessage(&message, &field);
  Message& child =
      *reflection.MutableRepeatedMessage(&message, &field, static_cast<int>(random() % size));
  if (random() % 4 != 0) return child;
  Message& copy = *reflection.AddMessage(&message, &field);
  copy.CopyFrom(child);
  return copy;
}

}  // namespace

void MutateMessage(Message& message, Random& random) {
  const auto& type = *message.GetDescriptor();
  if (type.field_count() == 0) return;
  const std::vector<const FieldDescriptor*> present = PresentIn(message);
  const FieldDescriptor& field = !present.empty() && random() % 2 == 0
                                     ? *present[random() % present.size()]
                                     : *type.field(static_cast<int>(random() % type.field_count()));
  if (random() % 12 == 0) {
    message.GetReflection()->ClearField(&message, &field);
  } else if (field.message_type() != nullptr) {
    MutateMessage(SomeChild(message, field, random), random);
  } else if (!field.is_repeated()) {
    Give(message, field, random);
  } else if (random() % 3 == 0) {
    AddRows(message, random);
  } else {
    MutateColumn(message, field, random);
  }
}

}  // namespace nearfield::fuzz
