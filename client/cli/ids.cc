#include "client/cli/ids.h"

#include <cstdint>
#include <optional>

#include "absl/strings/str_format.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {

absl::StatusOr<Id> ParseStringId(absl::string_view text) {
  constexpr size_t kLongestId = 128;
  if (text.empty() || text.size() > kLongestId) {
    return absl::InvalidArgumentError(absl::StrFormat("the id %s has %d bytes; give it 1 to %d",
                                                      Quoted(text), text.size(), kLongestId));
  }
  if (!IsUtf8(text)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the id %s is not UTF-8; convert it to that encoding", Quoted(text)));
  }
  return Id(std::string{text});
}

absl::StatusOr<Id> ParseId(absl::string_view text, const WorldInfo& world) {
  if (world.settings.id_type == IdType::kString) return ParseStringId(text);
  if (const std::optional<uint64_t> integer = ParseIntegerId(text)) return Id(*integer);
  return NoIntegerId(text, world);
}

absl::Status NoIntegerId(absl::string_view text, const WorldInfo& world) {
  return absl::InvalidArgumentError(
      absl::StrFormat("world %s has integer ids, but got %s; use a plain integer from 0 to "
                      "2^64 - 1, or a world created with --ids string",
                      Quoted(world.name), Quoted(text)));
}

absl::StatusOr<Ids> ParseIds(const std::vector<std::string>& texts, const WorldInfo& world) {
  Ids ids;
  for (const std::string& text : texts) {
    const absl::StatusOr<Id> id = ParseId(text, world);
    if (!id.ok()) return id.status();
    ids.push_back(*id);
  }
  return ids;
}

}  // namespace nearfield::cli
