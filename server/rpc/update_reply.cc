// The unary Update.

#include <utility>
#include <variant>

#include "nearfield/v1/updates.pb.h"
#include "server/host/clock.h"
#include "server/rpc/calls.h"
#include "server/rpc/decode.h"
#include "server/rpc/encode.h"
#include "server/world/checks.h"
#include "server/world/update_run.h"

namespace nearfield::server {
namespace {

// The most that the outcome could take, which must be known to fit before anything is applied.
size_t MostOutcomeBytes(const Batch& batch) {
  size_t bytes = 64;
  for (const Group& group : batch.groups) {
    const Put* put = std::get_if<Put>(&group);
    if (put != nullptr ? put->may_add() : !std::get<Remove>(group).report_removed) continue;
    bytes += IdsOf(group).integers.size_bytes();
    for (const std::string_view id : IdsOf(group).strings) bytes += id.size() + 3;
  }
  return bytes;
}

class UpdateReply : public Reply {
 public:
  UpdateReply(WorldUse use, Batch batch) : Reply(std::move(use)), run_(world(), std::move(batch)) {}

  absl::StatusOr<Progress> Advance(Budget& budget) override {
    run_.Advance(Now(), budget);
    if (!run_.done()) return Progress::kWorking;
    hosted().OnChanged();
    response_.set_incarnation(world()->incarnation());
    const Outcome& outcome = run_.outcome();
    v1::Outcome& out = *response_.mutable_outcome();
    EncodeIds(outcome.absent, {0, outcome.absent.size()}, *out.mutable_absent());
    EncodeIds(outcome.removed, {0, outcome.removed.size()}, *out.mutable_removed());
    return Progress::kLastMessage;
  }

  const Message& message() const override { return response_; }
  bool may_stop() const override { return false; }

 private:
  UpdateRun run_;
  v1::UpdateResponse response_;
};

}  // namespace

ReplyOr OpenUpdate(const Context& context, Parse parse) {
  const auto request = std::make_shared<v1::UpdateRequest>();
  NEARFIELD_TRY(parse(*request));
  absl::StatusOr<WorldUse> use = context.host.Use(request->world());
  NEARFIELD_TRY(use.status());
  NEARFIELD_TRY(CheckIncarnation(*use->world(), request->incarnation()));
  absl::StatusOr<Batch> batch =
      DecodeBatch(request->groups(), request, *use->world(), context.limits);
  NEARFIELD_TRY(batch.status());
  if (MostOutcomeBytes(*batch) > kMostInUnary) {
    return absl::ResourceExhaustedError(
        "the batch's outcome might not fit in one message of 4 MiB; use StreamUpdates");
  }
  return std::make_unique<UpdateReply>(*std::move(use), *std::move(batch));
}

}  // namespace nearfield::server
