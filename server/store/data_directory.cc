#include "server/store/data_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "server/limits/checks.h"
#include "server/store/store.h"

namespace nearfield::server {
namespace {

namespace fs = std::filesystem;

// The mark's file holds two of these, so that one is left if a sector is torn or damaged.
struct MarkSector {
  static MarkSector Of(int64_t commits, int64_t version = kStoreVersion) {
    return {commits, version, XXH3_64bits_withSeed(&commits, sizeof(commits), version)};
  }

  bool readable() const {
    return checksum == Of(commits, version).checksum && CheckStoreVersion(version).ok();
  }

  int64_t commits;
  int64_t version;  // Of the store, which tells a newer one from one whose own number is damaged.
  uint64_t checksum;
  std::array<char, 488> unused;
};
using Mark = std::array<MarkSector, 2>;

absl::Status SystemError(const fs::path& path, int error = errno) {
  if (error == ENOSPC) return absl::ResourceExhaustedError("the disk is full");
  return absl::UnavailableError(Text(path.native(), ": ", std::generic_category().message(error)));
}

absl::Status StatusOf(const fs::path& path, const std::error_code& error) {
  return error ? SystemError(path, error.value()) : absl::OkStatus();
}

absl::Status RemoveFile(const fs::path& path) {
  std::error_code error;
  fs::remove(path, error);
  return StatusOf(path, error);
}

bool HasBytes(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  // A file that cannot be looked at may have some, and opening it will say what is wrong.
  return error ? error != std::errc::no_such_file_or_directory : size > 0;
}

// Otherwise the machine's other users could read every world, with no token.
void CloseToOthers(const fs::path& path) {
  std::error_code ignored;
  fs::permissions(path, fs::perms::others_all, fs::perm_options::remove, ignored);
}

}  // namespace

DataDirectory::File::File(const fs::path& path, int flags)
    : descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0660)) {}

DataDirectory::File& DataDirectory::File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

DataDirectory::File::~File() {
  if (is_open()) close(descriptor_);
}

DataDirectory::DataDirectory(const std::string& path) {
  std::error_code ignored;
  path_ = fs::absolute(path, ignored);
}

absl::StatusOr<DataDirectory> DataDirectory::OpenToWrite(const std::string& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) {
    CloseToOthers(path);
    NEARFIELD_TRY(Sync(fs::path(path) / ".."));
  }
  NEARFIELD_TRY(StatusOf(path, error));
  DataDirectory directory(path);
  directory.lock_ = File(directory.lock(), O_RDWR | O_CREAT);
  if (!directory.lock_.is_open()) return SystemError(directory.lock());
  const int lock = directory.lock_.descriptor();
  if (flock(lock, LOCK_EX | LOCK_NB) == 0) return directory;
  // Readers would share it, and a server would not.
  if (flock(lock, LOCK_SH | LOCK_NB) != 0) {
    return absl::FailedPreconditionError(
        Text(path, ": another server has it open; give each its own --data-dir"));
  }
  if (flock(lock, LOCK_EX) != 0) return SystemError(directory.lock());
  return directory;
}

absl::StatusOr<DataDirectory> DataDirectory::OpenToRead(const std::string& path) {
  DataDirectory directory(path);
  directory.lock_ = File(directory.lock(), O_RDONLY);
  if (directory.lock_.is_open()) {
    directory.has_server_ = flock(directory.lock_.descriptor(), LOCK_SH | LOCK_NB) != 0;
  } else if (errno != ENOENT) {
    return SystemError(directory.lock());
  }
  return directory;
}

bool DataDirectory::HasDatabase() const { return HasBytes(database()); }

bool DataDirectory::HasNewBackup() const {
  // In SQLite's header these two bytes are 1, until the file first gets a log.
  constexpr off_t kFileFormatVersions = 18;
  std::array<char, 2> versions = {};
  const File file(database(), O_RDONLY);
  return pread(file.descriptor(), versions.data(), versions.size(), kFileFormatVersions) > 0 &&
         versions == std::array<char, 2>{1, 1};
}

bool DataDirectory::HasLog() const { return HasBytes(log()) && !HasNewBackup(); }

absl::StatusOr<int64_t> DataDirectory::ReadMark() const {
  if (!HasBytes(mark()) || HasNewBackup()) return 0;
  const File file(mark(), O_RDONLY);
  Mark sectors = {};
  if (!file.is_open() || read(file.descriptor(), &sectors, sizeof(sectors)) < 0) {
    return SystemError(mark());
  }
  int64_t commits = 0;
  for (const MarkSector& sector : sectors) {
    if (sector.readable()) commits = std::max(commits, sector.commits);
  }
  return commits;
}

absl::Status DataDirectory::WriteMark(int64_t commits) {
  if (!mark_.is_open()) {
    File opened(mark(), O_WRONLY | O_CREAT);
    if (!opened.is_open()) return SystemError(mark());
    NEARFIELD_TRY(Sync(path_));
    mark_ = std::move(opened);
  }
  const Mark sectors = {MarkSector::Of(commits), MarkSector::Of(commits)};
  errno = ENOSPC;  // A short write sets none.
  const bool written = pwrite(mark_.descriptor(), &sectors, sizeof(sectors), 0) == sizeof(sectors);
  return written && fdatasync(mark_.descriptor()) == 0 ? absl::OkStatus() : SystemError(mark());
}

absl::Status DataDirectory::PrepareDatabase() {
  if (HasNewBackup()) {
    for (const std::string& file : {log(), log_index(), mark()}) NEARFIELD_TRY(RemoveFile(file));
    NEARFIELD_TRY(Sync(path_));
  }
  // SQLite gives a new log the permissions of its database.
  if (!File(database(), O_RDWR | O_CREAT).is_open()) return SystemError(database());
  for (const std::string& file : {database(), log()}) CloseToOthers(file);
  return absl::OkStatus();
}

absl::Status DataDirectory::BeginPartial() {
  NEARFIELD_TRY(RemoveFile(partial()));
  return File(partial(), O_RDWR | O_CREAT).is_open() ? absl::OkStatus() : SystemError(partial());
}

absl::Status DataDirectory::AdoptPartial() {
  NEARFIELD_TRY(Sync(partial()));
  std::error_code error;
  fs::rename(partial(), database(), error);
  return error ? StatusOf(partial(), error) : Sync(path_);
}

void DataDirectory::Abandon() {
  for (const std::string& file : {partial(), mark(), lock()}) RemoveFile(file).IgnoreError();
}

absl::StatusOr<std::string> DataDirectory::KeepDamaged() const {
  std::error_code error;
  fs::path folder;
  for (int number = 1; folder.empty() || fs::exists(folder, error); ++number) {
    folder = path_ / Text("damaged-", number);
  }
  fs::create_directory(folder, error);
  NEARFIELD_TRY(StatusOf(folder, error));
  CloseToOthers(folder);
  for (const fs::path file : {database(), log(), mark()}) {
    if (!HasBytes(file)) continue;
    fs::copy_file(file, folder / file.filename(), error);
    NEARFIELD_TRY(error ? StatusOf(file, error) : Sync(folder / file.filename()));
  }
  NEARFIELD_TRY(Sync(folder));
  return folder.native();
}

// Makes what was done to a file, or to a directory's list of files, survive a loss of power.
absl::Status DataDirectory::Sync(const fs::path& path) {
  const File file(path, O_RDONLY);
  return file.is_open() && fsync(file.descriptor()) == 0 ? absl::OkStatus() : SystemError(path);
}

}  // namespace nearfield::server
