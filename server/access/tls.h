// The server's side of TLS, from PEM files that are read again as it runs.
//
//   absl::StatusOr<std::unique_ptr<Tls>> tls = Tls::Load(files);
//   builder.AddListeningPort(address, (*tls)->ForCallers());
//
// It must outlive the credentials that it makes. Thread-safe.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/access/file_watch.h"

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

class Tls {
 public:
  // Fails, naming the flag, unless the files are usable now. A later fault is logged, and changes
  // nothing.
  static absl::StatusOr<std::unique_ptr<Tls>> Load(const TlsFiles& files);

  ~Tls();

  std::shared_ptr<grpc::ServerCredentials> ForCallers() const;

  // For a node's calls to the others, to which it shows its own certificate.
  std::shared_ptr<grpc::ChannelCredentials> ForPeers() const;

 private:
  class Copy;

  Tls();
  absl::Status Adopt(const std::vector<FlagFile>& files, const FileWatch::Texts& texts);

  // gRPC takes up whatever it finds in a file, and with a bad one fails every handshake. So it is
  // given only copies that have been checked.
  std::vector<std::unique_ptr<Copy>> copies_;
  TlsFiles checked_;
  std::unique_ptr<FileWatch> watch_;
};

}  // namespace nearfield::server
