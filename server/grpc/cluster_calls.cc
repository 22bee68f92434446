#include "server/grpc/cluster_calls.h"

#include <algorithm>
#include <future>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "grpcpp/impl/codegen/proto_utils.h"
#include "nearfield/v1/cluster.pb.h"
#include "nearfield/v1/worlds.pb.h"
#include "server/grpc/forwarder.h"
#include "server/grpc/server_call.h"
#include "server/limits/checks.h"
#include "server/node/node.h"

namespace nearfield::server {
namespace {

using Serialization = grpc::SerializationTraits<Message>;

constexpr size_t kMostAskedAtOnce = 64;

absl::Status Describe(CallGuard& guard, const v1::GetClusterRequest&,
                      v1::GetClusterResponse& response) {
  const Membership::Reading now = guard.state().node->Look();
  NEARFIELD_TRY(now->Check());
  for (const auto& [id, member] : now->placement.members()) {
    v1::NodeInfo& node = *response.add_nodes();
    node.set_address(member.address);
    node.set_world_count(now->placement.WorldsOf(id).size());
    node.set_draining(member.draining);
    node.set_store_error(member.ailment);
  }
  std::sort(response.mutable_nodes()->begin(), response.mutable_nodes()->end(),
            [](const auto& a, const auto& b) { return a.address() < b.address(); });
  response.set_unplaced_world_count(now->placement.CountUnplaced());
  return absl::OkStatus();
}

absl::Status Move(CallGuard& guard, const v1::MoveWorldRequest& request,
                  v1::MoveWorldResponse& response) {
  const absl::StatusOr<std::string> holder = guard.state().node->Move(
      request.world(), request.node(), [&] { return !guard.call().IsCancelled(); });
  response.set_node(holder.value_or(""));
  return holder.status();
}

absl::Status Spread(CallGuard& guard, const v1::RebalanceRequest&,
                    v1::RebalanceResponse& response) {
  const absl::StatusOr<size_t> moved =
      guard.state().node->Rebalance([&] { return !guard.call().IsCancelled(); });
  response.set_moved_world_count(moved.value_or(0));
  return moved.status();
}

// A GetWorld, sent to the likely holder, which forwards it or waits if the world is moving.
class Inquiry {
 public:
  Inquiry(CallGuard& guard, const std::string& world)
      : hop_(guard.state().forwarder->Begin(LikelyHolder(guard.state(), world), guard.call(),
                                            /*long_lived=*/false)) {
    v1::GetWorldRequest request;
    request.set_world(world);
    request_ = Serialize(request);
    const auto done = std::make_shared<std::promise<grpc::Status>>();
    status_ = done->get_future();
    hop_->stub().UnaryCall(&hop_->context(), "/nearfield.v1.NearfieldService/GetWorld", {},
                           &request_, &response_,
                           [done](const grpc::Status& status) { done->set_value(status); });
  }

  // Must be called. As on a single server, a world that is damaged or just dropped is left out.
  absl::Status AddTo(v1::ListWorldsResponse& page) {
    const absl::Status status = hop_->Explain(status_.get());
    if (absl::IsNotFound(status) || absl::IsDataLoss(status)) return absl::OkStatus();
    NEARFIELD_TRY(status);
    v1::GetWorldResponse response;
    if (!Serialization::Deserialize(&response_, &response).ok()) {
      return absl::InternalError("another node's answer is not a valid GetWorldResponse");
    }
    v1::WorldInfo& info = *response.mutable_info();
    info.clear_writers();
    if (info.has_stepping()) {
      info.mutable_stepping()->clear_waiting_for();
      info.mutable_stepping()->mutable_published()->clear_stragglers();
    }
    *page.add_worlds() = info;
    return absl::OkStatus();
  }

 private:
  static Holder LikelyHolder(const ServerState& state, const std::string& world) {
    const Membership::Reading now = state.node->Look();
    const Place* place = now->placement.FindPlace(world);
    const Member* holder = place != nullptr ? now->placement.FindMember(place->holder) : nullptr;
    return holder != nullptr ? Holder{place->holder, holder->address}
                             : Holder{now->self, state.address};
  }

