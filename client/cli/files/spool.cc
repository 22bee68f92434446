#include "client/cli/files/spool.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/string_view.h"
#include "client/cli/columns.h"

namespace nearfield::cli {
namespace {

constexpr size_t kBlockSize = size_t{256} * 1024;
// It comes before each record, and counts itself.
using RecordSize = uint32_t;

class Encoder {
 public:
  explicit Encoder(std::string& bytes) : bytes_(bytes) {}

  template <typename Plain>
  void operator()(const Plain& value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void operator()(const std::string& text) {
    (*this)(static_cast<uint16_t>(text.size()));
    bytes_ += text;
  }
  template <typename T>
  void operator()(const std::optional<T>& value) {
    (*this)(value.has_value());
    if (value) (*this)(*value);
  }
  template <typename T>
  void operator()(const std::vector<T>& values) {
    (*this)(static_cast<uint32_t>(values.size()));
    for (const T& value : values) (*this)(value);
  }
  void operator()(const Polygon& polygon) { (*this)(polygon.parts()); }

 private:
  std::string& bytes_;
};

class Decoder {
 public:
  explicit Decoder(absl::string_view& bytes) : bytes_(bytes) {}

  template <typename Plain>
  void operator()(Plain& value) {
    std::memcpy(&value, bytes_.data(), sizeof value);
    bytes_.remove_prefix(sizeof value);
  }
  void operator()(std::string& text) {
    uint16_t size = 0;
    (*this)(size);
    text.assign(bytes_.data(), size);
    bytes_.remove_prefix(size);
  }
  // Inlined, g++ 12 takes a member of Attributes that a pointer names for its first one, and warns.
  template <typename T>
  [[gnu::noinline]] void operator()(std::optional<T>& value) {
    bool present = false;
    (*this)(present);
    value.reset();
    if (present) (*this)(value.emplace());
  }
  template <typename T>
  void operator()(std::vector<T>& values) {
    uint32_t size = 0;
    (*this)(size);
    values.clear();
    while (values.size() < size) (*this)(values.emplace_back());
  }
  void operator()(Polygon& polygon) {
    std::vector<Polygon::Part> parts;
    (*this)(parts);
    polygon = Polygon::FromParts(std::move(parts));
  }

 private:
  absl::string_view& bytes_;
};

// The one list of a record's parts, for both directions.
template <typename Entity, typename Coder>
void Code(Entity& entity, Coder code) {
  code(entity.id);
  code(entity.integer_id);
  code(entity.place);
  for (auto* corner : {&entity.box.min, &entity.box.max}) {
    code(corner->x);
    code(corner->y);
    code(corner->z);
  }
  code(entity.outline);
  code(entity.crossing);
  code(entity.attributes.tags);
  code(entity.data);
  for (const Column& column : kNumbers) code(entity.attributes.*column.number.put);
  code(entity.altitude);
  code(entity.fields);
  code(entity.frame);
  code(entity.moment);
  code(entity.entities_in_frame);
}

}  // namespace

absl::Status Spool::Add(const FileEntity& entity) {
  record_.assign(sizeof(RecordSize), '\0');
  Code(entity, Encoder(record_));
  const auto size = static_cast<RecordSize>(record_.size());
  std::memcpy(record_.data(), &size, sizeof size);
  Count(entity);
  return bytes_.Append(record_);
}

absl::Status Spool::Refine(
    std::function<absl::Status(FileEntity&)> refine,
    absl::FunctionRef<absl::Status(const absl::Status&, const FileEntity&)> sift) {
  size_ = 0;
  frames_ascend_ = true;
  absl::Status status = ForEachBetween(0, bytes_.size(), [&](FileEntity& entity, uint64_t /*end*/) {
    const absl::Status refined = refine(entity);
    if (refined.ok()) Count(entity);
    return sift(refined, entity);
  });
  refine_ = std::move(refine);
  return status;
}

void Spool::Count(const FileEntity& entity) {
  if (size_++ > 0 && entity.frame < last_frame_) frames_ascend_ = false;
  last_frame_ = entity.frame;
}

absl::Status Spool::ForEach(Visit visit) const {
  return ForEachBetween(0, bytes_.size(),
                        [&](const FileEntity& entity, uint64_t /*end*/) { return visit(entity); });
}

absl::Status Spool::ForEachByFrame(Visit visit) const {
  if (frames_ascend_) return ForEach(visit);
  struct Run {
    double frame;
    uint64_t begin;
    uint64_t end;
  };
  std::vector<Run> runs;
  absl::Status status =
      ForEachBetween(0, bytes_.size(), [&](const FileEntity& entity, uint64_t end) {
        if (runs.empty() || runs.back().frame != entity.frame) {
          runs.push_back({.frame = entity.frame, .begin = runs.empty() ? 0 : runs.back().end});
        }
        runs.back().end = end;
        return absl::OkStatus();
      });
  std::sort(runs.begin(), runs.end(), [](const Run& a, const Run& b) {
    return std::pair(a.frame, a.begin) < std::pair(b.frame, b.begin);
  });
  for (size_t i = 0; i < runs.size() && status.ok(); ++i) {
    status = ForEachBetween(runs[i].begin, runs[i].end,
                            [&](const FileEntity& entity, uint64_t) { return visit(entity); });
  }
  return status;
}

// Ids are told apart by their hashes. Each pass counts those within one range of hashes, which it
// halves whenever that turns out to hold too many.
absl::StatusOr<size_t> Spool::CountIds(IdType type, size_t most_in_memory) const {
  // So an export, however large, takes one pass and no memory.
  if (IdsAscend(type)) return size_;
  size_t count = 0;
  for (size_t low = 0;;) {
    size_t high = SIZE_MAX;
    absl::flat_hash_set<size_t> hashes;
    absl::Status read = ForEach([&](const FileEntity& entity) {
      const size_t hash = absl::Hash<Id>()(entity.IdIn(type));
      if (hash >= low && hash <= high) hashes.insert(hash);
      while (hashes.size() > most_in_memory) {
        high = low + (high - low) / 2;
        absl::erase_if(hashes, [high](size_t held) { return held > high; });
      }
      return absl::OkStatus();
    });
    if (!read.ok()) return read;
    count += hashes.size();
    if (high == SIZE_MAX) return count;
    low = high + 1;
  }
}

bool Spool::IdsAscend(IdType type) const {
  std::optional<Id> last;
  const absl::Status ascend = ForEach([&](const FileEntity& entity) {
    Id id = entity.IdIn(type);
    if (last && id <= *last) return absl::CancelledError();
    last = std::move(id);
    return absl::OkStatus();
  });
  return ascend.ok();
}

absl::Status Spool::ForEachBetween(uint64_t begin, uint64_t end, VisitWithEnd visit) const {
  std::string block;
  FileEntity entity;
  // Of the record that the last block cut off, which the next then holds whole.
  RecordSize size = 0;
  while (begin < end) {
    const size_t wanted = std::max<size_t>(kBlockSize, size);
    absl::Status status = bytes_.Fetch(begin, std::min<uint64_t>(wanted, end - begin), block);
    for (absl::string_view rest = block; status.ok() && rest.size() >= sizeof size;) {
      Decoder decode(rest);
      decode(size);
      if (size - sizeof size > rest.size()) break;
      Code(entity, decode);
      begin += size;
      if (!refine_ || refine_(entity).ok()) status = visit(entity, begin);
    }
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace nearfield::cli
