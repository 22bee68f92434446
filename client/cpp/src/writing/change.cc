#include "client/cpp/src/writing/change.h"

#include <numeric>

namespace nearfield::internal {

Change Change::TakeFront(size_t count) {
  const size_t total = size();
  Change front{verb, {.own = rows.own, .teleport = rows.teleport}, removal, to, message};
  if (!messages.empty()) {
    front.messages = messages.first(count);
    messages = messages.subspan(count);
  }
  if (!removal.priorities.empty()) {
    front.removal.priorities = removal.priorities.first(count);
    removal.priorities = removal.priorities.subspan(count);
  }
  const auto split = [&](auto column) {
    auto& rest = rows.*column;
    if (rest.empty()) return;
    front.rows.*column = rest.first(count);
    rest = rest.subspan(count);
  };
  split(&EntityColumns::ids);
  split(&EntityColumns::string_ids);
  split(&EntityColumns::data_lengths);
  split(&EntityColumns::outlines);
  ForEachColumn([&](const auto& column) { split(column.given); });
  for (auto& [name, values] : rows.fields) {
    front.rows.fields.push_back({name, values.first(count)});
    values = values.subspan(count);
  }
  if (rows.data.has_value() && count > 0) {
    const std::span<const uint32_t> lengths = front.rows.data_lengths;
    const size_t bytes = lengths.empty()
                             ? rows.data->size() / total * count
                             : std::accumulate(lengths.begin(), lengths.end(), size_t{0});
    front.rows.data = rows.data->substr(0, bytes);
    rows.data->remove_prefix(bytes);
  }
  return front;
}

}  // namespace nearfield::internal
