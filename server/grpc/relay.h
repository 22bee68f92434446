// Passes a call's messages between its caller and another node. Each way, the next message is read
// only once the last has been written, so whichever end is slow holds the other back.

#pragma once

#include <functional>
#include <memory>

#include "server/grpc/call_guard.h"
#include "server/grpc/forwarder.h"
#include "server/grpc/server_call.h"

namespace nearfield::server {

// Call it with the call's mutex held. It ends the call, unless the other node refuses it as not its
// own: then it calls `redirected`, under that mutex, with `first` intact and nothing more read.
// `redirected` must keep `guard` and `first` alive.
void Relay(ServerCall& call, CallGuard& guard, std::unique_ptr<Forwarder::Hop> hop, Bytes& first,
           std::function<void()> redirected);

}  // namespace nearfield::server
