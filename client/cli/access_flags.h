// The flags that say who the caller is, and which server it trusts.

#pragma once

#include "client/cli/syntax.h"
#include "nearfield/client.h"

namespace nearfield::cli {

class AccessFlags {
 public:
  void Declare(Syntax& program);

  // After the command line has been parsed.
  void ApplyTo(ClientOptions& options) const;

 private:
  std::string token_;
  bool use_tls_ = false;
  TlsOptions tls_;
};

}  // namespace nearfield::cli
