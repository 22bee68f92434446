#include "server/store/logs.h"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <utility>

#include "server/limits/checks.h"

namespace nearfield::server {
namespace {

constexpr size_t kMostInPiece = size_t{1} << 20;

// Erasing costs far less than writing, but something for each row, however small.
constexpr size_t kErasedForOneWritten = 4;
constexpr size_t kRowBytes = 1024;

// A piece's number is its log, and then its place there.
constexpr int kPlaceBits = 48;

int64_t NumberOf(LogId log, int64_t place) { return int64_t{log} << kPlaceBits | place; }
LogId LogOf(int64_t number) { return static_cast<LogId>(number >> kPlaceBits); }

// The root is a count, that many of these, and the state.
struct LogInRoot {
  int64_t first;
  int64_t end;
  uint64_t checksum;
};

template <typename T>
void AppendBytes(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

template <typename T>
bool TakeBytes(std::string_view& bytes, T& value) {
  if (bytes.size() < sizeof(value)) return false;
  std::memcpy(&value, bytes.data(), sizeof(value));
  bytes.remove_prefix(sizeof(value));
  return true;
}

absl::Status Mismatch() { return absl::DataLossError("its checksum does not match"); }

}  // namespace

// Sorts a world's pieces into records that count, and garbage.
class Logs::Reader {
 public:
  Reader(Logs& logs, absl::FunctionRef<absl::Status(std::string_view)> on_state,
         absl::FunctionRef<absl::Status(LogId, std::string_view)> on_record,
         const OnPiece& on_format_1)
      : logs_(logs),
        on_state_(on_state),
        on_record_(on_record),
        on_format_1_(on_format_1),
        chain_(logs.seed_) {}

  void Add(const Head& head, int64_t number, bool last, std::string_view bytes) {
    if (!std::exchange(begun_, true)) {
      logs_.head_ = head;
      if (number == kRoot) return AddRoot(last, bytes);
      status_ = on_state_("");
    }
    if (!Counts(number)) return logs_.garbage_.push_back({number, bytes.size()});
    logs_.Note(number, last, bytes);
    if (!root_) chain_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), chain_ + (last ? 1 : 0));
    if (!status_.ok()) return;
    if (on_format_1_ && LogOf(number) == kFormat1Log) {
      status_ = on_format_1_(bytes, last);
      return;
    }
    if (!last || !record_.empty()) bytes = record_ += bytes;
    if (!last) return;
    status_ = on_record_(LogOf(number), bytes);
    record_.clear();
  }

  absl::Status Finish() const {
    if (!begun_ || (!root_ && chain_ != logs_.head_.checksum)) return Mismatch();
    if (root_) {
      for (const auto& [id, expected] : *root_) {
        if (!logs_.logs_.contains(id) || logs_.logs_.at(id).checksum != expected.checksum) {
          return Mismatch();
        }
      }
    }
    return status_.ok() ? status_ : absl::DataLossError(status_.message());
  }

 private:
  void AddRoot(bool last, std::string_view bytes) {
    root_.emplace();
    uint64_t count = 0;
    bool sound = logs_.ChecksumOf(kRoot, last, bytes) == logs_.head_.checksum;
    for (sound = sound && TakeBytes(bytes, count); sound && count > 0; --count) {
      LogInRoot log = {};
      sound = TakeBytes(bytes, log);
      (*root_)[LogOf(log.first)] = log;
    }
    status_ = sound ? on_state_(bytes) : Mismatch();
  }

  // Format 1 has no root, and all of its one log counts.
  bool Counts(int64_t number) const {
    if (!root_) return LogOf(number) == kFormat1Log;
    const auto found = root_->find(LogOf(number));
    return found != root_->end() && number >= found->second.first && number < found->second.end;
  }

  Logs& logs_;
  const absl::FunctionRef<absl::Status(std::string_view)> on_state_;
  const absl::FunctionRef<absl::Status(LogId, std::string_view)> on_record_;
  const OnPiece& on_format_1_;
  bool begun_ = false;
  std::optional<std::map<LogId, LogInRoot>> root_;
  uint64_t chain_;  // The checksum of format 1.
  std::string record_;
  absl::Status status_;
};

Logs::Logs(std::string world)
    : world_(std::move(world)), seed_(XXH3_64bits(world_.data(), world_.size())) {}

absl::StatusOr<Logs> Logs::Read(Store& store, std::string world,
                                absl::FunctionRef<absl::Status(std::string_view)> on_state,
                                absl::FunctionRef<absl::Status(LogId, std::string_view)> on_record,
                                const OnPiece& on_format_1) {
  Logs logs(std::move(world));
  Reader reader(logs, on_state, on_record, on_format_1);
  NEARFIELD_TRY(store.Read(logs.world_, [&](const auto&... piece) { reader.Add(piece...); }));
  NEARFIELD_TRY(reader.Finish());
  if (logs.head_.pieces <= 0 || logs.head_.pieces > INT64_MAX / 2) return Mismatch();
  return logs;
}

