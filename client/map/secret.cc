#include "client/map/secret.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace nearfield::map {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSecretBytes = 16;

// The XDG rules have a relative path ignored.
std::optional<fs::path> FolderIn(const char* variable) {
  const char* const value = std::getenv(variable);
  if (value == nullptr || value[0] != '/') return std::nullopt;
  return value;
}

std::optional<fs::path> StateFolder() {
  if (std::optional<fs::path> state = FolderIn("XDG_STATE_HOME")) return state;
  const std::optional<fs::path> home = FolderIn("HOME");
  return home ? std::optional(*home / ".local/state") : std::nullopt;
}

absl::Status Failure(const fs::path& path, int error = errno) {
  return absl::FailedPreconditionError(
      absl::StrCat(path.string(), ": ", std::generic_category().message(error)));
}

std::optional<std::string> ReadIfPrivate(const fs::path& path) {
  struct stat file = {};
  if (lstat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_uid != geteuid() ||
      (file.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return std::nullopt;
  }
  std::string secret;
  std::ifstream(path) >> secret;
  if (secret.size() != 2 * kSecretBytes || !std::ranges::all_of(secret, absl::ascii_isxdigit)) {
    return std::nullopt;
  }
  return secret;
}

absl::StatusOr<std::string> Replace(const fs::path& path) {
  // A new file, since someone may still have the old one open.
  unlink(path.c_str());
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return Failure(path);
  const absl::Cleanup closer = [file] { close(file); };
  std::string secret = NewSecret();
  if (dprintf(file, "%s\n", secret.c_str()) < 0 || fsync(file) != 0) return Failure(path);
  return secret;
}

}  // namespace

std::string NewSecret() {
  std::string bytes(kSecretBytes, '\0');
  if (getentropy(bytes.data(), bytes.size()) != 0) {
    throw std::system_error(errno, std::generic_category(), "getentropy");
  }
  return absl::BytesToHexString(bytes);
}

absl::StatusOr<std::string> KeptSecret() {
  const std::optional<fs::path> state = StateFolder();
  if (!state) return absl::FailedPreconditionError("neither XDG_STATE_HOME nor HOME is set");
  const fs::path path = *state / "nearfield";
  std::error_code error;
  fs::create_directories(*state, error);
  if (error) return Failure(*state, error.value());
  if (mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) return Failure(path);

  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return Failure(path);
  const absl::Cleanup closer = [folder] { close(folder); };
  struct stat facts = {};
  if (fstat(folder, &facts) != 0 || facts.st_uid != geteuid()) {
    return absl::FailedPreconditionError(path.string() + " belongs to another user");
  }
  // Of two maps that start at once, the second waits here and then reads what the first wrote.
  if (fchmod(folder, S_IRWXU) != 0 || flock(folder, LOCK_EX) != 0) return Failure(path);
  const fs::path file = path / "map-secret";
  if (std::optional<std::string> secret = ReadIfPrivate(file)) return *secret;
  return Replace(file);
}

}  // namespace nearfield::map
