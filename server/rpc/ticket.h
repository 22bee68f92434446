// One call's way into the server. Its requests can be read only through its ticket, so no call can
// miss the checks made here.
//
//   Ticket ticket(door, call, {"Scan", Scope::kRead});
//   NEARFIELD_TRY(ticket.Read(bytes, request));
//
// Not thread-safe.

#pragma once

#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/byte_buffer.h"
#include "server/rpc/calls.h"
#include "server/rpc/grant.h"
#include "server/rpc/tokens.h"

namespace nearfield::server {

using Bytes = grpc::ByteBuffer;

// What all the calls of a server share.
struct Door {
  Host& host;
  const Limits limits;
  const std::optional<Tokens> tokens;  // Without them, anyone may do anything.
};

struct Method {
  std::string_view name;
  Scope scope;  // What the caller needs on the world that it names.
};

class Ticket {
 public:
  Ticket(Door& door, const grpc::CallbackServerContext& call, Method method);

  // Why the call is refused on its headers alone, if it is.
  const absl::Status& refusal() const { return refusal_; }

  Context context() const { return {door_.host, door_.limits, *grant_}; }

  // Parses a request. The first names the call's world, which the caller must have a right to.
  absl::Status Read(const Bytes& bytes, Message& request);

 private:
  absl::Status Authenticate(const grpc::CallbackServerContext& call);
  absl::Status Authorize(const Message& request) const;

  Door& door_;
  const Method method_;
  const Grant* grant_;
  absl::Status refusal_;
  bool authorized_ = false;
};

}  // namespace nearfield::server
