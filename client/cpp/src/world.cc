#include "nearfield/world.h"

#include <cstdint>
#include <span>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "client/cpp/src/connection/call.h"
#include "client/cpp/src/connection/unary.h"
#include "client/cpp/src/decode.h"
#include "client/cpp/src/reading/assemblers.h"
#include "client/cpp/src/reading/requests.h"
#include "client/cpp/src/writing/batch_contents.h"
#include "client/cpp/src/writing/update_stream.h"

namespace nearfield {
namespace {

using internal::FailedCall;
using internal::Method;
using internal::StartCall;
using internal::Unary;

template <typename Request>
Request RequestFor(const std::string& world) {
  Request request;
  request.set_world(world);
  return request;
}

template <typename Response>
WorldInfo InfoOf(const Response& response) {
  return internal::DecodeInfo(response.info());
}

Outcome OutcomeOf(const v1::UpdateResponse& response) {
  Outcome outcome{.incarnation = response.incarnation(), .tick = internal::TickOf(response)};
  internal::AppendOutcome(response.outcome(), SIZE_MAX, outcome);
  return outcome;
}

template <typename Assembler, typename Request>
Pending<typename Assembler::Value> StartSplitCall(std::shared_ptr<internal::Connection> connection,
                                                  const char* method, const CallOptions& call,
                                                  absl::StatusOr<internal::Parts<Request>> parts) {
  if (!parts.ok()) return FailedCall<typename Assembler::Value>(parts.status());
  return StartCall(std::move(connection), Method(method), call, Assembler(*std::move(parts)));
}

}  // namespace

World::World(const std::shared_ptr<internal::Connection>& connection, std::string name,
             std::optional<WorldInfo> info, bool existed)
    : connection_(connection->To(name)),
      name_(std::move(name)),
      info_(std::move(info)),
      existed_(existed) {}

Pending<WorldInfo> World::ShowAsync(const CallOptions& call) const {
  using Response = v1::GetWorldResponse;
  return StartCall(
      connection_, Method("GetWorld"), call,
      Unary<Response, WorldInfo>(RequestFor<v1::GetWorldRequest>(name_), InfoOf<Response>));
}

Pending<WorldInfo> World::ClearAsync(const CallOptions& call) const {
  using Response = v1::ClearWorldResponse;
  return StartCall(
      connection_, Method("ClearWorld"), call,
      Unary<Response, WorldInfo>(RequestFor<v1::ClearWorldRequest>(name_), InfoOf<Response>));
}

Pending<WorldInfo> World::SetWorkersAsync(uint32_t workers, const CallOptions& call) const {
  using Response = v1::SetWorkersResponse;
  auto request = RequestFor<v1::SetWorkersRequest>(name_);
  request.set_workers(workers);
  return StartCall(connection_, Method("SetWorkers"), call,
                   Unary<Response, WorldInfo>(std::move(request), InfoOf<Response>));
}

Pending<void> World::DropAsync(const CallOptions& call) const {
  using Response = v1::DropWorldResponse;
  const auto succeed = [](const Response&) { return absl::OkStatus(); };
  return StartCall(connection_, Method("DropWorld"), call,
                   Unary<Response, void>(RequestFor<v1::DropWorldRequest>(name_), succeed));
}

Writer World::OpenWriter(const WriterOptions& options) const {
  internal::WorldRules rules{.name = name_,
                             .max_request_size = connection_->caps().max_request_size};
  if (info_.has_value()) rules.settings = info_->settings;
  return Writer(std::make_shared<internal::UpdateStream>(
      connection_, std::move(rules), [world = *this] { return world.ShowAsync(); }, options));
}

Pending<Outcome> World::UpdateAsync(const Batch& batch, const UpdateOptions& options,
                                    const CallOptions& call) const {
  if (!batch.contents_->status.ok()) return FailedCall<Outcome>(batch.contents_->status);
  auto request = RequestFor<v1::UpdateRequest>(name_);
  request.set_incarnation(options.incarnation);
  request.set_skip_store_wait(options.skip_store_wait);
  *request.mutable_groups() = batch.contents_->encoder.groups();

  const size_t bytes = request.ByteSizeLong();
  const size_t limit = connection_->caps().max_request_size;
  if (bytes > limit) {
    return FailedCall<Outcome>(absl::ResourceExhaustedError(
        absl::StrCat("the batch takes ", bytes, " bytes, over the limit of ", limit,
                     " (--max-request-size); use a Writer, which splits it")));
  }
  return StartCall(connection_, Method("Update"), call,
                   Unary<v1::UpdateResponse, Outcome>(std::move(request), OutcomeOf,
                                                      internal::ExplainUpdateError));
}

Pending<Answer> World::QueryAsync(const Range& range, const QueryOptions& options,
                                  const CallOptions& call) const {
  const Ranges one =
      std::visit([](const auto& query) { return Ranges(std::span(&query, 1)); }, range);
  return StartSplitCall<internal::QueryAssembler>(
      connection_, "StreamQuery", call,
      internal::QueryRequests(name_, one, options, connection_->limits()));
}

Pending<Answers> World::QueryBatchAsync(const Ranges& ranges, const QueryOptions& options,
                                        const CallOptions& call) const {
  return StartSplitCall<internal::QueryBatchAssembler>(
      connection_, "StreamQuery", call,
      internal::QueryRequests(name_, ranges, options, connection_->limits()));
}

Pending<Neighborhoods> World::NeighborsAsync(const NeighborsOptions& options,
                                             const CallOptions& call) const {
  return StartCall(connection_, Method("Neighbors"), call,
                   internal::NeighborsAssembler(internal::NeighborsRequest(name_, options)));
}

Pending<OverlappingPairs> World::OverlapsAsync(const OverlapsOptions& options,
                                               const CallOptions& call) const {
  return StartCall(connection_, Method("Overlaps"), call,
                   internal::OverlapsAssembler(internal::OverlapsRequest(name_, options)));
}

Pending<Found> World::GetAsync(const Ids& ids, const GetOptions& options,
                               const CallOptions& call) const {
  return StartSplitCall<internal::GetAssembler>(
      connection_, "StreamGet", call,
      internal::GetRequests(name_, ids, options, connection_->limits()));
}

Pending<Snapshot> World::ScanAsync(const ScanOptions& options, const CallOptions& call) const {
  return StartCall(connection_, Method("Scan"), call,
                   internal::ScanAssembler(internal::ScanRequest(name_, options)));
}

absl::StatusOr<WorldInfo> World::Show(const CallOptions& call) const {
  return ShowAsync(call).Take();
}

absl::StatusOr<WorldInfo> World::Clear(const CallOptions& call) const {
  return ClearAsync(call).Take();
}

absl::StatusOr<WorldInfo> World::SetWorkers(uint32_t workers, const CallOptions& call) const {
  return SetWorkersAsync(workers, call).Take();
}

absl::Status World::Drop(const CallOptions& call) const { return DropAsync(call).Take(); }

absl::StatusOr<Outcome> World::Update(const Batch& batch, const UpdateOptions& options,
                                      const CallOptions& call) const {
  return UpdateAsync(batch, options, call).Take();
}

absl::StatusOr<Answer> World::Query(const Range& range, const QueryOptions& options,
                                    const CallOptions& call) const {
  return QueryAsync(range, options, call).Take();
}

absl::StatusOr<Answers> World::QueryBatch(const Ranges& ranges, const QueryOptions& options,
                                          const CallOptions& call) const {
  return QueryBatchAsync(ranges, options, call).Take();
}

absl::StatusOr<Neighborhoods> World::Neighbors(const NeighborsOptions& options,
                                               const CallOptions& call) const {
  return NeighborsAsync(options, call).Take();
}

absl::StatusOr<OverlappingPairs> World::Overlaps(const OverlapsOptions& options,
                                                 const CallOptions& call) const {
  return OverlapsAsync(options, call).Take();
}

absl::StatusOr<Found> World::Get(const Ids& ids, const GetOptions& options,
                                 const CallOptions& call) const {
  return GetAsync(ids, options, call).Take();
}

absl::StatusOr<Snapshot> World::Scan(const ScanOptions& options, const CallOptions& call) const {
  return ScanAsync(options, call).Take();
}

}  // namespace nearfield
