#include "client/cli/files/json/outline.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_format.h"
#include "client/cli/files/json/row_builder.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

// This and kLongestName bound its memory.
constexpr size_t kMostNames = 200;

constexpr size_t kItemsInPosition = 2;

absl::Status MapPosition(const std::vector<std::string>& columns, ColumnChoices choices) {
  choices.frames = false;
  return MapColumns(columns, choices, NamesOf::kObject).status();
}

// Two positions, which are a fault of the whole file, count too.
bool MayBeAnEntity(const std::vector<std::string>& columns, const ColumnChoices& choices) {
  return absl::c_linear_search(columns, "geometry.type") ||
         !IsOfOneRow(MapPosition(columns, choices));
}

}  // namespace

absl::Status Outline::Open(Container container, Place place) {
  if (levels_.empty()) {
    place_ = place;
    levels_.push_back(container == Container::kObject ? Level{.prefix = ""} : Level{});
  } else {
    levels_.push_back(LevelWithin(levels_.back(), container));
  }
  return next_.Open(container, place);
}

Outline::Level Outline::LevelWithin(Level& parent, Container container) {
  const bool is_array = container == Container::kArray;
  ++parent.items;
  if (parent.is_list && !is_array && ++lists_.back().objects == 1) {
    return {.prefix = "", .within_list = true};
  }
  if (!parent.prefix || parent.is_array || parent.prefix->size() + key_.size() > kLongestName) {
    return {};
  }
  const bool is_list = is_array && !parent.within_list && lists_.size() < kMostNames;
  if (is_list) lists_.push_back({*parent.prefix + key_});
  return {*parent.prefix + key_ + '.', is_array, is_list, parent.within_list};
}

absl::Status Outline::Close() {
  levels_.pop_back();
  return next_.Close();
}

void Outline::Key(const std::string& key) {
  if (levels_.back().prefix) key_.assign(key, 0, kLongestName);
  next_.Key(key);
}

absl::Status Outline::Scalar(Cell cell) {
  if (levels_.empty() || !levels_.back().prefix) return next_.Scalar(std::move(cell));
  Level& level = levels_.back();
  std::vector<std::string>& columns = level.within_list ? lists_.back().first_columns : columns_;
  if (columns.size() < kMostNames && (!level.is_array || level.items < kItemsInPosition)) {
    columns.push_back(*level.prefix + (level.is_array ? std::to_string(level.items) : key_));
  }
  ++level.items;
  is_feature_collection_ |= levels_.size() == 1 && cell.text == "FeatureCollection";
  return next_.Scalar(std::move(cell));
}

absl::Status Outline::CheckListsTaken(const ReadOptions& options) const {
  absl::Status status;
  for (const List& list : lists_) {
    if (list.objects > 0 && NamesRows(list.name, options)) {
      status.Update(CheckNotBoth(list, options));
    }
  }
  return status;
}

absl::Status Outline::CheckListsPassedOver(const ReadOptions& options) const {
  absl::Status status;
  for (const List& list : lists_) {
    if (list.objects > 1 && !IsIgnored(list.name, options) &&
        MayBeAnEntity(list.first_columns, options.choices)) {
      status.Update(CheckNotBoth(list, options));
    }
  }
  return status;
}

absl::Status Outline::CheckNotBoth(const List& list, const ReadOptions& options) const {
  if (options.rows || is_feature_collection_ || !MapPosition(columns_, options.choices).ok()) {
    return absl::OkStatus();
  }
  return OfWholeFile(FaultAt(
      place_, absl::StrFormat("both this object and those in its %1$s could be entities; give "
                              "--rows %1$s for those, or --ignore %1$s for this one",
                              Quoted(list.name))));
}

}  // namespace nearfield::cli
