// Parses one JSON value of a stream at a time, as events that know their line and column.
//
//   absl::Status parsed = ParseJsonValue(input, /*within_line=*/false, handler);
//
// Besides JSON, it takes comments, and reads as null the NaN and Infinity that Python writes.
//
// Thread-safe.

#pragma once

#include <string>

#include "absl/status/status.h"
#include "client/cli/files/file_row.h"
#include "client/cli/files/text_input.h"

namespace nearfield::cli {

// Parsing stops at the first error that a method returns.
class JsonHandler {
 public:
  enum class Container { kObject, kArray };

  virtual ~JsonHandler() = default;

  virtual absl::Status Open(Container container, Place place) = 0;
  virtual absl::Status Close() = 0;
  virtual void Key(const std::string& key) = 0;
  // A number has its digits as they were written, since a double cannot hold every id.
  virtual absl::Status Scalar(Cell cell) = 0;
};

// Takes the value and no more. With `within_line`, the end of the line is the end of the text.
// Broken syntax is a fault of one row; whether reading can go on is the caller's to say.
absl::Status ParseJsonValue(TextInput& input, bool within_line, JsonHandler& handler);

}  // namespace nearfield::cli
