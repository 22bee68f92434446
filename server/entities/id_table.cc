#include "server/entities/id_table.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>
#include <span>

namespace nearfield::server {
namespace {

constexpr int kMinLogSize = 2;

}  // namespace

IdTable::IdTable(IdType type) : type_(type) {
  for (Stripe& stripe : stripes_) stripe.current = Slots(&no_entry_, 0);
}

IdTable::~IdTable() {
  for (const Stripe& stripe : stripes_) {
    const Slots slots = stripe.slots();
    for (size_t i = 0; type_ == IdType::kString && i < slots.size(); ++i) {
      if (!slots[i].location().empty()) FreeKey(slots[i].key());
    }
    if (slots.entries() != &no_entry_) delete[] slots.entries();
  }
  FreeRetired();
}

std::optional<IdTable::Handle> IdTable::Sample(size_t stripe, size_t pick) {
  const std::lock_guard holding(stripes_[stripe].lock);
  if (stripes_[stripe].size == 0) return std::nullopt;
  const Slots slots = stripes_[stripe].slots();
  size_t i = Hash({pick});
  while (slots[i].location().empty()) ++i;
  return HandleOf(slots[i].key());
}

void IdTable::Reserve(size_t size) {
  const int log_size = std::bit_width(size / kStripes * 4 / 3);
  for (Stripe& stripe : stripes_) {
    const std::lock_guard holding(stripe.lock);
    if (log_size > std::max<int>(kMinLogSize, stripe.slots().log_size())) Resize(stripe, log_size);
  }
}

void IdTable::FreeRetired() {
  for (const Slots slots : retired_) delete[] slots.entries();
  retired_.clear();
}

void IdTable::Resize(Stripe& stripe, int log_size) {
  const Slots old_slots = stripe.slots();
  const Slots slots(new Entry[size_t{1} << log_size], log_size);
  // Whether a slot is in use cannot be predicted, so those that are get listed with no branch.
  std::array<const Entry*, 256> used;
  for (size_t from = 0; from < old_slots.size();) {
    size_t count = 0;
    for (const size_t end = std::min(from + used.size(), old_slots.size()); from < end; ++from) {
      used[count] = &old_slots[from];
      count += old_slots[from].location().empty() ? 0 : 1;
    }
    for (const Entry* entry : std::span(used).first(count)) {
      size_t to = HandleOf(entry->key()).hash;
      to += slots[to].location().empty() ? 0 : 1;  // Likewise for the first step.
      while (!slots[to].location().empty()) ++to;
      slots[to].Set(entry->key(), entry->location());
    }
  }
  stripe.current.store(slots, std::memory_order_release);
  if (old_slots.entries() == &no_entry_) return;
  const std::lock_guard retiring(retired_mutex_);
  retired_.push_back(old_slots);
}

void IdTable::FreeKey(Key key) const {
  if (type_ == IdType::kString) ::operator delete(const_cast<Name*>(&NameOf(key)));
}

Key IdTable::Hold::Insert(Id id) {
  const Slots slots = stripe_.slots();
  if (size_t{++stripe_.size} * 4 > slots.size() * 3) {
    table_.Resize(stripe_, std::max(kMinLogSize, slots.log_size() + 1));
    Probe([](Key) { return false; });
  }
  Key key = id.integer;
  if (id.is_string()) {
    auto* name = new (::operator new(sizeof(Name) + id.text.size())) Name{hash_, id.text.size()};
    std::memcpy(reinterpret_cast<char*>(name + 1), id.text.data(), id.text.size());
    key = reinterpret_cast<Key>(name);
  }
  entry_->Set(key, {});
  return key;
}

void IdTable::Hold::Erase() {
  table_.FreeKey(key());
  // Later entries of the run move back, so that there are no tombstones to lengthen probes.
  const Slots slots = stripe_.slots();
  const size_t mask = slots.size() - 1;
  size_t hole = entry_ - slots.entries();
  for (size_t i = hole + 1; !slots[i].location().empty(); ++i) {
    const size_t home = table_.HandleOf(slots[i].key()).hash;
    if (((i - home) & mask) < i - hole) continue;
    slots[hole].Set(slots[i].key(), slots[i].location());
    hole = i;
  }
  slots[hole].Set(0, {});
  if (size_t{--stripe_.size} * 16 < slots.size() && slots.log_size() >= kMinLogSize + 2) {
    table_.Resize(stripe_, slots.log_size() - 2);
  }
}

}  // namespace nearfield::server
