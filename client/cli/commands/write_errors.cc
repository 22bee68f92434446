#include "client/cli/commands/write_errors.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/ids.h"
#include "client/cli/interrupt.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

constexpr absl::Duration kAskEvery = absl::Seconds(1);

// Empty if the server can store, or does not say.
std::string StoreError(const World& world, const std::stop_token& stop = {}) {
  const absl::StatusOr<WorldInfo> info = world.Show({.timeout = absl::Seconds(2), .stop = stop});
  return info.ok() ? info->store_error : "";
}

std::string Listed(const Ids& ids) {
  std::vector<std::string> texts;
  for (const Id& id : ids) texts.push_back(id.ToString());
  return QuotedList(texts);
}

}  // namespace

std::jthread CancelIfStoreFails(const World& world, Writer& writer) {
  return std::jthread([world, &writer](const std::stop_token& stop) {
    while (SleepUnlessStopped(kAskEvery, stop)) {
      if (!StoreError(world, stop).empty()) return writer.Cancel();
    }
  });
}

absl::Status ExplainWriteError(const absl::Status& status, const World& world) {
  if (absl::IsDeadlineExceeded(status) || absl::IsCancelled(status)) {
    if (const std::string cause = StoreError(world); !cause.empty()) {
      return absl::InternalError(cause);
    }
  }
  if (!absl::IsDeadlineExceeded(status) || !InfoOf(world).stepping) return status;
  return absl::AbortedError(absl::StrCat(
      "world ", Quoted(world.name()), " published no tick within the timeout, and the change may ",
      "still come with the next; `nearfield world show` says who it is waiting for"));
}

absl::Status CheckSkipped(const Outcome& outcome, absl::string_view advice) {
  if (!outcome.refused.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "skipped entities that a writer owns: ", Listed(outcome.refused), "; ", advice));
  }
  if (outcome.superseded.empty()) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat(
      "skipped entities that others changed after the server crashed: ", Listed(outcome.superseded),
      "; run the command again to overwrite them"));
}

}  // namespace nearfield::cli
