// Where worlds are saved. To a store, a world is a head and some numbered pieces of bytes. Logs
// gives them their meaning.
//
//   store.Write({{logs.TakeWrite()}});
//
// A single server has a SqliteStore, and the nodes of a cluster share a PostgresStore.

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace nearfield::server {

inline constexpr int64_t kStoreVersion = 2;

// That this server can read a store of format `version`.
absl::Status CheckStoreVersion(int64_t version);

struct Head {
  friend bool operator==(const Head&, const Head&) = default;

  int64_t pieces = 0;  // How many have ever been written, so that no lost write goes unseen.
  uint64_t checksum = 0;
};

struct Piece {
  int64_t number;
  bool last;  // Of its record.
  std::string bytes;
};

// The numbers from `first` up to `end`.
struct PieceRange {
  int64_t first;
  int64_t end;
};

struct WorldWrite {
  size_t bytes() const;

  std::string world;
  // All its earlier pieces go. With no new ones, so does the world.
  bool replace = false;
  // These apply in this order. A piece takes the place of any with its number.
  std::vector<PieceRange> erased;
  std::vector<Piece> pieces;
  Head before;
  Head after;
  // In a cluster, that of the writer's claim to the world.
  uint64_t epoch = 0;
};

class Store {
 public:
  using PieceVisitor =
      absl::FunctionRef<void(const Head& head, int64_t number, bool last, std::string_view bytes)>;

  virtual ~Store() = default;

  // In name order.
  virtual absl::StatusOr<std::vector<std::string>> Worlds() = 0;

  // Visits the pieces that the world has at one moment, in order. NOT_FOUND if it is not stored.
  virtual absl::Status Read(std::string_view world, PieceVisitor visit) = 0;

  // Takes at most one write for a world, and returns the outcome of each. A write happens wholly or
  // not at all, and with OK it survives a loss of power.
  //
  // DATA_LOSS, and ABORTED for a world that has a later claim, are final, and fail no other write.
  // After any other failure, the world's next write must be this one again, or else replace it.
  virtual std::vector<absl::Status> Write(std::span<const WorldWrite> writes) = 0;

  // For work that writes leave behind, once their callers have been told. It may be left out.
  virtual void Tidy() {}
};

}  // namespace nearfield::server
