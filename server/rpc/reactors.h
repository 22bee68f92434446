// Carries the calls of calls.h over gRPC's callback API, which needs no thread for a stream.
//
// Messages arrive as bytes. Left to gRPC, one that fails to parse would look like the end of its
// stream, and one that is too large would be refused without naming the flag.

#pragma once

#include "grpcpp/support/server_callback.h"
#include "server/rpc/calls.h"
#include "server/rpc/ticket.h"

namespace nearfield::server {

using Answer = MessageOr (*)(const Context&, Parse);

// A unary call that is answered at once, or as soon as what it did to the list of worlds is stored.
grpc::ServerUnaryReactor* React(Ticket ticket, Answer answer, const Bytes* request, Bytes* response,
                                bool once_stored = false);

using OpenReply = ReplyOr (*)(const Context&, Parse);

// A unary call that may take a while.
grpc::ServerUnaryReactor* React(Ticket ticket, OpenReply open, const Bytes* request,
                                Bytes* response);

// A call whose answer is a stream.
grpc::ServerWriteReactor<Bytes>* React(Ticket ticket, OpenReply open, const Bytes* request);

using OpenSession = SessionOr (*)(const Context&, Parse, std::shared_ptr<Peer>);

// A long-lived stream in both directions.
grpc::ServerBidiReactor<Bytes, Bytes>* React(Ticket ticket, OpenSession open);

// A long-lived stream with one request.
grpc::ServerWriteReactor<Bytes>* React(Ticket ticket, OpenSession open, const Bytes* request);

}  // namespace nearfield::server
