#include "server/rpc/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstring>
#include <string_view>
#include <utility>

#include "grpcpp/security/credentials.h"
#include "grpcpp/security/server_credentials.h"
#include "server/world/checks.h"

namespace nearfield::server {
namespace {

constexpr unsigned kReloadSeconds = 1;

absl::Status Unusable(std::string_view flag, const std::string& path, std::string_view expected) {
  const auto error = ERR_get_error();
  ERR_clear_error();
  if (ERR_GET_LIB(error) == ERR_LIB_SYS) {
    return Invalid("cannot read ", flag, " ", path, ": ", std::strerror(ERR_GET_REASON(error)));
  }
  const char* reason = ERR_reason_error_string(error);
  return Invalid(flag, " ", path, " is not ", expected, " (", reason ? reason : "no reason", ")");
}

// Given bad files, gRPC starts all the same, and then fails every handshake.
absl::Status Check(const TlsFiles& files) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> tls(SSL_CTX_new(TLS_server_method()),
                                                              SSL_CTX_free);
  // Otherwise an encrypted key would have OpenSSL prompt on the terminal.
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls.get(), files.cert.c_str()) != 1) {
    return Unusable("--tls-cert", files.cert, "a certificate chain in PEM");
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return Unusable("--tls-key", files.key, "the key of --tls-cert, in PEM with no password");
  }
  for (const auto& [flag, path] :
       {std::pair("--tls-client-ca", files.client_ca), std::pair("--tls-peer-ca", files.peer_ca)}) {
    if (!path.empty() && SSL_CTX_load_verify_locations(tls.get(), path.c_str(), nullptr) != 1) {
      return Unusable(flag, path, "a list of certificates in PEM");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> MakeCredentials(const TlsFiles& files) {
  if (files.cert.empty()) return grpc::InsecureServerCredentials();
  NEARFIELD_TRY(Check(files));
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
          files.key, files.cert, files.client_ca, kReloadSeconds));
  options.watch_identity_key_cert_pairs();
  if (!files.client_ca.empty()) {
    options.watch_root_certs();
    options.set_cert_request_type(GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return grpc::experimental::TlsServerCredentials(options);
}

std::shared_ptr<grpc::ChannelCredentials> MakePeerCredentials(const TlsFiles& files) {
  if (files.cert.empty()) return grpc::InsecureChannelCredentials();
  const std::string& ca = files.peer_ca.empty() ? files.client_ca : files.peer_ca;
  grpc::experimental::TlsChannelCredentialsOptions options;
  options.set_certificate_provider(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(files.key, files.cert,
                                                                           ca, kReloadSeconds));
  options.watch_identity_key_cert_pairs();
  if (!ca.empty()) options.watch_root_certs();
  return grpc::experimental::TlsCredentials(options);
}

}  // namespace nearfield::server
