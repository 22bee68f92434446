// Gathers changes into the groups of one batch, copying whole columns at a time. A new group starts
// when the verb, the columns or the frame change, which keeps the rows in order.
//
//   size_t taken = encoder.Append(change, max_bytes, max_groups);
//   if (taken < change.size()) Send(encoder.Take());
//
// Not thread-safe.

#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "client/cpp/src/writing/change.h"
#include "nearfield/v1/updates.pb.h"

namespace nearfield::internal {

using Groups = google::protobuf::RepeatedPtrField<v1::UpdateGroup>;

// Appends `groups` to `pieces`, halved until each piece fits or is a single row.
void CutToFit(const Groups& groups, size_t max_bytes, size_t max_groups,
              std::vector<Groups>& pieces);

class BatchEncoder {
 public:
  bool empty() const { return groups_.empty(); }
  const Groups& groups() const { return groups_; }
  // No less than the groups take on the wire.
  size_t bytes() const { return bytes_; }

  // Appends the rows from the front of `change` that fit within the limits, and says how many. An
  // empty batch takes at least one. The rows must have passed the checks in row_checks.h.
  size_t Append(const Change& change, size_t max_bytes, size_t max_groups);

  // Stamps all later groups, and adds one with no kind, which the next rows take over. False,
  // having done nothing, if there is no room for that.
  bool SetFrame(uint64_t frame, size_t max_bytes, size_t max_groups);

  // Leaves the encoder empty, with the same frame.
  Groups Take();

 private:
  // What the rows of a group have in common.
  struct Shape {
    bool operator==(const Shape&) const = default;

    Verb verb = Verb::kPut;
    bool string_ids = false;
    // A bit for each numeric column, in the order of their table, and what a row takes of
    // them and of its fields.
    uint64_t columns = 0;
    size_t column_bytes = 0;
    bool box = false;
    bool outlines = false;
    bool data = false;
    bool own = false;
    bool teleport = false;
    bool report_removed = false;
    bool force = false;
    bool priorities = false;
    // One message stands for all rows.
    bool shared_message = false;
  };

  struct Fit {
    size_t rows = 0;
    size_t bytes = 0;
  };

  // The last group has only a frame.
  bool bare() const { return group_rows_ == 0 && !empty(); }
  bool HasGroups(size_t count) const {
    return !empty() && static_cast<size_t>(groups_.size()) >= count;
  }
  void AddGroup();
  // With `box`, points have high corners too.
  static Shape ShapeOf(const Change& change, bool box);
  Shape ShapeFor(const Change& change) const;
  // Whether the last group has the same fields, new owner or shared message as `change`.
  bool NamesMatch(const Change& change) const;
  // How many rows fit in `room`, but no fewer than `least`.
  static Fit Measure(const Change& change, const Shape& shape, size_t room, size_t least);
  void StartGroup(const Shape& shape, const Change& change);
  void CopyChange(const Change& change);
  void CopyData(const Change& change, v1::Entities& out);
  void CopyMessages(const Change& change, v1::Send& out);

  Groups groups_;
  size_t bytes_ = 0;
  std::optional<uint64_t> frame_;
  // Of the last group.
  Shape shape_;
  v1::UpdateGroup* group_ = nullptr;
  size_t group_rows_ = 0;
};

}  // namespace nearfield::internal
