// The tokens of a --tokens file, each line of which is `TOKEN SCOPE PATTERN...`. The file is read
// again as the server runs.
//
//   absl::StatusOr<Tokens> tokens = Tokens::Load("/etc/nearfield/tokens");
//   absl::StatusOr<std::shared_ptr<const Grant>> grant = tokens->Authenticate("Bearer 5f1c...");
//
// Only digests are kept, and no error quotes the file or the caller. Thread-safe.

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "server/access/grant.h"

namespace nearfield::server {

class Tokens {
 public:
  // Fails unless the file is usable now. A later fault is logged, and changes nothing.
  static absl::StatusOr<Tokens> Load(const std::string& path);

  // `authorization` is the header's value, or empty.
  absl::StatusOr<std::shared_ptr<const Grant>> Authenticate(std::string_view authorization) const;

  // Changes whenever the tokens do.
  uint64_t version() const;

 private:
  class Watcher;

  explicit Tokens(std::shared_ptr<const Watcher> watcher) : watcher_(std::move(watcher)) {}

  std::shared_ptr<const Watcher> watcher_;
};

}  // namespace nearfield::server
