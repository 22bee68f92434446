// Whether an address is this machine's own, which a proxy would take for its own instead.

#pragma once

#include <string>

namespace nearfield::internal {

// `address` is HOST:PORT, or a target with one of gRPC's schemes.
bool IsLoopback(const std::string& address);

}  // namespace nearfield::internal
