#include "server/writers/courier.h"

#include <algorithm>
#include <map>
#include <shared_mutex>
#include <tuple>
#include <utility>

namespace nearfield::server {

void Courier::Add(const Sending& sending, RowRange rows, std::string_view sender,
                  IdList& undelivered) {
  const size_t first = items_.size();
  for (size_t row = rows.first; row < rows.last; ++row) {
    items_.push_back({sending.ids[row], sending.priorities.At(row),
                      sending.data[sending.data.size() == 1 ? 0 : row], sender, &undelivered});
  }
  LookUpOwners(first);
}

void Courier::Add(const Lapse& lapse) {
  const size_t first = items_.size();
  for (const auto& gift : lapse.gifts) {
    const Messages& messages = gift->messages;
    for (size_t row = 0; row < messages.size(); ++row)
      items_.push_back({messages.ids[row], 0, messages.data[row], messages.senders[row], nullptr});
  }
  LookUpOwners(first);
}

void Courier::LookUpOwners(size_t first) {
  if (first == items_.size()) return;
  const std::shared_lock passing(population_.gate());
  for (Item& item : std::span(items_).subspan(first))
    item.owner = population_.OwnerOf(item.id).value_or(kNobody);
}

void Courier::Sort() {
  std::ranges::sort(items_, {}, [](const Item& item) {
    return std::tie(item.id, item.priority, item.data, item.sender);
  });
}

void Courier::Deliver(Roster& roster) {
  struct Parcel {
    size_t room;
    Messages messages;
  };
  std::map<Owner, Parcel> parcels;
  Messages returned;
  size_t room_in_all = roster.quotas().notices->room();
  for (const Item& item : std::exchange(items_, {})) {
    const auto [entry, is_new] = parcels.try_emplace(item.owner);
    Parcel& parcel = entry->second;
    if (is_new) parcel.room = roster.RoomForMessages(item.owner);
    const size_t bytes = Messages::BytesOf(item.id, item.data, item.sender);
    if (bytes <= std::min(parcel.room, room_in_all)) {
      parcel.room -= bytes;
      room_in_all -= bytes;
      parcel.messages.Add(item.id, item.data, item.sender);
    } else if (item.undelivered != nullptr) {
      item.undelivered->Add(item.id);
    } else {
      returned.Add(item.id, {}, item.sender);
    }
  }
  for (auto& [owner, parcel] : parcels) {
    if (parcel.messages.size() > 0)
      roster.PostSoon(owner, {.messages = std::move(parcel.messages)});
  }
  roster.Return(returned);
}

}  // namespace nearfield::server
