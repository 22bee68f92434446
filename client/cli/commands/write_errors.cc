#include "client/cli/commands/write_errors.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/ids.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {

absl::Status ExplainWriteError(const absl::Status& status, const World& world) {
  if (!absl::IsDeadlineExceeded(status) || !InfoOf(world).stepping) return status;
  return absl::AbortedError(absl::StrCat(
      "world ", Quoted(world.name()), " published no tick within the timeout, and the change may ",
      "still come with the next; `nearfield world show` says who it is waiting for"));
}

absl::Status CheckOwners(const Outcome& outcome, absl::string_view advice) {
  if (outcome.refused.empty()) return absl::OkStatus();
  std::vector<std::string> ids;
  for (const Id& id : outcome.refused) ids.push_back(id.ToString());
  return absl::FailedPreconditionError(
      absl::StrCat("skipped entities that a writer owns: ", QuotedList(ids), "; ", advice));
}

}  // namespace nearfield::cli
