#include "client/cpp/src/view_merge.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>

#include "client/cpp/src/decode.h"

namespace nearfield::internal {
namespace {

// All of an entity but its id.
struct State {
  explicit State(Row row) : box(row.box()), tags(row.tags()), data(row.data()) {}

  Box box;
  uint64_t tags;
  std::string_view data;
};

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
  for (auto* column : {&table.x, &table.y, &table.max_x, &table.max_y}) column->clear();
  table.tags.clear();
  table.data.clear();
  table.data_ends.clear();
}

void AppendHighCorner(Point corner, Entities& table) {
  if (table.max_x.empty()) {
    table.max_x = table.x;
    table.max_y = table.y;
  }
  table.max_x.push_back(corner.x);
  table.max_y.push_back(corner.y);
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
      const State old(contents_[row]);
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
    Append(KeysOf<Key>(round_.entered.ids)[row], State(round_.entered[row]), merge_.next_);
  }

  void Move(const Key& id, State state) {
    const size_t row = rest_.moved.first++;
    ViewEvent& event = Report(ViewEvent::kMove, NextRow());
    state.box = round_.moved[row].box();
    if (const uint64_t* tags = round_.NewTags(row)) {
      state.tags = *tags;
      event.tags_changed = true;
    }
    if (const std::string* data = round_.NewData(row)) {
      state.data = *data;
      event.data_changed = true;
    }
    Append(id, state, merge_.next_);
  }

  // For a member that is in the snapshot too. A trigger zone keeps what its caller was last told,
  // so that the difference is still there to report if the view comes to have moves.
  void Refresh(const Key& id, const State& old) {
    const State state(round_.entered[rest_.entered.first++]);
    if (rest_.no_moves) return Append(id, old, merge_.next_);
    const bool displaced = merge_.columns_.position && state.box != old.box;
    if (displaced || state.tags != old.tags || state.data != old.data) {
      ViewEvent& event = Report(ViewEvent::kMove, NextRow());
      event.tags_changed = state.tags != old.tags;
      event.data_changed = state.data != old.data;
    }
    Append(id, state, merge_.next_);
  }

  void Leave(const Key& id, const State& old, bool gone) {
    Report(ViewEvent::kLeave, {merge_.left_, merge_.left_.size()}).gone = gone;
    Append(id, old, merge_.left_);
  }

  // Where the row that is appended next will be, once the contents are replaced.
  Row NextRow() const { return {contents_, KeysOf<Key>(merge_.next_.ids).size()}; }

  ViewEvent& Report(ViewEvent::Kind kind, Row entity) {
    return events_.emplace_back(ViewEvent{.kind = kind, .view = rest_.view, .entity = entity});
  }

  void Append(const Key& id, const State& state, Entities& table) const {
    KeysOf<Key>(table.ids).push_back(id);
    if (merge_.columns_.position) {
      if (!table.max_x.empty() || state.box.min != state.box.max) {
        AppendHighCorner(state.box.max, table);
      }
      table.x.push_back(state.box.min.x);
      table.y.push_back(state.box.min.y);
    }
    if (merge_.columns_.tags) table.tags.push_back(state.tags);
    if (merge_.columns_.data) {
      table.data += state.data;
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
  if (!fits) return Malformed("a view's events do not fit what it holds");
  Assign(next_, contents);
  return absl::OkStatus();
}

}  // namespace nearfield::internal
