// The saved worlds of one data directory, in SQLite. A world is a list of change sets, of which the
// store knows only the bytes.
//
//   absl::StatusOr<std::unique_ptr<Store>> store = Store::Open("nearfield-data");
//   (*store)->Write({{"arena", /*replace=*/true, {base}}});
//
// Not thread-safe.

#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "server/store/database.h"

namespace nearfield::server {

struct WorldWrite {
  std::string world;
  // Its earlier change sets go. With no new ones, so does the world.
  bool replace = false;
  std::vector<std::string> change_sets;
};

class Store {
 public:
  // Makes the directory if need be. Fails if another store has it open, or its format is newer.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const std::string& directory);

  // Copies the store in `directory`, which may be in use, to a new directory as it is at one
  // moment. With DATA_LOSS, the copy lacks the damaged worlds that it names.
  static absl::Status BackUp(const std::string& directory, const std::string& copy);

  ~Store();

  absl::StatusOr<std::vector<std::string>> Worlds();

  // DATA_LOSS unless they are exactly as they were written.
  absl::StatusOr<std::vector<std::string>> Read(std::string_view world);

  // Once this returns OK, all of them survive a loss of power. Otherwise none has happened.
  absl::Status Write(std::span<const WorldWrite> writes);

 private:
  struct Head;

  Store(int lock, Database database) : lock_(lock), database_(std::move(database)) {}

  absl::StatusOr<Head> HeadOf(std::string_view world);
  absl::Status CopyTo(const std::string& file, std::string& damaged);
  absl::Status WriteOne(const WorldWrite& write);

  const int lock_;
  std::optional<Database> database_;
};

}  // namespace nearfield::server