  const std::unique_ptr<Forwarder::Hop> hop_;
  Bytes request_;
  Bytes response_;
  std::future<grpc::Status> status_;
};

// The first `count` stored worlds after `after` that the caller may read.
absl::StatusOr<std::vector<std::string>> ReadableNames(CallGuard& guard, std::string after,
                                                       size_t count) {
  const Context context = guard.context();
  std::vector<std::string> names;
  // PostgreSQL's text cannot hold a NUL, and no name has one.
  after = after.substr(0, after.find('\0'));
  for (bool more = true; more && names.size() < count;) {
    const auto stored = guard.state().node->store().Worlds(after, kMostInPage + 2);
    // The store's own code, such as PERMISSION_DENIED, would seem to be about the caller.
    if (!stored.ok()) return absl::UnavailableError(stored.status().message());
    for (const std::string& name : *stored) {
      if (name != after && context.grant.Allows(Scope::kRead, name)) names.push_back(name);
    }
    more = stored->size() == kMostInPage + 2;
    if (more) after = stored->back();
  }
  names.resize(std::min(names.size(), count));
  return names;
}

// The names come from the store. Asking each node for its own would miss a world on its way.
absl::Status List(CallGuard& guard, const v1::ListWorldsRequest& request,
                  v1::ListWorldsResponse& response) {
  NEARFIELD_TRY(guard.state().node->Look()->Check());
  const size_t count = PageSize(request.page_size());
  absl::StatusOr<std::vector<std::string>> names =
      ReadableNames(guard, request.page_token(), count + 1);
  NEARFIELD_TRY(names.status());
  if (names->size() > count) {
    names->pop_back();
    response.set_next_page_token(names->back());
  }
  absl::Status status;
  for (auto name = names->begin(); name != names->end() && status.ok();) {
    std::vector<std::unique_ptr<Inquiry>> inquiries;
    while (name != names->end() && inquiries.size() < kMostAskedAtOnce) {
      inquiries.push_back(std::make_unique<Inquiry>(guard, *name++));
    }
    for (const auto& inquiry : inquiries) status.Update(inquiry->AddTo(response));
  }
  return status;
}

}  // namespace

template <typename Request, typename Response>
ClusterCalls::Unary* ClusterCalls::Run(const std::shared_ptr<Lane>& lane,
                                       absl::Status (*answer)(CallGuard&, const Request&,
                                                              Response&),
                                       CallGuard guard, const Bytes* request, Bytes* response) {
  Unary* reactor = guard.call().DefaultReactor();
  Request parsed;
  if (const absl::Status read = guard.Read(const_cast<Bytes&>(*request), parsed); !read.ok()) {
    reactor->Finish(guard.End(read));
    return reactor;
  }
  pool_.Submit(lane, [=, kept = std::make_shared<CallGuard>(std::move(guard))](WorkBudget&) {
    Response answered;
    const absl::Status status =
        kept->call().IsCancelled() ? absl::CancelledError() : answer(*kept, parsed, answered);
    *response = Serialize(answered);
    if (status.ok()) kept->OnSent(response->Length());
    reactor->Finish(kept->End(status));
    return true;
  });
  return reactor;
}

ClusterCalls::Unary* ClusterCalls::GetCluster(CallGuard guard, const Bytes* request,
                                              Bytes* response) {
  return Run(statuses_, Describe, std::move(guard), request, response);
}

ClusterCalls::Unary* ClusterCalls::MoveWorld(CallGuard guard, const Bytes* request,
                                             Bytes* response) {
  return Run(errands_, Move, std::move(guard), request, response);
}

ClusterCalls::Unary* ClusterCalls::Rebalance(CallGuard guard, const Bytes* request,
                                             Bytes* response) {
  return Run(errands_, Spread, std::move(guard), request, response);
}

ClusterCalls::Unary* ClusterCalls::ListWorlds(CallGuard guard, const Bytes* request,
                                              Bytes* response) {
  return Run(errands_, List, std::move(guard), request, response);
}

}  // namespace nearfield::server
