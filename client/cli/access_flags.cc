#include "client/cli/access_flags.h"

#include "client/cli/forms.h"

namespace nearfield::cli {

void AccessFlags::Declare(Syntax& program) {
  program.Option("--token", Text("TOKEN"), token_, "For a server that has --tokens",
                 "NEARFIELD_TOKEN");
  program.Flag("--tls", use_tls_, "Speak TLS; the other --tls flags imply it", "NEARFIELD_TLS");
  program.Option("--tls-ca", Text("FILE"), tls_.ca_file,
                 "The authorities to trust (default: the system's)", "NEARFIELD_TLS_CA");
  program.Option("--tls-server-name", Text("NAME"), tls_.server_name,
                 "The name on the server's certificate (default: the host of --server)",
                 "NEARFIELD_TLS_SERVER_NAME");
  program.Option("--tls-client-cert", Text("FILE"), tls_.client_cert_file,
                 "For a server that has --tls-client-ca", "NEARFIELD_TLS_CLIENT_CERT");
  program.Option("--tls-client-key", Text("FILE"), tls_.client_key_file,
                 "The key of --tls-client-cert", "NEARFIELD_TLS_CLIENT_KEY");
}

void AccessFlags::ApplyTo(ClientOptions& options) const {
  options.token = token_;
  if (use_tls_ || tls_ != TlsOptions()) options.tls = tls_;
}

}  // namespace nearfield::cli
