#include "client/cli/files/json/outline.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_format.h"
#include "client/cli/files/json/row_builder.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

// These bound its memory.
constexpr size_t kMostKeys = 200;
constexpr size_t kLongestKey = 256;

void Note(const std::string& key, std::vector<std::string>& keys) {
  if (keys.size() < kMostKeys) keys.push_back(key.substr(0, kLongestKey));
}

bool NameAPosition(const std::vector<std::string>& keys, ColumnChoices choices) {
  choices.frames = false;
  return MapColumns(keys, choices, NamesOf::kObject).ok();
}

}  // namespace

absl::Status Outline::Open(Container container, Place place) {
  if (depth_ == 0) place_ = place;
  if (depth_ == 1) {
    in_list_ = container == Container::kArray && !keys_.empty() && keys_.size() < kMostKeys;
    if (in_list_) lists_.push_back({keys_.back()});
  }
  if (depth_ == 2 && in_list_ && container == Container::kObject) ++lists_.back().objects;
  ++depth_;
  return next_.Open(container, place);
}

absl::Status Outline::Close() {
  --depth_;
  return next_.Close();
}

void Outline::Key(const std::string& key) {
  if (depth_ == 1) Note(key, keys_);
  if (depth_ == 3 && in_list_ && lists_.back().objects == 1) Note(key, lists_.back().first_keys);
  next_.Key(key);
}

absl::Status Outline::Scalar(Cell cell) { return next_.Scalar(std::move(cell)); }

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
    if (list.objects < 2 || absl::c_linear_search(options.choices.ignored, list.name)) continue;
    if (absl::c_linear_search(list.first_keys, "geometry") ||
        NameAPosition(list.first_keys, options.choices)) {
      status.Update(CheckNotBoth(list, options));
    }
  }
  return status;
}

absl::Status Outline::CheckNotBoth(const List& list, const ReadOptions& options) const {
  if (options.rows || !NameAPosition(keys_, options.choices)) return absl::OkStatus();
  return OfWholeFile(FaultAt(
      place_, absl::StrFormat("both this object and those in its %1$s could be entities; give "
                              "--rows %1$s for those, or --ignore %1$s for this one",
                              Quoted(list.name))));
}

}  // namespace nearfield::cli
