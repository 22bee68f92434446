#include "client/cpp/src/views/view_merge.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "client/cpp/src/columns.h"
#include "client/cpp/src/decode.h"

namespace nearfield::internal {
namespace {

// Where an entity's values are read from.
struct Source {
  Row entity() const { return table[row]; }

  template <typename Column>
  auto ValueOf(const Column& column) const {
    const bool is_point = column.low_table != nullptr && (table.*column.table).empty();
    const auto& values = table.*(is_point ? column.low_table : column.table);
    return values.empty() ? typename Column::Value() : values[row];
  }

  bool HasFieldsOf(const Source& other) const {
    return std::ranges::equal(table.fields, other.table.fields, [&](const auto& a, const auto& b) {
      return a.values[row] == b.values[other.row];
    });
  }

  const Entities& table;
  size_t row;
};

// These three come after the row's id has been appended, and leave a table without the columns that
// none of its rows needs.
template <typename Column>
[[gnu::always_inline]] inline void AppendValue(const Column& column, const Source& source,
                                               Entities& table) {
  auto& values = table.*column.table;
  if (values.empty()) {
    if ((source.table.*column.table).empty()) return;
    if (column.low_table != nullptr) {
      if (!source.entity().is_box()) return;
      values = table.*column.low_table;
    }
    if (column.sparse && source.ValueOf(column) == 0) return;
    values.resize(table.size() - 1);
  }
  values.push_back(source.ValueOf(column));
}

void AppendFieldValues(const Source& source, Entities& table) {
  for (size_t i = 0; i < source.table.fields.size(); ++i) {
    const FieldValues& field = source.table.fields[i];
    if (i == table.fields.size()) table.fields.push_back({field.name});
    table.fields[i].values.push_back(field.values[source.row]);
  }
}

void SetLastOutline(Polygon outline, Entities& table) {
  if (outline.empty() && table.outlines.empty()) return;
  table.outlines.resize(table.size());
  table.outlines.back() = std::move(outline);
}

template <typename Key, typename IdColumns>
auto& KeysOf(IdColumns& ids) {
  if constexpr (std::is_same_v<Key, uint64_t>) {
    return ids.integers;
  } else {
    return ids.strings;
  }
}

// Keeps the memory.
void Clear(Entities& table) {
  table.ids.integers.clear();
  table.ids.strings.clear();
  ForEachColumn([&](const auto& column) { (table.*column.table).clear(); });
  for (FieldValues& field : table.fields) field.values.clear();
  table.data.clear();
  table.data_ends.clear();
  table.outlines.clear();
}

// Copied, not swapped: a swap would pass the largest view's memory round to every other.
void Assign(const Entities& next, Entities& contents) {
  const size_t capacity = contents.ids.integers.capacity() + contents.ids.strings.capacity();
  if (capacity > 4 * next.size() + 64) contents = {};
  contents = next;
}

}  // namespace

template <typename Key>
class ViewMerge::Pass {
 public:
  Pass(ViewMerge& merge, const WireRound& round, const WireRound::Changes& changes,
       const Entities& contents, std::vector<ViewEvent>& events)
      : merge_(merge), round_(round), rest_(changes), contents_(contents), events_(events) {}

  // Builds the next contents. Returns false if the round does not fit the present ones.
  bool Run(bool is_snapshot) {
    const std::vector<Key>& members = KeysOf<Key>(contents_.ids);
    const std::vector<Key>& entered = KeysOf<Key>(round_.entered.ids);
    const auto last = entered.begin() + rest_.entered.last;
    if (std::adjacent_find(entered.begin() + rest_.entered.first, last, std::greater_equal()) !=
        last) {
      return false;
    }
    for (size_t row = 0; row < members.size(); ++row) {
      const Key& id = members[row];
      while (!rest_.entered.empty() && entered[rest_.entered.first] < id) Enter();
      const Source old{contents_, row};
      if (IsNext(id, round_.moved.ids, rest_.moved)) {
        Move(id, old);
      } else if (IsNext(id, round_.left, rest_.left)) {
        Leave(id, old, round_.gone[rest_.left.first++] != 0);
      } else if (IsNext(id, round_.entered.ids, rest_.entered)) {
        if (!is_snapshot) return false;
        Refresh(id, old);
      } else if (is_snapshot) {
        Leave(id, old, /*gone=*/false);
      } else {
        Append(id, old, merge_.next_);
      }
    }
    while (!rest_.entered.empty()) Enter();
    return rest_.left.empty() && rest_.moved.empty();
  }

 private:
  static bool IsNext(const Key& id, const Ids& ids, WireRound::Span rest) {
    return !rest.empty() && KeysOf<Key>(ids)[rest.first] == id;
  }

