#include "server/access/tokens.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <mutex>
#include <sstream>
#include <unordered_map>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/access/file_watch.h"
#include "server/limits/checks.h"
#include "spdlog/spdlog.h"

namespace nearfield::server {
namespace {

// Nothing slows a caller that guesses, so length is the only defense.
constexpr size_t kShortestToken = 16;

// A SHA-256. How long a look-up takes depends on it alone, which tells nothing of any token.
struct Digest {
  explicit Digest(std::string_view text) {
    SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
  }

  // In constant time.
  bool operator==(const Digest& other) const {
    return CRYPTO_memcmp(bytes.data(), other.bytes.data(), bytes.size()) == 0;
  }

  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes;
};

struct DigestHash {
  size_t operator()(const Digest& digest) const {
    size_t hash = 0;
    std::memcpy(&hash, digest.bytes.data(), sizeof(hash));
    return hash;
  }
};

using Grants = std::unordered_map<Digest, Grant, DigestHash>;

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return std::all_of(text.begin(), text.end(), [&](char character) {
    return absl::ascii_isalnum(character) || punctuation.find(character) != std::string_view::npos;
  });
}

absl::Status AddLine(const std::string& line, Grants& grants) {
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
  Grant& grant = grants[Digest(token)];
  do {
    if (!IsMadeOf(pattern, "._-*")) {
      return Invalid("a pattern is made of A-Za-z0-9._- and *, with spaces between patterns");
    }
    grant.Add(static_cast<Scope>(name - kScopeNames.begin()), pattern);
  } while (next(pattern));
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Grants>> Parse(const std::string& path,
                                                    const std::string& text, bool may_have_none) {
  auto grants = std::make_shared<Grants>();
  std::istringstream lines(text);
  size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (const absl::Status added = AddLine(line, *grants); !added.ok()) {
      return Invalid("--tokens ", path, ", line ", number, ": ", added.message());
    }
  }
  if (grants->empty() && !may_have_none) {
    return Invalid("--tokens ", path, " has no token; add a line of TOKEN SCOPE PATTERN...");
  }
  return grants;
}

}  // namespace

class Tokens::Watcher {
 public:
  absl::Status Start(const std::string& path) {
    auto watch = FileWatch::Start(
        {{"--tokens", path}}, "the earlier tokens stay",
        [this, path](const FileWatch::Texts& texts) { return Adopt(path, texts.front()); });
    NEARFIELD_TRY(watch.status());
    watch_ = *std::move(watch);
    return absl::OkStatus();
  }

  uint64_t version() const { return version_; }

  std::shared_ptr<const Grants> grants() const {
    const std::lock_guard lock(mutex_);
    return grants_;
  }

 private:
  absl::Status Adopt(const std::string& path, const std::string& text) {
    // The last token can be revoked like any other. But a file with nothing at all in it may have
    // been emptied to be written anew, and to refuse a writer ends it for good.
    const bool may_have_none = grants() != nullptr && !text.empty();
    absl::StatusOr<std::shared_ptr<const Grants>> parsed = Parse(path, text, may_have_none);
    NEARFIELD_TRY(parsed.status());
    const size_t count = (*parsed)->size();
    {
      const std::lock_guard lock(mutex_);
      grants_.swap(*parsed);
    }
    if (*parsed == nullptr) return absl::OkStatus();
    ++version_;
    spdlog::info("read --tokens {} again, and it has {}", path, count);
    return absl::OkStatus();
  }

  mutable std::mutex mutex_;
  std::shared_ptr<const Grants> grants_;
  std::atomic<uint64_t> version_ = 0;
  std::unique_ptr<FileWatch> watch_;
};

absl::StatusOr<Tokens> Tokens::Load(const std::string& path) {
  const auto watcher = std::make_shared<Watcher>();
  NEARFIELD_TRY(watcher->Start(path));
  return Tokens(watcher);
}

absl::StatusOr<std::shared_ptr<const Grant>> Tokens::Authenticate(
    std::string_view authorization) const {
  constexpr absl::string_view kScheme = "Bearer ";
  if (!absl::StartsWithIgnoreCase({authorization.data(), authorization.size()}, kScheme)) {
    return absl::UnauthenticatedError(
        "this server needs a token, sent as \"authorization: Bearer TOKEN\"");
  }
  const std::shared_ptr<const Grants> grants = watcher_->grants();
  const auto found = grants->find(Digest(authorization.substr(kScheme.size())));
  if (found == grants->end()) {
    return absl::UnauthenticatedError("the token is not one of this server's");
  }
  return std::shared_ptr<const Grant>(grants, &found->second);
}

uint64_t Tokens::version() const { return watcher_->version(); }

}  // namespace nearfield::server
