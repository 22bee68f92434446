// The server's side of TLS, from PEM files that are read again as it runs.

#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace grpc {
class ChannelCredentials;
class ServerCredentials;
}  // namespace grpc

namespace nearfield::server {

struct TlsFiles {
  std::string cert;  // Empty for no TLS.
  std::string key;
  std::string client_ca;  // If given, every client needs a certificate signed by one of these.
  // Who signs other nodes' certificates. If empty, `client_ca`, or else the system's authorities.
  std::string peer_ca;
};

// Fails, naming the flag, unless the files are usable now.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const TlsFiles& files);

// For a node's calls to the others, to which it shows its own certificate. `files` have been
// checked.
std::shared_ptr<grpc::ChannelCredentials> MakePeerCredentials(const TlsFiles& files);

}  // namespace nearfield::server
