#include "server/store/postgres_parameter.h"

#include <cstddef>

namespace nearfield::server {
namespace {

constexpr size_t kLengthOffset = 12;

std::string BigEndian(uint64_t value, size_t size) {
  std::string bytes(size, '\0');
  for (; size > 0; value >>= 8) bytes[--size] = static_cast<char>(value);
  return bytes;
}

}  // namespace

Parameter Parameter::Bigint(int64_t value) {
  Parameter parameter(kBigint.one);
  parameter.bytes_ = BigEndian(value, 8);
  return parameter;
}

Parameter Parameter::Text(std::string_view value) {
  Parameter parameter(kText.one);
  parameter.bytes_ = value;
  return parameter;
}

Parameter Parameter::Bytea(std::string_view value) {
  Parameter parameter(kBytea.one);
  parameter.bytes_ = value;
  return parameter;
}

Parameter Parameter::Array(Type of) {
  Parameter parameter(of.array);
  // Its dimensions, whether it has nulls, its elements' type, its length, and its first index.
  for (const uint32_t field : {1U, 0U, of.one, 0U, 1U}) parameter.bytes_ += BigEndian(field, 4);
  return parameter;
}

void Parameter::Add(int64_t value) { Add(BigEndian(value, 8)); }

void Parameter::Add(std::string_view value) {
  bytes_.append(BigEndian(value.size(), 4)).append(value);
  bytes_.replace(kLengthOffset, 4, BigEndian(++length_, 4));
}

}  // namespace nearfield::server
