// Turns an ack into one or more messages, each under a chunk's size.

#pragma once

#include "absl/functional/function_ref.h"
#include "nearfield/v1/updates.pb.h"
#include "server/world/world.h"
#include "server/writers/writer_link.h"

namespace nearfield::server {

void EncodeOutcome(const Outcome& outcome, v1::Outcome& out);

// `before` is the marks of the ack before it.
void EncodeAck(const Ack& ack, Marks before, const World& world,
               absl::FunctionRef<void(const v1::StreamUpdatesResponse&)> send);

}  // namespace nearfield::server
