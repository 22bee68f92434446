#include "server/columns/ids.h"

#include "server/limits/checks.h"

namespace nearfield::server {

absl::Status CheckIds(const IdColumn& ids, std::string_view world, IdType type) {
  if (type == IdType::kInt && !ids.strings.empty()) {
    return Invalid("world ", Quoted(world), " has integer ids, but got ", Quoted(ids.strings[0]),
                   "; create it with --ids string");
  }
  if (type == IdType::kString && !ids.integers.empty()) {
    return Invalid("world ", Quoted(world), " has string ids, but got the integer ",
                   ids.integers[0], "; send it in string_ids");
  }
  for (size_t row = 0; row < ids.strings.size(); ++row) {
    const size_t bytes = ids.strings[row].size();
    if (bytes == 0 || bytes > kMaxIdBytes) {
      return Invalid("row ", row, ": the id has ", bytes, " bytes, but must have 1 to ",
                     kMaxIdBytes);
    }
  }
  return absl::OkStatus();
}

}  // namespace nearfield::server
