#include "server/calls/admit_batch.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <variant>

#include "server/host/clock.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

// Its columns in a cell that has room to grow, and its share of a tile.
constexpr size_t kEntityBytes = 128;
// A stepped world also has the snapshots of two ticks, and a copy while it sorts the newer.
constexpr size_t kCopiesWhenStepped = 4;

struct Growth {
  size_t entities = 0;
  size_t text_bytes = 0;  // Of data and string ids.

  size_t Bytes(const World& world) const {
    return (entities * kEntityBytes + text_bytes) *
               (world.settings().stepped() ? kCopiesWhenStepped : 1) +
           IdTable::BytesToGrow(world.size(), entities);
  }
};

// As if every id were new, which takes no look-up.
void AddAtMost(const Put& put, Growth& growth) {
  if (put.data) growth.text_bytes += put.data->bytes();
  if (!put.may_add()) return;
  growth.entities += put.ids.size();
  growth.text_bytes += put.ids.strings.size() * kMaxIdBytes;
}

void AddExactly(const Put& put, const Reading& reading, Growth& growth) {
  if (!put.may_add() && !put.data) return;
  EntityTable old;
  for (size_t row = 0; row < put.ids.size();) {
    const auto entered = reading.Enter();
    for (const size_t end = std::min(row + Population::kMostRows, put.ids.size()); row < end;
         ++row) {
      const size_t data = put.data ? (*put.data)[row].size() : 0;
      old.Truncate(0);
      if (reading.Get(put.ids[row], {.data = data > 0}, old)) {
        growth.text_bytes += data - std::min(data, old.data.bytes());
      } else if (put.may_add()) {
        ++growth.entities;
        growth.text_bytes += data + put.ids[row].text.size();
      }
    }
  }
}

absl::Status ReserveGrowth(const Batch& batch, const World& world, Charge& charge) {
  Growth at_most;
  for (const Group& group : batch.groups) {
    if (const Put* put = std::get_if<Put>(&group)) AddAtMost(*put, at_most);
  }
  if (charge.Resize(at_most.Bytes(world)).ok()) return absl::OkStatus();

  Growth exactly;
  const Reading reading = world.Read();
  for (const Group& group : batch.groups) {
    if (const Put* put = std::get_if<Put>(&group)) AddExactly(*put, reading, exactly);
  }
  return charge.Resize(exactly.Bytes(world));
}

// What an admitted batch holds in place of its storage.
struct Admission {
  Admission(const Context& context, std::shared_ptr<const void> columns)
      : request(std::move(context.request_charge)),
        growth(context.memory.growth()),
        storage(std::move(columns)) {}
  ~Admission() {
    if (timed_in != nullptr) timed_in->ObserveDuration(Now() - start);
  }

  Charge request;
  Charge growth;
  const std::shared_ptr<const void> storage;
  const absl::Time start = Now();
  const CallMetrics* timed_in = nullptr;
};

}  // namespace

absl::Status AdmitBatch(const Context& context, const World& world, Batch& batch) {
  const auto admission = std::make_shared<Admission>(context, std::move(batch.storage));
  batch.storage = admission;
  NEARFIELD_TRY(ReserveGrowth(batch, world, admission->growth));
  size_t rows = 0;
  for (const Group& group : batch.groups) rows += IdsOf(group).size();
  context.metrics.CountUpdates(rows);
  if (rows > 0) admission->timed_in = context.batch_metrics;
  return absl::OkStatus();
}

}  // namespace nearfield::server
