// One call's worth of puts, moves, removes, handovers or messages, as a view of the caller's
// columns. A single entity is a change of one row, so that one path checks, splits and encodes them
// all.
//
//   Change change = OneRow(Verb::kPut, id, position, attributes);
//
// A change is valid only as long as the arguments that it was made from.

#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "client/cpp/src/columns.h"
#include "nearfield/geometry.h"
#include "nearfield/id.h"
#include "nearfield/updates.h"

namespace nearfield::internal {

enum class Verb { kPut, kMove, kRemove, kHandover, kSend };

struct Change {
  size_t size() const { return rows.ids.size() + rows.string_ids.size(); }
  bool has_priorities() const {
    return removal.priority.has_value() || !removal.priorities.empty();
  }
  std::string_view MessageAt(size_t row) const { return message ? *message : messages[row]; }

  // Splits off the first `count` rows. The columns must fit together.
  Change TakeFront(size_t count);

  Verb verb = Verb::kPut;
  EntityColumns rows;
  // Messages have only its priorities.
  RemoveOptions removal;
  // The new owner in a handover, or empty for none.
  std::string_view to;
  // What is sent: the same to all rows, or one to each.
  std::optional<std::string_view> message;
  std::span<const std::string> messages;
};

inline Change OneRow(Verb verb, const Id& id, const Attributes& attributes) {
  // With braces, g++ would clear it by `rep stos`, which costs a fifth of a put.
  Change change;
  change.verb = verb;
  change.rows.data = attributes.data;
  change.rows.own = attributes.own;
  change.rows.teleport = attributes.teleport;
  if (id.is_string()) {
    change.rows.string_ids = {&id.string(), 1};
  } else {
    change.rows.ids = {&id.integer(), 1};
  }
  ForEachColumn([&](const auto& column) {
    if (column.attribute == nullptr) return;
    if (const auto& value = attributes.*column.attribute) change.rows.*column.given = {&*value, 1};
  });
  for (const FieldValue& field : attributes.fields) {
    change.rows.fields.push_back({field.name, {&field.value, 1}});
  }
  return change;
}

inline Change OneRow(Verb verb, const Id& id, const Point& position, const Attributes& attributes) {
  Change change = OneRow(verb, id, attributes);
  change.rows.x = {&position.x, 1};
  change.rows.y = {&position.y, 1};
  if (position.z.has_value()) change.rows.z = {&*position.z, 1};
  return change;
}

inline Change OneRow(Verb verb, const Id& id, const Box& box, const Attributes& attributes) {
  Change change = OneRow(verb, id, box.min, attributes);
  change.rows.max_x = {&box.max.x, 1};
  change.rows.max_y = {&box.max.y, 1};
  if (box.max.z.has_value()) change.rows.max_z = {&*box.max.z, 1};
  return change;
}

inline Change OneRow(Verb verb, const Id& id, const Polygon& outline,
                     const Attributes& attributes) {
  Change change = OneRow(verb, id, attributes);
  change.rows.outlines = {&outline, 1};
  return change;
}

inline Change OneRemoval(const Id& id, const RemoveOptions& options) {
  Change change = OneRow(Verb::kRemove, id, {});
  change.removal = options;
  return change;
}

inline Change Removal(const Ids& ids, const RemoveOptions& options) {
  return {Verb::kRemove, {.ids = ids.integers, .string_ids = ids.strings}, options};
}

inline Change Handover(const Ids& ids, std::string_view to) {
  return {
      .verb = Verb::kHandover, .rows = {.ids = ids.integers, .string_ids = ids.strings}, .to = to};
}

inline Change OneMessage(const Id& id, std::string_view data, const SendOptions& options) {
  Change change = OneRow(Verb::kSend, id, {});
  change.removal = {.priority = options.priority, .priorities = options.priorities};
  change.message = data;
  return change;
}

inline Change MessageEach(const Ids& ids, std::span<const std::string> data,
                          const SendOptions& options) {
  return {.verb = Verb::kSend,
          .rows = {.ids = ids.integers, .string_ids = ids.strings},
          .removal = {.priority = options.priority, .priorities = options.priorities},
          .messages = data};
}

inline Change MessageToAll(const Ids& ids, std::string_view data, const SendOptions& options) {
  Change change = MessageEach(ids, {}, options);
  change.message = data;
  return change;
}

}  // namespace nearfield::internal
