// Carries the Reply to a call, or on a stream of reads, one Reply after another. The next chunk is
// made only once the one before has gone, so a slow reader holds little.

#pragma once

#include "server/grpc/reactors.h"
#include "server/grpc/route.h"

namespace nearfield::server {

Handler CarryReply(OpenReply open);
Handler CarryReplies(OpenReply open);

}  // namespace nearfield::server
