// Takes a call to where its world is. On a single server that is always here. In a cluster, a call
// may have to wait for its world to open, or be forwarded to the node that holds it, as bytes.
//
// A forwarded call is marked as direct, so it is never forwarded again. If it finds that the world
// has left, it comes back with nothing done, and the first node tries anew.

#pragma once

#include <functional>

#include "server/grpc/call_guard.h"
#include "server/grpc/server_call.h"

namespace nearfield::server {

struct Handler {
  // Carries a call on this node. `request` is null if a stream's first message is yet to be read.
  std::function<void(ServerCall& call, CallGuard guard, const Bytes* request)> serve;
  bool long_lived = false;
};

void Route(ServerCall& call, CallGuard guard, const Bytes* request, Handler handler);

}  // namespace nearfield::server
