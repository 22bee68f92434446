// Passes a call's messages between its caller and another node. Each way, the next message is read
// only once the last has been written, so whichever end is slow holds the other back.

#pragma once

#include <functional>
#include <memory>

#include "server/rpc/forwarder.h"
#include "server/rpc/line.h"
#include "server/rpc/ticket.h"

namespace nearfield::server {

// Call it with the line's mutex held. It ends the call, unless the other node refuses it as not its
// own: then it calls `redirected`, under that mutex, with `first` intact and nothing more read.
// `redirected` must keep `ticket` and `first` alive.
void Relay(Line& line, Ticket& ticket, std::unique_ptr<Forwarder::Hop> hop, Bytes& first,
           std::function<void()> redirected);

}  // namespace nearfield::server
