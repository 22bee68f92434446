#include "server/rpc/tokens.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/world/checks.h"

namespace nearfield::server {
namespace {

// Nothing slows a caller that guesses, so length is the only defense.
constexpr size_t kShortestToken = 16;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return std::all_of(text.begin(), text.end(), [&](char character) {
    return absl::ascii_isalnum(character) || punctuation.find(character) != std::string_view::npos;
  });
}

}  // namespace

Tokens::Digest::Digest(std::string_view token) {
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), bytes.data());
}

bool Tokens::Digest::operator==(const Digest& other) const {
  return CRYPTO_memcmp(bytes.data(), other.bytes.data(), bytes.size()) == 0;
}

size_t Tokens::DigestHash::operator()(const Digest& digest) const {
  size_t hash = 0;
  std::memcpy(&hash, digest.bytes.data(), sizeof(hash));
  return hash;
}

absl::StatusOr<Tokens> Tokens::Load(const std::string& path) {
  std::ifstream file(path);
  Tokens tokens;
  size_t number = 0;
  for (std::string line; std::getline(file, line);) {
    if (++number == 1 && line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    if (const absl::Status added = tokens.AddLine(line); !added.ok()) {
      return Invalid("--tokens ", path, ", line ", number, ": ", added.message());
    }
  }
  if (!file.eof()) return Invalid("cannot read --tokens ", path, ": ", std::strerror(errno));
  if (tokens.grants_.empty()) {
    return Invalid("--tokens ", path, " has no token; add a line of TOKEN SCOPE PATTERN...");
  }
  return tokens;
}

absl::Status Tokens::AddLine(const std::string& line) {
  std::istringstream words(line);
  const auto next = [&](std::string& word) { return words >> word && !word.starts_with('#'); };
  std::string token, scope, pattern;
  if (!next(token)) return absl::OkStatus();
  if (!next(scope) || !next(pattern)) return Invalid("expected TOKEN SCOPE PATTERN...");
  if (token.size() < kShortestToken || !IsMadeOf(token, "._~+/=-")) {
    return Invalid("a token is at least ", kShortestToken,
                   " of A-Za-z0-9._~+/=-; make one with `openssl rand -hex 32`");
  }
  const auto* name = std::find(kScopeNames.begin(), kScopeNames.end(), scope);
  if (name == kScopeNames.end()) return Invalid("the second word must be read, write or admin");
  Grant& grant = grants_[Digest(token)];
  do {
    if (!IsMadeOf(pattern, "._-*")) {
      return Invalid("a pattern is made of A-Za-z0-9._- and *, with spaces between patterns");
    }
    grant.Add(static_cast<Scope>(name - kScopeNames.begin()), pattern);
  } while (next(pattern));
  return absl::OkStatus();
}

absl::StatusOr<const Grant*> Tokens::Authenticate(std::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase({authorization.data(), authorization.size()}, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs a token, sent as \"authorization: Bearer TOKEN\"");
  }
  const auto found = grants_.find(Digest(authorization.substr(kScheme.size())));
  if (found == grants_.end()) {
    return absl::UnauthenticatedError("the token is not one of this server's");
  }
  return &found->second;
}

}  // namespace nearfield::server
