#include "server/store/pieces.h"

#include <xxhash.h>

#include <utility>

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

// Both databases limit a value to 1 GB, and copy each as they write it.
constexpr size_t kMostInPiece = size_t{4} << 20;

}  // namespace

Head Head::Of(std::string_view world) { return {0, XXH3_64bits(world.data(), world.size())}; }

void Head::Add(std::string_view piece, bool last) {
  ++pieces;
  checksum = XXH3_64bits_withSeed(piece.data(), piece.size(), checksum + (last ? 1 : 0));
}

std::vector<Piece> Cut(std::span<const std::string> change_sets, Head& head) {
  std::vector<Piece> pieces;
  for (std::string_view rest : change_sets) {
    while (!rest.empty()) {
      const std::string_view bytes = rest.substr(0, kMostInPiece);
      rest.remove_prefix(bytes.size());
      head.Add(bytes, rest.empty());
      pieces.push_back({head.pieces, rest.empty(), bytes});
    }
  }
  return pieces;
}

void PieceJoiner::Add(std::string_view piece, bool last) {
  if (!continues_) change_sets_.emplace_back();
  change_sets_.back() += piece;
  continues_ = !last;
  head_.Add(piece, last);
}

absl::StatusOr<std::vector<std::string>> PieceJoiner::Finish(const Head& expected) && {
  if (head_ != expected) return absl::DataLossError("its checksum does not match");
  return std::move(change_sets_);
}

absl::Status CheckStoreVersion(int64_t version) {
  if (version >= 1 && version <= kStoreVersion) return absl::OkStatus();
  return absl::FailedPreconditionError(Text("it has format version ", version,
                                            ", and this server reads 1 to ", kStoreVersion,
                                            "; use a newer server"));
}

}  // namespace nearfield::server
