#include "nearfield/client.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cpp/src/checks.h"
#include "client/cpp/src/connection/call.h"
#include "client/cpp/src/connection/connection.h"
#include "client/cpp/src/connection/unary.h"
#include "client/cpp/src/decode.h"
#include "client/cpp/src/reading/assemblers.h"
#include "google/protobuf/empty.pb.h"
#include "google/protobuf/wrappers.pb.h"
#include "nearfield/v1/cluster.pb.h"

namespace nearfield {
namespace {

using internal::Method;
using internal::SendableName;
using internal::StartCall;
using internal::Unary;

// gRPC ships no classes for its health protocol. These two are the same on the wire.
using HealthRequest = google::protobuf::Empty;
using HealthResponse = google::protobuf::Int32Value;
constexpr int kServing = 1;

void Encode(const WorldSettings& settings, v1::WorldSettings& out) {
  if (settings.bounds.has_value()) {
    v1::Bounds& bounds = *out.mutable_bounds();
    bounds.set_min_x(settings.bounds->min.x);
    bounds.set_min_y(settings.bounds->min.y);
    bounds.set_max_x(settings.bounds->max.x);
    bounds.set_max_y(settings.bounds->max.y);
    if (const auto z = settings.bounds->min.z) bounds.set_min_z(*z);
    if (const auto z = settings.bounds->max.z) bounds.set_max_z(*z);
  }
  out.set_wrap(settings.wrap);
  out.set_cell_size(settings.cell_size);
  out.set_id_type(settings.id_type == IdType::kString ? v1::ID_TYPE_STRING : v1::ID_TYPE_INT);
  out.set_idle_timeout_seconds(settings.idle_timeout_seconds);
  out.set_workers(settings.workers);
  out.set_ephemeral(settings.ephemeral);
  out.set_tick_deadline_seconds(settings.tick_deadline_seconds);
  if (settings.space == Space::kVolume) out.set_space(v1::SPACE_VOLUME);
  if (settings.space == Space::kEarth) out.set_space(v1::SPACE_EARTH);
  out.set_wrap_axes(SendableName(settings.wrap_axes));
  for (const std::string& field : settings.fields) out.add_fields(field);
  out.set_history_seconds(settings.history_seconds);
}

std::string ClusterMethod(const char* name) {
  return absl::StrCat("/nearfield.v1.ClusterService/", name);
}

// gRPC gives no message for a service that the server lacks.
absl::Status ExplainNoCluster(absl::Status error) {
  if (!absl::IsUnimplemented(error)) return error;
  return absl::UnimplementedError(
      "the server is not in a cluster; start it with --etcd and --postgres");
}

ClusterInfo DecodeCluster(const v1::GetClusterResponse& response) {
  ClusterInfo cluster = {.unplaced_world_count = response.unplaced_world_count()};
  for (const v1::NodeInfo& node : response.nodes()) {
    cluster.nodes.push_back(
        {node.address(), node.world_count(), node.draining(), node.store_error()});
  }
  return cluster;
}

}  // namespace

Client::Client(std::string_view address, const ClientOptions& options)
    : connection_(std::make_shared<internal::Connection>(address, options)) {}

const std::string& Client::address() const { return connection_->address(); }

World Client::world(std::string_view name) const {
  return {connection_, SendableName(name), std::nullopt, /*existed=*/true};
}

Pending<void> Client::HealthAsync(const CallOptions& call) const {
  const auto judge = [address = address()](const HealthResponse& response) {
    if (response.value() == kServing) return absl::OkStatus();
    return absl::UnavailableError(absl::StrCat("the server at ", address, " is not serving"));
  };
  return StartCall(connection_, "/grpc.health.v1.Health/Check", call,
                   Unary<HealthResponse, void>(HealthRequest(), judge));
}

Pending<World> Client::CreateWorldAsync(std::string_view name, const WorldSettings& settings,
                                        const CallOptions& call) const {
  // Escaped, such a name would be a legal one.
  for (const std::string& field : settings.fields) {
    if (internal::IsUtf8(field)) continue;
    return internal::FailedCall<World>(absl::InvalidArgumentError(
        absl::StrCat("the name of field \"", SendableName(field), "\" is not UTF-8")));
  }
  v1::CreateWorldRequest request;
  request.set_world(SendableName(name));
  Encode(settings, *request.mutable_settings());
  const auto open = [connection = connection_](const v1::CreateWorldResponse& response) {
    return World(connection, response.info().name(), internal::DecodeInfo(response.info()),
                 response.existed());
  };
  return StartCall(connection_->To(SendableName(name)), Method("CreateWorld"), call,
                   Unary<v1::CreateWorldResponse, World>(std::move(request), open));
}

Pending<World> Client::CopyWorldAsync(std::string_view from, std::string_view to,
                                      const CallOptions& call) const {
  v1::CopyWorldRequest request;
  request.set_world(SendableName(from));
  request.set_to(SendableName(to));
  const auto open = [connection = connection_](const v1::CopyWorldResponse& response) {
    return World(connection, response.info().name(), internal::DecodeInfo(response.info()),
                 /*existed=*/false);
  };
  return StartCall(connection_->To(SendableName(from)), Method("CopyWorld"), call,
                   Unary<v1::CopyWorldResponse, World>(std::move(request), open));
}

Pending<World> Client::OpenWorldAsync(std::string_view name, const CallOptions& call) const {
  v1::GetWorldRequest request;
  request.set_world(SendableName(name));
  const auto open = [connection = connection_](const v1::GetWorldResponse& response) {
    return World(connection, response.info().name(), internal::DecodeInfo(response.info()),
                 /*existed=*/true);
  };
  return StartCall(connection_->To(SendableName(name)), Method("GetWorld"), call,
                   Unary<v1::GetWorldResponse, World>(std::move(request), open));
}

Pending<std::vector<WorldInfo>> Client::ListWorldsAsync(const CallOptions& call) const {
  return StartCall(connection_, Method("ListWorlds"), call, internal::WorldListAssembler());
}

Pending<ClusterInfo> Client::GetClusterAsync(const CallOptions& call) const {
  return StartCall(connection_, ClusterMethod("GetCluster"), call,
                   Unary<v1::GetClusterResponse, ClusterInfo>(v1::GetClusterRequest(),
                                                              DecodeCluster, ExplainNoCluster));
}

Pending<std::string> Client::MoveWorldAsync(std::string_view name, std::string_view node,
                                            const CallOptions& call) const {
  v1::MoveWorldRequest request;
  request.set_world(SendableName(name));
  request.set_node(SendableName(node));
  const auto holder = [](const v1::MoveWorldResponse& response) { return response.node(); };
  return StartCall(
      connection_->To(SendableName(name)), ClusterMethod("MoveWorld"), call,
      Unary<v1::MoveWorldResponse, std::string>(std::move(request), holder, ExplainNoCluster));
}

Pending<uint64_t> Client::RebalanceAsync(const CallOptions& call) const {
  const auto moved = [](const v1::RebalanceResponse& response) {
    return response.moved_world_count();
  };
  return StartCall(
      connection_, ClusterMethod("Rebalance"), call,
      Unary<v1::RebalanceResponse, uint64_t>(v1::RebalanceRequest(), moved, ExplainNoCluster));
}

absl::Status Client::Health(const CallOptions& call) const { return HealthAsync(call).Take(); }

absl::StatusOr<World> Client::CreateWorld(std::string_view name, const WorldSettings& settings,
                                          const CallOptions& call) const {
  return CreateWorldAsync(name, settings, call).Take();
}

absl::StatusOr<World> Client::CopyWorld(std::string_view from, std::string_view to,
                                        const CallOptions& call) const {
  return CopyWorldAsync(from, to, call).Take();
}

absl::StatusOr<World> Client::OpenWorld(std::string_view name, const CallOptions& call) const {
  return OpenWorldAsync(name, call).Take();
}

absl::StatusOr<std::vector<WorldInfo>> Client::ListWorlds(const CallOptions& call) const {
  return ListWorldsAsync(call).Take();
}

absl::StatusOr<ClusterInfo> Client::GetCluster(const CallOptions& call) const {
  return GetClusterAsync(call).Take();
}

absl::StatusOr<std::string> Client::MoveWorld(std::string_view name, std::string_view node,
                                              const CallOptions& call) const {
  return MoveWorldAsync(name, node, call).Take();
}

absl::StatusOr<uint64_t> Client::Rebalance(const CallOptions& call) const {
  return RebalanceAsync(call).Take();
}

}  // namespace nearfield
