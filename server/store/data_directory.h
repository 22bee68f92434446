// The files of a single server's store, apart from what SQLite keeps in them.
//
//   worlds.sqlite, worlds.sqlite-wal   the database and its log
//   acknowledged                       the mark: how many commits the server has reported as stored
//   lock                               held by the server, or shared by readers while there is none
//
// SQLite takes damage to its log for an unfinished write, and opens the database as it was before.
// The mark is outside the log, and so tells the two apart.
//
// Not thread-safe.

#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>

#include "absl/status/statusor.h"

namespace nearfield::server {

class DataDirectory {
 public:
  // Makes the directory if need be, and waits for its readers. Fails if a server has it.
  static absl::StatusOr<DataDirectory> OpenToWrite(const std::string& path);

  // Changes nothing. Unless a server has the directory, none can start on it meanwhile.
  static absl::StatusOr<DataDirectory> OpenToRead(const std::string& path);

  bool has_server() const { return has_server_; }

  std::string database() const { return path_ / "worlds.sqlite"; }
  // Where a database is made, so that half of one is never taken for a store.
  std::string partial() const { return database() + ".partial"; }

  bool HasDatabase() const;

  // Whether the database is a backup that no server has opened yet. Any log or mark beside it then
  // belongs to a database that it has replaced.
  bool HasNewBackup() const;

  // Whether there is a log that belongs to the database.
  bool HasLog() const;

  // 0 if there is none for this database, or it is damaged, or a newer server has written it.
  absl::StatusOr<int64_t> ReadMark() const;

  // With OK, it survives a loss of power.
  absl::Status WriteMark(int64_t commits);

  // Makes the database's file if need be, and removes what a replaced one has left behind.
  absl::Status PrepareDatabase();

  // Makes partial() anew, and empty.
  absl::Status BeginPartial();
  // Puts it in the database's place, in one step.
  absl::Status AdoptPartial();

  // Takes away what a backup that has failed has made, so that it can be tried again.
  void Abandon();

  // Copies the database, its log and the mark to a new folder within this one, and returns its
  // path.
  absl::StatusOr<std::string> KeepDamaged() const;

 private:
  class File {
   public:
    File() = default;
    File(const std::filesystem::path& path, int flags);
    File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
    File& operator=(File&& other) noexcept;
    ~File();

    // If not, errno says why.
    bool is_open() const { return descriptor_ >= 0; }
    int descriptor() const { return descriptor_; }

   private:
    int descriptor_ = -1;
  };

  explicit DataDirectory(const std::string& path);

  static absl::Status Sync(const std::filesystem::path& path);

  std::string log() const { return database() + "-wal"; }
  std::string log_index() const { return database() + "-shm"; }
  std::string mark() const { return path_ / "acknowledged"; }
  std::string lock() const { return path_ / "lock"; }

  std::filesystem::path path_;
  File lock_;
  File mark_;  // Once it has been written.
  bool has_server_ = false;
};

}  // namespace nearfield::server
