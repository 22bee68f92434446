#include "server/store/store.h"

#include "server/limits/checks.h"

namespace nearfield::server {

absl::Status CheckStoreVersion(int64_t version) {
  if (version >= 1 && version <= kStoreVersion) return absl::OkStatus();
  return absl::FailedPreconditionError(Text("it has format version ", version,
                                            ", and this server reads 1 to ", kStoreVersion,
                                            "; use a newer server"));
}

size_t WorldWrite::bytes() const {
  size_t total = 0;
  for (const Piece& piece : pieces) total += piece.bytes.size();
  return total;
}

}  // namespace nearfield::server
