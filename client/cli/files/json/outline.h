// Notes the members of a JSON value's outer object, to tell when it is unclear whether that object
// is an entity or only holds a list of them, as in {"lat": 1, "lon": 2, "results": [...]}.
//
//   Outline outline(builder);
//   absl::Status parsed = ParseJsonValue(input, false, outline);
//   absl::Status clear = outline.CheckListsPassedOver(options);
//
// It passes every event on. Not thread-safe.

#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "client/cli/files/json/json_parser.h"
#include "client/cli/files/read_entities.h"

namespace nearfield::cli {

class Outline : public JsonHandler {
 public:
  explicit Outline(JsonHandler& next) : next_(next) {}

  absl::Status Open(Container container, Place place) override;
  absl::Status Close() override;
  void Key(const std::string& key) override;
  absl::Status Scalar(Cell cell) override;

  // Each fails, naming the flags that settle it, if the object has a position and also such a list:
  // one whose objects were taken for the rows, or one of several with positions that were not.
  absl::Status CheckListsTaken(const ReadOptions& options) const;
  absl::Status CheckListsPassedOver(const ReadOptions& options) const;

 private:
  // A member that is an array.
  struct List {
    std::string name;
    size_t objects = 0;
    std::vector<std::string> first_keys;
  };

  absl::Status CheckNotBoth(const List& list, const ReadOptions& options) const;

  JsonHandler& next_;
  size_t depth_ = 0;
  Place place_;
  std::vector<std::string> keys_;
  std::vector<List> lists_;
  bool in_list_ = false;
};

}  // namespace nearfield::cli
