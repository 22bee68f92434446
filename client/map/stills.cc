#include "client/map/stills.h"

#include <algorithm>
#include <span>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "client/map/frame.h"
#include "client/map/secret.h"

namespace nearfield::map {
namespace {

constexpr size_t kMostStills = 4;
constexpr int kMostTries = 5;

// Writers may get in between the batches of one request. So the range is asked before and after the
// copy, until it holds the same both times.
absl::StatusOr<Still> Copy(const World& world, const WorldSettings& settings, const Spans& spans,
                           const std::optional<Range>& range, const Moment& at) {
  const Box box = BoxOf(spans, settings);
  Columns columns = kStoredColumns;
  columns.owner = true;
  std::vector<Queries> batches = {
      {std::span(&box, 1), {.columns = columns, .order = Order::kNone, .at = at}}};
  if (range) {
    const Queries matching = {
        std::visit([](const auto& one) { return Ranges(std::span(&one, 1)); }, *range),
        {.order = ListingOrder(*range), .at = at}};
    batches = {matching, batches.front(), matching};
  }
  for (int tries = 1;; ++tries) {
    absl::StatusOr<std::vector<Answers>> answers = world.QueryAll(batches);
    if (!answers.ok()) return answers.status();
    Answers& copy = (*answers)[answers->size() / 2];
    const Ids& before = answers->front().entities.ids;
    const Ids& after = answers->back().entities.ids;
    const bool agree = before.integers == after.integers && before.strings == after.strings;
    if (!agree && tries < kMostTries) continue;
    Still still = {.settings = settings, .tick = copy.tick, .matches = range ? after : Ids()};
    still.entities = std::move(copy.entities);
    return still;
  }
}

}  // namespace

Order ListingOrder(const Range& range) {
  return std::holds_alternative<Segment>(range) ? Order::kFraction : Order::kId;
}

absl::StatusOr<Still> TakeStill(const World& world, const Spans& seen,
                                const std::optional<Range>& range, const Moment& at) {
  const WorldInfo info = world.info().value_or(WorldInfo());
  if (info.entity_count <= kMostEntities) {
    absl::StatusOr<Still> whole = Copy(world, info.settings, Spans(), range, at);
    if (!absl::IsResourceExhausted(whole.status())) return whole;
  }
  absl::StatusOr<Still> part = Copy(world, info.settings, seen, range, at);
  if (part.ok()) part->is_whole = false;
  return part;
}

std::string Stills::Keep(std::shared_ptr<const Still> still, const std::string& replaced) {
  const std::lock_guard lock(mutex_);
  std::erase_if(kept_, [&](const auto& kept) { return kept.first == replaced; });
  if (kept_.size() == kMostStills) kept_.pop_front();
  return kept_.emplace_back(NewSecret(), std::move(still)).first;
}

std::shared_ptr<const Still> Stills::Find(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(kept_, name, [](const auto& kept) { return kept.first; });
  if (found == kept_.end()) return nullptr;
  std::rotate(found, found + 1, kept_.end());
  return kept_.back().second;
}

}  // namespace nearfield::map
