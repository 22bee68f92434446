// The tokens of a --tokens file, each line of which is `TOKEN SCOPE PATTERN...`.
//
//   absl::StatusOr<Tokens> tokens = Tokens::Load("/etc/nearfield/tokens");
//   absl::StatusOr<const Grant*> grant = tokens->Authenticate("Bearer 5f1c...");
//
// Only digests are kept, and no error quotes the file or the caller. Thread-safe.

#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "server/rpc/grant.h"

namespace nearfield::server {

class Tokens {
 public:
  static absl::StatusOr<Tokens> Load(const std::string& path);

  // `authorization` is the header's value, or empty. The grant lives as long as this object.
  absl::StatusOr<const Grant*> Authenticate(std::string_view authorization) const;

 private:
  // A SHA-256. How long a look-up takes depends on it alone, which tells nothing of any token.
  struct Digest {
    explicit Digest(std::string_view token);
    bool operator==(const Digest& other) const;  // In constant time.

    std::array<unsigned char, 32> bytes;
  };

  struct DigestHash {
    size_t operator()(const Digest& digest) const;
  };

  absl::Status AddLine(const std::string& line);

  std::unordered_map<Digest, Grant, DigestHash> grants_;
};

}  // namespace nearfield::server
