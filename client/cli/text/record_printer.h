// Prints records that have the same columns, in the format that the user chose.
//
//   RecordPrinter printer(Format::kJson, "entities", {"id", "x"}, out);
//   printer.Add({Value::Integer(7), Value::Number(1.5)});
//   printer.Finish();  // {"entities": [{"id": "7", "x": 1.5}]}
//
// Not thread-safe.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/text/output.h"

namespace nearfield::cli {

enum class Format { kTable, kJson, kCsv, kIds };

// One field of a record. A default one is absent: left out of JSON, and empty elsewhere.
struct Value {
  enum class Kind { kAbsent, kLiteral, kInteger, kStringId, kText, kNested };

  static Value Number(double number);
  static Value Count(uint64_t count);
  static Value Boolean(bool truth);
  // A string in JSON, whose numbers many readers would round to doubles.
  static Value Integer(uint64_t integer);
  static Value StringId(std::string id);
  // Any bytes. If they are not UTF-8, JSON has them under the column's name plus "_base64".
  static Value Text(std::string bytes);
  // An array of these JSON values in JSON, and the names with spaces between them elsewhere.
  static Value List(const std::vector<std::string>& names, const std::vector<std::string>& json);
  static Value Names(const std::vector<std::string>& names);
  // Only for JSON.
  static Value Object(const std::vector<std::string>& names, const std::vector<Value>& values);

  std::string ToJson() const;
  std::string ToCsv() const;

  Kind kind = Kind::kAbsent;
  std::string text;
  std::string nested_json;
};

using Record = std::vector<Value>;

class RecordPrinter {
 public:
  // `collection` is the key of the records in JSON. The first column is what Format::kIds prints.
  RecordPrinter(Format format, std::string collection, std::vector<std::string> columns,
                Output& out);

  // Prints at once, except in a table, whose widths depend on every record.
  void Add(const Record& record);

  // Call once, after the last record. If there was none, nothing is printed before this, so a
  // request that fails at the start leaves no output.
  void Finish();

 private:
  std::string Opening() const;
  void PrintTable();

  Format format_;
  std::string collection_;
  std::vector<std::string> columns_;
  Output& out_;
  bool opened_ = false;
  std::vector<std::vector<std::string>> table_;
};

std::string JsonObject(const std::vector<std::string>& columns, const Record& record);

// Prints a record that stands alone: a bare object in JSON, and a line per field in a table.
void PrintRecord(Format format, const std::vector<std::string>& columns, const Record& record,
                 Output& out);

}  // namespace nearfield::cli
