#include "server/writers/later_changes.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "absl/container/flat_hash_set.h"

namespace nearfield::server {
namespace {

// A part is one of these, or a column's tag. They are saved.
constexpr char kRemoval = '-';
constexpr char kData = '*';

// The columns that a put changes apart from each other. x stands for both corners.
constexpr ColumnSet kPutParts =
    (ColumnSet::With(Column::kSent) - kLowCorner - kHighCorner - kOutline) | kX;

std::string KeyOf(char part, Id id) {
  std::string key(1, part);
  if (id.is_string()) return key.append(id.text);
  return key.append(reinterpret_cast<const char*>(&id.integer), sizeof(id.integer));
}

// Only an entity's owner hands it over, so there is no other writer's handover to undo.
std::string PartsChangedBy(const Group& group) {
  if (std::holds_alternative<Remove>(group)) return {kRemoval};
  const auto* put = std::get_if<Put>(&group);
  if (put == nullptr) return {};
  std::string parts;
  for (const Column& column : put->numbers.filled(kPutParts)) parts += column.tag;
  return put->data ? parts + kData : parts;
}

std::string PartsUndoneBy(const Group& group) {
  if (!std::holds_alternative<Remove>(group)) return PartsChangedBy(group) + kRemoval;
  std::string parts = {kData};
  for (const Column& column : kPutParts) parts += column.tag;
  return parts;
}

}  // namespace

size_t LaterChanges::PartsOfEntity(uint16_t fields) {
  return 1 + ((kPutParts - kFields) | ColumnSet::OfFields(fields)).size();
}

// An entry in a hash table that has just doubled. Its key is there, in a list that may have doubled
// too, and in a save.
size_t LaterChanges::BytesToNote(size_t id_bytes) { return 160 + 4 * id_bytes; }

size_t LaterChanges::BytesToNote(const Batch& batch) {
  size_t bytes = 0;
  for (const Group& group : batch.groups) {
    const IdColumn& ids = IdsOf(group);
    size_t each_part = ids.integers.size() * BytesToNote(sizeof(uint64_t));
    for (const std::string_view id : ids.strings) each_part += BytesToNote(id.size());
    bytes += each_part * PartsChangedBy(group).size();
  }
  return bytes;
}

void LaterChanges::ChargeTo(MemoryQuota& quota) {
  const std::lock_guard lock(mutex_);
  charge_ = Charge(quota);
  charge_.Impose(bytes_);
}

void LaterChanges::Restore(const Entries& entries) {
  const std::lock_guard lock(mutex_);
  for (size_t row = 0; row < entries.orders.size(); ++row) {
    const std::string_view key = entries.keys[row];
    if (orders_.insert_or_assign(std::string(key), entries.orders[row]).second) {
      bytes_ += BytesToNote(key.size());
    }
  }
}

std::pair<LaterChanges::Entries, bool> LaterChanges::Take(bool all) {
  const std::lock_guard lock(mutex_);
  Entries entries = std::exchange(unsaved_, {});
  if (!std::exchange(cleared_, false) && !all) return {std::move(entries), false};
  entries = {};
  for (const auto& [key, order] : orders_) {
    entries.keys.Add(key);
    entries.orders.push_back(order);
  }
  return {std::move(entries), true};
}

void LaterChanges::Apply(const Group& group, RowRange rows, uint64_t order, Charge* room,
                         Outcome& outcome, absl::FunctionRef<void(RowRange)> apply) {
  const IdColumn& ids = IdsOf(group);
  const std::string undone = order < first_order_ ? PartsUndoneBy(group) : "";
  const auto lists = {std::pair{&outcome.absent, outcome.absent.size()},
                      std::pair{&outcome.refused, outcome.refused.size()},
                      std::pair{&outcome.superseded, outcome.superseded.size()}};

  const std::lock_guard lock(mutex_);
  const auto stands = [&](size_t row) {
    if (!IsSuperseded(ids[row], undone, order)) return true;
    outcome.superseded.Add(ids[row]);
    return false;
  };
  ForEachRun(rows, stands, apply);
  if (room == nullptr) return;

  absl::flat_hash_set<Id> skipped;
  for (const auto& [list, first] : lists) {
    for (size_t row = first; row < list->size(); ++row) skipped.insert((*list)[row]);
  }
  const std::string changed = PartsChangedBy(group);
  for (size_t row = rows.first; row < rows.last; ++row) {
    if (!skipped.contains(ids[row])) Note(ids[row], changed, order);
  }
  room->Impose(room->bytes() - std::min(room->bytes(), bytes_ - charge_.bytes()));
  charge_.Impose(bytes_);
}

size_t LaterChanges::size() const {
  const std::lock_guard lock(mutex_);
  return orders_.size();
}

void LaterChanges::Clear() {
  const std::lock_guard lock(mutex_);
  orders_ = decltype(orders_)();
  bytes_ = 0;
  charge_.Release();
  unsaved_ = {};
  cleared_ = true;
}

bool LaterChanges::IsSuperseded(Id id, std::string_view parts, uint64_t order) const {
  return std::ranges::any_of(parts, [&](char part) {
    const auto found = orders_.find(KeyOf(part, id));
    return found != orders_.end() && found->second > order;
  });
}

void LaterChanges::Note(Id id, std::string_view parts, uint64_t order) {
  for (const char part : parts) {
    const auto [entry, added] = orders_.try_emplace(KeyOf(part, id), 0);
    auto& [key, last] = *entry;
    if (added) bytes_ += BytesToNote(key.size() - 1);
    // One new batch already supersedes all the old ones, so each entry is saved about once.
    if (last >= std::min(order, first_order_)) continue;
    last = order;
    unsaved_.keys.Add(key);
    unsaved_.orders.push_back(order);
  }
}

}  // namespace nearfield::server
