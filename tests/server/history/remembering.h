// Stamps batches, and reads a TestWorld's past.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tests/server/world/test_world.h"

namespace nearfield::server {

inline Batch Stamped(const BatchBuilder& builder, std::optional<uint64_t> frame,
                     bool teleport = false) {
  Batch batch = builder.Build();
  batch.stamps.assign(batch.groups.size(), frame);
  for (Group& group : batch.groups) {
    if (auto* put = std::get_if<Put>(&group)) put->teleport = teleport;
  }
  return batch;
}

inline Moment Ago(double seconds) { return {.seconds_ago = seconds}; }

inline Past PastOf(const TestWorld& world) { return world->ReadPast(world->Read(), world.now); }

// Nothing, for a query around an id that was not there.
inline std::optional<Entities> AskAt(const TestWorld& world, const Moment& moment,
                                     const Question& question, const AnswerForm& form) {
  const Exclusions excluded = ExclusionsOf(question.excluded);
  const Query query = {RangeOf(question), question.around, question.filter, excluded.Of(0)};
  EntityTable table;
  WorkBudget budget = WorkBudget::Slice();
  const Found found = PastOf(world).Search(moment, query, form, SIZE_MAX, budget, table).value();
  if (found.result == Found::Result::kUnknownCenter) return std::nullopt;
  return form.count_only ? Entities(found.count, Entity{0}) : RowsOf(table);
}

inline Reading FrozenAt(const TestWorld& world, const Moment& moment) {
  WorkBudget budget = WorkBudget::Slice();
  const auto contents = Snapshot::Contents::OfTick(world->settings().all_fields());
  return {PastOf(world).Freeze(moment, contents, budget).value(), 0};
}

// In id order.
inline Entities AllAt(const TestWorld& world, const Moment& moment) {
  WorkBudget budget = WorkBudget::Slice();
  return RowsOf(FrozenAt(world, moment).Freeze({}, budget)->table());
}

}  // namespace nearfield::server
