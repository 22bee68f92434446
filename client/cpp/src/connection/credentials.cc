#include "client/cpp/src/connection/credentials.h"

#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace nearfield::internal {
namespace {

absl::Status ReadPem(const std::string& path, const char* kind, std::string& pem) {
  if (path.empty()) return absl::OkStatus();
  std::ifstream file(path);
  std::getline(file, pem, '\0');
  if (file.fail() && !file.eof()) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read ", path, ": ", std::generic_category().message(errno)));
  }
  if (absl::StrContains(pem, absl::StrCat(kind, "-----"))) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(path, " holds no ", kind, " in PEM"));
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> CredentialsFor(
    const ClientOptions& options) {
  // gRPC aborts the process on a header that it cannot send.
  if (!std::all_of(options.token.begin(), options.token.end(), absl::ascii_isgraph)) {
    return absl::InvalidArgumentError(
        "the token holds a space, a line break or a character outside ASCII");
  }
  if (!options.tls) return grpc::InsecureChannelCredentials();
  const TlsOptions& tls = *options.tls;
  if (tls.client_cert_file.empty() != tls.client_key_file.empty()) {
    return absl::InvalidArgumentError("give both a client certificate and its key, or neither");
  }
  grpc::SslCredentialsOptions pem;
  absl::Status status = ReadPem(tls.ca_file, "CERTIFICATE", pem.pem_root_certs);
  status.Update(ReadPem(tls.client_cert_file, "CERTIFICATE", pem.pem_cert_chain));
  status.Update(ReadPem(tls.client_key_file, "PRIVATE KEY", pem.pem_private_key));
  if (!status.ok()) return status;
  return grpc::SslCredentials(pem);
}

}  // namespace nearfield::internal
