// Notes the columns and lists of a JSON value's outer object, to tell when it is unclear whether
// that object is an entity or only holds a list of them, as in {"lat": 1, "lon": 2, "results":
// [...]}.
//
//   Outline outline(builder);
//   absl::Status parsed = ParseJsonValue(input, false, outline);
//   absl::Status clear = outline.CheckListsPassedOver(options);
//
// It passes every event on. Not thread-safe.

#pragma once

#include <cstddef>
#include <optional>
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
  // An array within the outer object, but within no other array.
  struct List {
    std::string name;
    size_t objects = 0;
    std::vector<std::string> first_columns;
  };

  // An object or an array that is open.
  struct Level {
    // What goes before the names of its columns. If unset, they are not noted.
    std::optional<std::string> prefix;
    bool is_array = false;
    bool is_list = false;      // It is the last of `lists_`.
    bool within_list = false;  // Its columns are those of that list's first object.
    size_t items = 0;
  };

  Level LevelWithin(Level& parent, Container container);
  absl::Status CheckNotBoth(const List& list, const ReadOptions& options) const;

  JsonHandler& next_;
  Place place_;
  std::vector<Level> levels_;
  std::string key_;
  std::vector<std::string> columns_;
  std::vector<List> lists_;
  bool is_feature_collection_ = false;
};

}  // namespace nearfield::cli
