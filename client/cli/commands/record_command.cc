// `record`.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/exporters.h"
#include "client/cli/commands/write_errors.h"
#include "client/cli/forms.h"
#include "client/cli/interrupt.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

constexpr absl::Duration kPollEvery = absl::Milliseconds(20);

// The lines of a frame whose chunks are still coming.
struct PartOfFrame {
  std::string lines;
  size_t rows = 0;
};

// Writes one frame after another, each whole or not at all. A tick is a frame too.
class Recorder {
 public:
  Recorder(World world, WorldInfo info, const std::string& format, uint64_t until, Output& out)
      : world_(std::move(world)),
        info_(std::move(info)),
        unit_(info_.stepping ? "tick" : "frame"),
        exporter_(ExporterOf(format, info_.settings, out)),
        out_(out),
        until_(until),
        end_(std::min(until, UINT64_MAX - 1) + 1) {}

  absl::Status Run() {
    const uint64_t latest = LatestIn(info_);
    if (latest > until_) return TooLate(latest);
    if (!info_.stepping && latest > 0) StartAt(latest);
    const std::stop_callback on_interrupt(interrupt_.token(), [this] { EndWithLatest(); });
    absl::Status status = Persist();
    if (status.ok() || !wrote_any_) return status;
    return {status.code(), absl::StrCat("the recording ends with ", unit_, " ", next_ - 1, ": ",
                                        status.message())};
  }

 private:
  static uint64_t LatestIn(const WorldInfo& info) {
    if (info.stepping) return info.stepping->published.number;
    return info.history.value_or(HistorySpan()).newest_frame;
  }

  bool done() const { return next_ >= end_; }

  void StartAt(uint64_t frame) {
    started_ = true;
    next_ = frame;
  }

  // On the interrupt's thread. The frames that the world has by now are still written.
  void EndWithLatest() {
    const absl::StatusOr<WorldInfo> info = world_.Show({.timeout = 3 * kPatienceWithServer});
    const bool has_any = info.ok() && (LatestIn(*info) > 0 || info->entity_count > 0);
    end_ = std::min<uint64_t>(end_, has_any ? LatestIn(*info) + 1 : 0);
    interrupted_ = true;
    if (done()) stop_.request_stop();
  }

  // Rides out a lost connection. Whether that cost a frame shows once it is back.
  absl::Status Persist() {
    while (true) {
      const bool last_try = absl::Now() > give_up_at_;
      absl::Status status = info_.stepping ? Follow() : Poll();
      if (status.ok() || stop_.stop_requested()) return absl::OkStatus();
      const bool may_pass = absl::IsUnavailable(status) || absl::IsUnknown(status) ||
                            absl::IsCancelled(status) || absl::IsResourceExhausted(status);
      if (!may_pass || (last_try && absl::Now() > give_up_at_)) return status;
      give_up_at_ = std::min(give_up_at_, absl::Now() + kPatienceWithServer);
      break_ = std::move(status);
      absl::SleepFor(kPollEvery);
    }
  }

  absl::Status Follow() {
    PartOfFrame frame;
    const auto take = [&](const Snapshot& chunk) {
      if (absl::Status same = CheckSameWorld(chunk.incarnation); !same.ok()) return same;
      const uint64_t tick = chunk.tick.value_or(0);
      if (!started_ && tick > until_) return TooLate(tick);
      // Tick 0 is left out, so that a replay into a new world gives each tick its number again.
      if (!started_) StartAt(std::max<uint64_t>(tick, 1));
      absl::Status status = Begin();
      while (status.ok() && next_ < tick && !done()) {
        status = info_.history ? WriteFromHistory() : Missed(tick);
      }
      if (status.ok() && tick == next_ && !done()) status = Add(chunk, frame);
      if (status.ok() && frame.rows == 0) give_up_at_ = absl::InfiniteFuture();
      if (status.ok() && done()) stop_.request_stop();
      return status;
    };
    return world_.ScanChunks({.order = Order::kId, .follow = true}, take,
                             {.stop = stop_.get_token()});
  }

  absl::Status Poll() {
    while (true) {
      const bool interrupted = interrupted_;
      const absl::StatusOr<WorldInfo> info = world_.Show({.stop = stop_.get_token()});
      if (!info.ok()) return info.status();
      if (absl::Status same = CheckSameWorld(info->incarnation); !same.ok()) return same;
      const HistorySpan span = info->history.value_or(HistorySpan());
      if (absl::Status steady = CheckNoneChanged(span); !steady.ok()) return steady;
      if (absl::Status begun = Begin(); !begun.ok() || done()) return begun;

      // Until the oldest frame is finished, another writer may yet stamp a lower one.
      if (!started_ && (interrupted || span.open_frame > span.oldest_frame)) {
        if (span.oldest_frame > until_) return TooLate(span.oldest_frame);
        StartAt(span.oldest_frame);
      }
      while (started_ && (interrupted || next_ < span.open_frame) && !done()) {
        if (absl::Status written = WriteFromHistory(); !written.ok()) return written;
      }
      give_up_at_ = absl::InfiniteFuture();
      absl::SleepFor(kPollEvery);
    }
  }