absl::StatusOr<WorldWrite> Logs::Copy(Store& store, const std::string& world,
                                      absl::FunctionRef<void(std::string&)> edit) {
  Logs copy(world);
  std::string state;
  const auto on_state = [&](std::string_view bytes) {
    edit(state = bytes);
    return absl::OkStatus();
  };
  const auto on_record = [&](LogId log, std::string_view bytes) {
    std::string record(bytes);
    if (log == kFormat1Log) edit(record);
    copy.Append(log, std::move(record));
    return absl::OkStatus();
  };
  NEARFIELD_TRY(Read(store, world, on_state, on_record).status());
  copy.Commit(state);
  return copy.TakeWrite(SIZE_MAX);
}

void Logs::Append(LogId log, std::string record) {
  const auto add = [&](bool last, std::string bytes) {
    const int64_t number = NumberOf(log, logs_[log].last + 1);
    Note(number, last, bytes);
    queued_bytes_ += bytes.size();
    queue_.push_back({number, last, std::move(bytes)});
  };
  if (record.size() <= kMostInPiece) return add(true, std::move(record));
  for (size_t start = 0; start < record.size(); start += kMostInPiece) {
    add(start + kMostInPiece >= record.size(), record.substr(start, kMostInPiece));
  }
}

void Logs::BeginFold(LogId log) { logs_[log].folding = logs_[log].pieces.size(); }

void Logs::EndFold(LogId log) {
  Log& folded = logs_[log];
  const std::span<const Stored> gone(folded.pieces.data(), std::exchange(folded.folding, 0));
  for (const Stored& piece : gone) {
    folded.checksum -= piece.checksum;
    folded_.push_back(piece);
  }
  folded.pieces.erase(folded.pieces.begin(), folded.pieces.begin() + std::ssize(gone));
}

void Logs::Commit(std::string_view state) {
  std::string root;
  const auto has_pieces = [](const auto& entry) { return !entry.second.pieces.empty(); };
  AppendBytes<uint64_t>(root, std::ranges::count_if(logs_, has_pieces));
  for (const auto& [id, log] : logs_) {
    if (log.pieces.empty()) continue;
    AppendBytes(root,
                LogInRoot{log.pieces.front().number, log.pieces.back().number + 1, log.checksum});
  }
  root += state;
  queued_bytes_ += root.size();
  queue_.push_back({kRoot, true, std::move(root)});
}

WorldWrite Logs::TakeWrite(size_t most_bytes) {
  WorldWrite write = {.world = world_, .replace = head_.pieces == 0, .before = head_};
  size_t erased = 0;
  // First, since a save that was cut short has left pieces with the numbers of new ones.
  EraseSome(write, most_bytes, erased);
  for (size_t bytes = 0; garbage_.empty() && !queue_.empty(); queue_.pop_front()) {
    Piece& piece = queue_.front();
    if (bytes >= most_bytes && piece.number != kRoot) break;
    bytes += piece.bytes.size();
    queued_bytes_ -= piece.bytes.size();
    ++head_.pieces;
    if (piece.number == kRoot) {
      head_.checksum = ChecksumOf(kRoot, piece.last, piece.bytes);
      garbage_ = std::exchange(folded_, {});
      EraseSome(write, most_bytes, erased);
    }
    write.pieces.push_back(std::move(piece));
  }
  write.after = head_;
  return write;
}

// It covers whose piece this is, and where it belongs.
uint64_t Logs::ChecksumOf(int64_t number, bool last, std::string_view bytes) const {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(),
                              seed_ + 2 * static_cast<uint64_t>(number) + (last ? 1 : 0));
}

void Logs::Note(int64_t number, bool last, std::string_view bytes) {
  Log& log = logs_[LogOf(number)];
  log.pieces.push_back({number, bytes.size(), ChecksumOf(number, last, bytes)});
  log.checksum += log.pieces.back().checksum;
  log.last = number & (NumberOf(1, 0) - 1);
}

void Logs::EraseSome(WorldWrite& write, size_t most_written, size_t& bytes) {
  for (; !garbage_.empty() && bytes / kErasedForOneWritten < most_written; garbage_.pop_back()) {
    const Stored& piece = garbage_.back();
    bytes += kRowBytes + piece.bytes;
    if (!write.erased.empty() && write.erased.back().first == piece.number + 1) {
      write.erased.back().first = piece.number;
    } else {
      write.erased.push_back({piece.number, piece.number + 1});
    }
  }
}

}  // namespace nearfield::server
