#include "client/cli/files/frames/tracks.h"

#include <cstddef>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace nearfield::cli {

absl::StatusOr<bool> HoldsTracks(const Spool& spool, IdType id_type) {
  struct Seen {
    size_t frame = 0;  // Counted from 1.
    size_t rows = 0;   // In that frame.
  };
  absl::flat_hash_map<Id, Seen> last_seen;
  std::optional<double> frame;
  size_t frames = 0;
  size_t before_a_gap = 0;
  absl::Status read = spool.ForEachByFrame([&](const FileEntity& entity) {
    if (std::exchange(frame, entity.frame) != entity.frame) ++frames;
    Seen& seen = last_seen[entity.IdIn(id_type)];
    if (seen.frame + 1 < frames) before_a_gap += seen.rows;
    if (seen.frame != frames) seen = {.frame = frames};
    ++seen.rows;
    return absl::OkStatus();
  });
  if (!read.ok()) return read;
  return 2 * before_a_gap > spool.size();
}

}  // namespace nearfield::cli