  absl::Status WriteFromHistory() {
    const uint64_t number = next_;
    PartOfFrame frame;
    const auto take = [&](const Snapshot& chunk) {
      const absl::Status same = CheckSameWorld(chunk.incarnation);
      return same.ok() && next_ == number ? Add(chunk, frame) : same;
    };
    absl::Status scanned =
        world_.ScanChunks({.order = Order::kId, .at = nearfield::Moment::At(number)}, take,
                          {.stop = stop_.get_token()});
    if (!absl::IsOutOfRange(scanned)) return scanned;
    return absl::DataLossError(
        absl::StrCat(unit_, " ", number, " has gone from the history: ", scanned.message()));
  }

  absl::Status Add(const Snapshot& chunk, PartOfFrame& frame) {
    exporter_->AppendToRecording(next_, chunk, frame.lines);
    frame.rows += chunk.size();
    if (frame.rows < chunk.total) return absl::OkStatus();
    out_.Write(frame.lines);
    frame.lines.clear();
    frame.rows = 0;
    if (absl::Status written = out_.Flush(); !written.ok()) return written;
    ++next_;
    wrote_any_ = true;
    give_up_at_ = absl::InfiniteFuture();
    return absl::OkStatus();
  }

  absl::Status Begin() {
    if (!std::exchange(begun_, true)) out_.Write(exporter_->RecordingHeader());
    return out_.Flush();
  }

  absl::Status CheckSameWorld(uint64_t incarnation) const {
    if (incarnation == info_.incarnation) return absl::OkStatus();
    return absl::AbortedError(
        absl::StrCat("world ", Quoted(info_.name), " was cleared or replaced; record it again"));
  }

  absl::Status CheckNoneChanged(const HistorySpan& span) {
    if (span.late_groups > std::exchange(late_groups_, span.late_groups)) {
      return absl::DataLossError(
          "a writer changed a frame that had been taken as finished, so what was written may lack "
          "that; keep the writers' frames in step, or give the world a longer history");
    }
    if (span.newest_frame >= std::exchange(newest_frame_, span.newest_frame))
      return absl::OkStatus();
    return absl::DataLossError(absl::StrCat("the world went back to frame ", span.newest_frame,
                                            " when its server restarted; record it again"));
  }

  absl::Status Missed(uint64_t tick) const {
    const uint64_t first = next_;
    return absl::DataLossError(absl::StrCat(
        first + 1 == tick ? absl::StrCat("tick ", first, " was")
                          : absl::StrCat("ticks ", first, " to ", tick - 1, " were"),
        " missed (", break_.message(), "); a world with --history lets a recording catch up"));
  }

  absl::Status TooLate(uint64_t frame) const {
    return absl::FailedPreconditionError(
        absl::StrFormat("world %s is already at %s %d; give --until that or a later one",
                        Quoted(info_.name), unit_, frame));
  }

  const World world_;
  const WorldInfo info_;
  const char* const unit_;
  const std::unique_ptr<Exporter> exporter_;
  Output& out_;
  const uint64_t until_;

  bool begun_ = false;    // The header is written.
  bool started_ = false;  // The first frame is chosen.
  bool wrote_any_ = false;
  uint64_t late_groups_ = info_.history.value_or(HistorySpan()).late_groups;
  uint64_t newest_frame_ = 0;
  // Why the last attempt failed, and until when to make more.
  absl::Status break_;
  absl::Time give_up_at_ = absl::InfiniteFuture();

  // The frames from `next_` up to `end_` are still to be written. Whichever thread finds that none
  // is left requests the stop.
  std::atomic<uint64_t> next_ = 0;
  std::atomic<uint64_t> end_;
  std::atomic<bool> interrupted_ = false;
  std::stop_source stop_;
  Interrupt interrupt_;
};

std::optional<std::string> ParseRecordingFormat(absl::string_view name) {
  if (name != "csv" && name != "tsv" && name != "jsonl") return std::nullopt;
  return std::string{name};
}

class RecordCommand : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "A stepped world, or one with history");
    syntax.Option("--until", kFrameNumber, until_,
                  "Stop after this tick or frame (default: when interrupted)");
    syntax.Option("--format",
                  Form<std::string>{"FORMAT", "csv, tsv or jsonl", ParseRecordingFormat}, format_,
                  "csv (the default), tsv or jsonl");
  }

  absl::Status Run(const Client& client, Output& out) override {
    const World world = client.world(world_);
    const absl::StatusOr<WorldInfo> info = world.Show();
    if (!info.ok()) return info.status();
    if (!info->stepping && !info->history) {
      return absl::FailedPreconditionError(absl::StrCat(
          "world ", Quoted(world_),
          " has neither ticks nor frames to record; create it with --history or --stepped"));
    }
    return Recorder(world, *info, format_, until_, out).Run();
  }

 private:
  std::string world_;
  uint64_t until_ = UINT64_MAX;
  std::string format_ = "csv";
};

}  // namespace

void AddRecordCommand(Syntax& program) {
  program.Add<RecordCommand>("record",
                             "Print every tick or frame, in a form that replay reads back");
}

}  // namespace nearfield::cli
