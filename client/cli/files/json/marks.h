// Notes what a JSON file says of itself, wherever it does so: its `crs`, and the `columns` that the
// export of an empty world has in place of rows.
//
//   Marks marks;
//   MarkFinder finder(marks, outline);
//   absl::Status parsed = ParseJsonValue(input, false, finder);
//
// It passes every event on. Not thread-safe.

#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/files/json/json_parser.h"

namespace nearfield::cli {

struct Marks {
  // Whether any `crs` names longitude and latitude, and whether any names something else.
  bool crs_in_degrees = false;
  bool other_crs = false;
  std::vector<std::string> columns;
};

class MarkFinder : public JsonHandler {
 public:
  MarkFinder(Marks& marks, JsonHandler& next) : marks_(marks), next_(next) {}

  absl::Status Open(Container container, Place place) override;
  absl::Status Close() override;
  void Key(const std::string& key) override;
  absl::Status Scalar(Cell cell) override;

 private:
  enum class Part { kOther, kCrs, kCrsName, kHeader, kProperties };

  Marks& marks_;
  JsonHandler& next_;
  // What each open object or array is part of, and what the next value is.
  std::vector<Part> open_;
  Part coming_ = Part::kOther;
};

}  // namespace nearfield::cli
