// One round of views as the server sent it, with its chunks joined and their lengths checked.
//
//   for (const v1::ViewsResponse& chunk : chunks) status.Update(round.Append(chunk));

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "nearfield/entities.h"
#include "nearfield/v1/views.pb.h"
#include "nearfield/views.h"

namespace nearfield::internal {

struct WireRound {
  // The rows from `first` up to `last`.
  struct Span {
    bool empty() const { return first == last; }

    size_t first = 0;
    size_t last = 0;
  };

  // One view's rows in `left`, `entered` and `moved`.
  struct Changes {
    ViewId view = 0;
    Span left, entered, moved;
    // Not on the wire: ViewLedger fills it in.
    bool no_moves = false;
  };

  absl::Status Append(const v1::ViewsResponse& chunk);
  // Keeps the memory.
  void Clear();

  // What a row of `moved` brings besides its position and fields, or null.
  const uint64_t* NewTags(size_t row) const { return ValueAt(row, tags_slots, tags); }
  const std::string* NewData(size_t row) const { return ValueAt(row, data_slots, data); }
  const Polygon* NewOutline(size_t row) const { return ValueAt(row, outline_slots, outlines); }

  uint64_t incarnation = 0;
  std::optional<uint64_t> tick;
  uint64_t round_request = 0;
  // How many of the stream's requests it reflects.
  uint64_t requests = 0;
  size_t bytes = 0;

  std::vector<Changes> changes;
  Ids left;
  std::vector<uint8_t> gone;
  Entities entered, moved;
  // Per row of `moved`, one more than the place of its new value. 0, or too short, if it has none.
  std::vector<uint32_t> tags_slots, data_slots, outline_slots;
  std::vector<uint64_t> tags;
  std::vector<std::string> data;
  std::vector<Polygon> outlines;

  std::vector<ViewId> synced, center_gone, center_back, gaps;
  std::vector<ViewCrossing> crossed;
  std::vector<ViewRefusal> refused;

 private:
  template <typename T>
  static const T* ValueAt(size_t row, const std::vector<uint32_t>& slots,
                          const std::vector<T>& values) {
    return row < slots.size() && slots[row] != 0 ? &values[slots[row] - 1] : nullptr;
  }
};

}  // namespace nearfield::internal