  void Enter() {
    const size_t row = rest_.entered.first++;
    Report(ViewEvent::kEnter, NextRow());
    Append(KeysOf<Key>(round_.entered.ids)[row], {round_.entered, row}, merge_.next_);
  }

  void Move(const Key& id, const Source& old) {
    const size_t row = rest_.moved.first++;
    const uint64_t* tags = round_.NewTags(row);
    const std::string* data = round_.NewData(row);
    const Polygon* outline = round_.NewOutline(row);
    ViewEvent& event = Report(ViewEvent::kMove, NextRow());
    event.tags_changed = tags != nullptr;
    event.data_changed = data != nullptr;
    event.outline_changed = outline != nullptr;
    Append(id, old, {round_.moved, row}, data != nullptr ? *data : old.entity().data(),
           merge_.next_);
    if (tags != nullptr && !merge_.next_.tags.empty()) merge_.next_.tags.back() = *tags;
    if (outline != nullptr && merge_.columns_.outline) SetLastOutline(*outline, merge_.next_);
  }

  // For a member that is in the snapshot too. A trigger zone keeps what its caller was last told,
  // so that the difference is still there to report if the view comes to have moves.
  void Refresh(const Key& id, const Source& old) {
    const Source now{round_.entered, rest_.entered.first++};
    if (rest_.no_moves) return Append(id, old, merge_.next_);
    const bool data_changed = now.entity().data() != old.entity().data();
    const bool outline_changed = now.entity().outline() != old.entity().outline();
    bool changed = data_changed || outline_changed || !now.HasFieldsOf(old);
    ForEachColumn(
        [&](const auto& column) { changed |= now.ValueOf(column) != old.ValueOf(column); });
    if (changed) {
      ViewEvent& event = Report(ViewEvent::kMove, NextRow());
      event.tags_changed = now.entity().tags() != old.entity().tags();
      event.data_changed = data_changed;
      event.outline_changed = outline_changed;
    }
    Append(id, now, merge_.next_);
  }

  void Leave(const Key& id, const Source& old, bool gone) {
    Report(ViewEvent::kLeave, {merge_.left_, merge_.left_.size()}).gone = gone;
    Append(id, old, merge_.left_);
  }

  // Where the row that is appended next will be, once the contents are replaced.
  Row NextRow() const { return {contents_, KeysOf<Key>(merge_.next_.ids).size()}; }

  ViewEvent& Report(ViewEvent::Kind kind, Row entity) {
    return events_.emplace_back(ViewEvent{.kind = kind, .view = rest_.view, .entity = entity});
  }

  void Append(const Key& id, const Source& source, Entities& table) const {
    Append(id, source, source, source.entity().data(), table);
  }

  // A move brings a position and fields, in `place`, but no other column.
  void Append(const Key& id, const Source& source, const Source& place, std::string_view data,
              Entities& table) const {
    KeysOf<Key>(table.ids).push_back(id);
    ForEachColumn([&](const auto& column) {
      if (!(merge_.columns_.*column.asked)) return;
      AppendValue(column, column.asked == &Columns::position ? place : source, table);
    });
    AppendFieldValues(place, table);
    if (merge_.columns_.outline) SetLastOutline(source.entity().outline(), table);
    if (merge_.columns_.data) {
      table.data += data;
      table.data_ends.push_back(table.data.size());
    }
  }

  ViewMerge& merge_;
  const WireRound& round_;
  // The view's rows that are still to be handled.
  WireRound::Changes rest_;
  const Entities& contents_;
  std::vector<ViewEvent>& events_;
};

void ViewMerge::BeginRound() { Clear(left_); }

absl::Status ViewMerge::Apply(const WireRound& round, const WireRound::Changes& changes,
                              bool is_snapshot, Entities& contents,
                              std::vector<ViewEvent>& events) {
  const auto any = [&](auto Ids::*column) {
    return !(contents.ids.*column).empty() || !(round.entered.ids.*column).empty() ||
           !(round.moved.ids.*column).empty() || !(round.left.*column).empty();
  };
  const bool strings = any(&Ids::strings);
  if (strings && any(&Ids::integers)) return Malformed("it mixes integer and string ids");

  Clear(next_);
  const bool fits =
      strings ? Pass<std::string>(*this, round, changes, contents, events).Run(is_snapshot)
              : Pass<uint64_t>(*this, round, changes, contents, events).Run(is_snapshot);
  if (!fits || !ColumnsAreWhole(next_) || !ColumnsAreWhole(left_)) {
    return Malformed("a view's events do not fit what it holds");
  }
  Assign(next_, contents);
  return absl::OkStatus();
}

}  // namespace nearfield::internal
