#include "server/writers/courier.h"

#include <algorithm>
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
  Messages returned;
  for (const Item& item : std::exchange(items_, {})) {
    if (roster.AddMessage(item.owner, item.id, item.data, item.sender)) continue;
    item.undelivered != nullptr ? item.undelivered->Add(item.id)
                                : returned.Add(item.id, {}, item.sender);
  }
  roster.Return(returned);
}

}  // namespace nearfield::server
