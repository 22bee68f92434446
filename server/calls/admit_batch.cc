#include "server/calls/admit_batch.h"

#include <memory>
#include <utility>
#include <variant>

#include "server/host/clock.h"
#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

// A tick settles who wins each remove in a hash table, and sorts its messages in a list. Either may
// have just doubled.
constexpr size_t kContestBytes = 128;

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

absl::Status AdmitBatch(const Context& context, World& world, Batch& batch) {
  const auto admission = std::make_shared<Admission>(context, std::move(batch.storage));
  batch.storage = admission;
  size_t rows = 0;
  size_t contests = 0;
  bool only_puts = true;
  for (const Group& group : batch.groups) {
    rows += IdsOf(group).size();
    if (std::holds_alternative<Remove>(group) || std::holds_alternative<Sending>(group))
      contests += IdsOf(group).size();
    only_puts &= std::holds_alternative<Put>(group);
  }
  // The notices that a failing store holds up come of removes, handovers and messages.
  if (absl::Status trimmed = context.host.TrimNotices(); !only_puts) NEARFIELD_TRY(trimmed);
  if (world.settings().stepped()) {
    NEARFIELD_TRY(admission->request.Resize(admission->request.bytes() + contests * kContestBytes));
  }
  NEARFIELD_ASSIGN(admission->growth, world.memory().Admit(batch));
  context.metrics.CountUpdates(rows);
  if (rows > 0) admission->timed_in = context.batch_metrics;
  return absl::OkStatus();
}

}  // namespace nearfield::server
