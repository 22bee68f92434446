// How every store cuts a world's change sets into rows, and checks them as they come back.
//
//   Head head = Head::Of("arena");
//   for (const Piece& piece : Cut(change_sets, head)) Insert(piece);

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace nearfield::server {

// A world's pieces so far. The checksum is chained, so it covers their order and whose they are.
struct Head {
  static Head Of(std::string_view world);

  void Add(std::string_view piece, bool last);

  friend bool operator==(const Head&, const Head&) = default;

  int64_t pieces = 0;
  uint64_t checksum = 0;
};

struct Piece {
  int64_t number;
  bool last;  // Of its change set.
  std::string_view bytes;
};

// The pieces that follow `head`, which is moved past them.
std::vector<Piece> Cut(std::span<const std::string> change_sets, Head& head);

// Puts a world's change sets together from its pieces, in order.
class PieceJoiner {
 public:
  explicit PieceJoiner(std::string_view world) : head_(Head::Of(world)) {}

  void Add(std::string_view piece, bool last);

  // DATA_LOSS unless the pieces add up to `expected`.
  absl::StatusOr<std::vector<std::string>> Finish(const Head& expected) &&;

 private:
  Head head_;
  std::vector<std::string> change_sets_;
  bool continues_ = false;
};

// That this server can read a store of format `version`.
absl::Status CheckStoreVersion(int64_t version);

inline constexpr int64_t kStoreVersion = 2;

}  // namespace nearfield::server
