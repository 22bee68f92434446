// A value for a statement in PostgreSQL's binary form, which travels apart from the SQL. With
// arrays, one statement serves any number of rows.
//
//   Parameter names = Parameter::Array(Parameter::kText);
//   names.Add("arena");

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nearfield::server {

class Parameter {
 public:
  // PostgreSQL's numbers for a type and for an array of it, which never change.
  struct Type {
    uint32_t one;
    uint32_t array;
  };
  static constexpr Type kBigint = {20, 1016};
  static constexpr Type kBytea = {17, 1001};
  static constexpr Type kText = {25, 1009};

  static Parameter Bigint(int64_t value);
  static Parameter Text(std::string_view value);
  static Parameter Bytea(std::string_view value);
  static Parameter Array(Type of);

  // To an array.
  void Add(int64_t value);
  void Add(std::string_view value);

  uint32_t type() const { return type_; }
  const std::string& bytes() const { return bytes_; }

 private:
  explicit Parameter(uint32_t type) : type_(type) {}

  uint32_t type_;
  uint32_t length_ = 0;
  std::string bytes_;
};

}  // namespace nearfield::server
