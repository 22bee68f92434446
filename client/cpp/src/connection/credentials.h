// What ClientOptions say of who the client is, and of which server it trusts. Thread-safe.

#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "nearfield/client.h"

namespace grpc {
class ChannelCredentials;
}  // namespace grpc

namespace nearfield::internal {

// Reads the TLS files. Fails if they or the token cannot be used, and never quotes the token.
absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> CredentialsFor(
    const ClientOptions& options);

}  // namespace nearfield::internal
