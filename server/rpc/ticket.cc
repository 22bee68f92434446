#include "server/rpc/ticket.h"

#include <string>

#include "grpcpp/support/proto_buffer_reader.h"
#include "server/world/checks.h"

namespace nearfield::server {
namespace {

const Grant kNothing;

// Empty for ListWorlds, the only request that names no world.
std::optional<std::string> WorldOf(const Message& request) {
  const google::protobuf::FieldDescriptor* field = request.GetDescriptor()->FindFieldByNumber(1);
  if (field == nullptr) return std::nullopt;
  return request.GetReflection()->GetString(request, field);
}

}  // namespace

Ticket::Ticket(Door& door, const grpc::CallbackServerContext& call, Method method)
    : door_(door), method_(method), grant_(door.tokens ? &kNothing : &Grant::Everything()) {
  if (door.tokens) refusal_ = Authenticate(call);
}

absl::Status Ticket::Read(const Bytes& bytes, Message& request) {
  NEARFIELD_TRY(refusal_);
  if (const size_t limit = door_.limits.max_request_size; bytes.Length() > limit) {
    return absl::ResourceExhaustedError(Text("the request takes ", Size(bytes.Length()),
                                             ", over the limit of ", Size(limit),
                                             " (--max-request-size); split it"));
  }
  Bytes shared = bytes;
  grpc::ProtoBufferReader reader(&shared);
  if (!reader.status().ok() || !request.ParseFromZeroCopyStream(&reader)) {
    return Invalid("the request is not a valid ", request.GetTypeName(),
                   "; check that its strings are UTF-8");
  }
  // A stream stays with the world of its first message.
  if (door_.tokens && !authorized_) NEARFIELD_TRY(Authorize(request));
  authorized_ = true;
  return absl::OkStatus();
}

absl::Status Ticket::Authenticate(const grpc::CallbackServerContext& call) {
  const auto& headers = call.client_metadata();
  const auto found = headers.find("authorization");
  const grpc::string_ref value = found == headers.end() ? "" : found->second;
  const absl::StatusOr<const Grant*> grant =
      door_.tokens->Authenticate({value.data(), value.size()});
  if (grant.ok()) grant_ = *grant;
  return grant.status();
}

absl::Status Ticket::Authorize(const Message& request) const {
  const std::optional<std::string> world = WorldOf(request);
  if (!world && method_.scope == Scope::kRead) return absl::OkStatus();
  // A call that is about no one world needs its scope on all, and only * matches the empty name.
  if (grant_->Allows(method_.scope, world.value_or(""))) return absl::OkStatus();
  return absl::PermissionDeniedError(Text(method_.name, " needs a token with ",
                                          kScopeNames[static_cast<size_t>(method_.scope)],
                                          " scope on world ", Quoted(world.value_or("*"))));
}

}  // namespace nearfield::server
