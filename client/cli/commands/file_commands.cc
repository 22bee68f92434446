// `import` and `replay`.

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/file_flags.h"
#include "client/cli/commands/sole_worker.h"
#include "client/cli/commands/write_errors.h"
#include "client/cli/files/frames/tracks.h"
#include "client/cli/files/load_file.h"
#include "client/cli/files/spool.h"
#include "client/cli/forms.h"
#include "client/cli/ids.h"
#include "client/cli/interrupt.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/progress_bar.h"

namespace nearfield::cli {
namespace {

absl::Status PutEntity(const Id& id, const FileEntity& entity, const LoadedFile& file,
                       Writer& writer) {
  Attributes attributes = entity.attributes;
  attributes.data = entity.data;
  for (size_t i = 0; i < entity.fields.size(); ++i) {
    if (const std::optional<double> value = entity.fields[i]) {
      attributes.fields.push_back({file.reading.fields[i].name, *value});
    }
  }
  if (!entity.outline.empty()) return writer.Put(id, entity.outline, attributes);
  return entity.is_box() ? writer.Put(id, entity.box, attributes)
                         : writer.Put(id, entity.box.min, attributes);
}

Writer Open(const World& world, bool frames = false) {
  return world.OpenWriter({.frames = frames, .reconnect_timeout = kPatienceWithServer});
}

absl::Status Close(Writer& writer) {
  const absl::Status closed = writer.Close();
  return closed.ok() ? CheckSkipped(writer.TakeOutcome(), kLeaveToOwner) : closed;
}

void WarnOfRepeats(size_t repeats) {
  if (repeats == 0) return;
  PrintNotice(absl::StrCat(Counted(repeats, "row repeats", "rows repeat"),
                           " an earlier id; the last row of each id was kept"));
}

// A command that sends a file to a world. It reads all of the file first, so that a bad row is
// found before the world is created or changed.
class CommandOnFile : public Command {
 public:
  explicit CommandOnFile(bool frames) { options_.read.choices.frames = frames; }

  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world, which is created if it is missing");
    DeclareFile(syntax, options_);
    syntax.Option("--ids", kTypeOfIds, id_type_,
                  "A new world's ids (default: int, if they all are)");
  }

  absl::Status CheckUsage() const final {
    if (!options_.read.choices.flat || !NamesAHeight()) return absl::OkStatus();
    return absl::InvalidArgumentError("a plane has no z; give --flat or a column of z, not both");
  }

  absl::Status Run(const Client& client, Output& out) final {
    absl::StatusOr<World> world = client.OpenWorld(world_);
    if (!world.ok() && !absl::IsNotFound(world.status())) return world.status();
    WorldInfo planned;
    planned.name = world_;
    planned.settings.id_type = id_type_.value_or(IdType::kInt);
    FileOptions options = options_;
    if (id_type_) options.read.ids_like = &planned;
    if (world.ok()) {
      if (absl::Status suited = CheckFlagsSuit(InfoOf(*world).settings); !suited.ok())
        return suited;
      options.read.ids_like = options.read.choices.world = &InfoOf(*world);
    }

    Spool spool;
    const absl::StatusOr<LoadedFile> file = LoadFile(options, spool);
    if (!file.ok()) return file.status();
    if (absl::Status usable = Check(*file, spool); !usable.ok()) return usable;
    if (!world.ok()) world = Create(client, *file, out);
    if (!world.ok()) return world.status();

    absl::StatusOr<std::string> summary = Send(*file, spool, *world);
    if (!summary.ok()) return ExplainWriteError(summary.status(), *world);
    if (file->skipped_rows > 0) {
      *summary += " and skipped " + Counted(file->skipped_rows, "bad row", "bad rows");
    }
    out.Write(absl::StrCat(*summary, " (", file->reading.Describe(), ")\n"));
    return absl::OkStatus();
  }

 private:
  // May refuse a file whose rows are all good.
  virtual absl::Status Check(const LoadedFile& /*file*/, const Spool& /*spool*/) {
    return absl::OkStatus();
  }

  // Returns, once all is stored, what was done.
  virtual absl::StatusOr<std::string> Send(const LoadedFile& file, const Spool& spool,
                                           const World& world) const = 0;

  bool NamesAHeight() const {
    const ColumnNames& named = options_.read.choices.named;
    return std::ranges::any_of(kHeights, [&](Field field) { return named[field].has_value(); });
  }

  absl::Status CheckFlagsSuit(const WorldSettings& settings) const {
    const auto refuse = [&](absl::string_view fact, absl::string_view flag) {
      return absl::FailedPreconditionError(absl::StrFormat(
          "world %s %s; leave out %s, or drop it first", Quoted(world_), fact, flag));
    };
    if (id_type_.value_or(settings.id_type) != settings.id_type) {
      return refuse("has the other type of ids", "--ids");
    }
    const bool on_earth = settings.space == Space::kEarth;
    if (options_.read.choices.flat && settings.space != Space::kPlane) {
      return refuse(on_earth ? "is on the Earth" : "is a volume", "--flat");
    }
    if (NamesAHeight() && settings.space == Space::kPlane) return refuse("is a plane", "--z");
    if (NamesAHeight() && on_earth && std::ranges::count(settings.fields, kAltitude) == 0) {
      return refuse("is on the Earth, and has no field \"altitude\"", "--z");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<World> Create(const Client& client, const LoadedFile& file, Output& out) const {
    WorldSettings settings = file.settings;
    const bool strings = file.string_id || file.reading.string_ids;
    settings.id_type = id_type_.value_or(strings ? IdType::kString : IdType::kInt);
    absl::StatusOr<World> world = client.CreateWorld(world_, settings);
    if (!world.ok()) {
      const absl::string_view fault = world.status().message();
      if (!absl::IsInvalidArgument(world.status()) || !absl::StrContains(fault, "field"))
        return world;
      return absl::InvalidArgumentError(
          absl::StrCat(fault, " (--fields FIELD=COL gives a column another name)"));
    }
    out.Write(absl::StrCat("created world ", Quoted(world_), " with ",
                           settings.id_type == IdType::kInt ? "integer" : "string", " ids",
                           file.string_id ? ", such as " + Quoted(*file.string_id) : "",
                           settings.space == Space::kEarth ? ", on the Earth" : "",
                           settings.space == Space::kVolume ? ", as a volume" : "", "\n"));
    return world;
  }

  std::string world_;
  FileOptions options_;
  std::optional<IdType> id_type_;
};

class Import : public CommandOnFile {
 public:
  Import() : CommandOnFile(/*frames=*/false) {}

 private:
  absl::StatusOr<std::string> Send(const LoadedFile& file, const Spool& spool,
                                   const World& world) const override {
    const IdType id_type = InfoOf(world).settings.id_type;
    const absl::StatusOr<size_t> ids =
        file.reading.columns[Field::kId] ? spool.CountIds(id_type) : spool.size();
    if (!ids.ok()) return ids.status();
    if (absl::Status sent = PutAll(file, spool, world); !sent.ok()) return sent;
    WarnOfRepeats(spool.size() - *ids);
    return absl::StrCat("imported ", Counted(*ids, "entity", "entities"));
  }

  static absl::Status PutAll(const LoadedFile& file, const Spool& spool, const World& world) {
    const IdType id_type = InfoOf(world).settings.id_type;
    Writer writer = Open(world);
    const std::jthread watch = CancelIfStoreFails(world, writer);
    ProgressBar bar("importing", spool.size());
    size_t rows = 0;
    absl::Status sent = spool.ForEach([&](const FileEntity& entity) {
      bar.Update(++rows);
      return PutEntity(entity.IdIn(id_type), entity, file, writer);
    });
    sent.Update(Close(writer));
    return sent;
  }
};

// What becomes of an entity that a frame does not list.
enum class Absent { kKeep, kRemove };

constexpr Form<Absent> kAbsent{"keep|remove", "keep or remove",
                               [](absl::string_view text) -> std::optional<Absent> {
                                 if (text != "keep" && text != "remove") return std::nullopt;
                                 return text == "keep" ? Absent::kKeep : Absent::kRemove;
                               }};

// What it stands for depends on the file.
constexpr Form<std::string> kFrame{
    "FRAME", "a number, a date or a time, such as 7 or 2024-01-31T18:30:00",
    [](absl::string_view text) {
      return LooksLikeFrame(text) ? std::optional(std::string(text)) : std::nullopt;
    }};

// How the frames of a file reach a world.
enum class Delivery { kAsTheyCome, kAsBatches, kStamped, kAsTicks };

// Makes a world show one frame after another, given their entities in the order of the frames.
class Player {
 public:
  struct Plan {
    Absent absent;
    Delivery delivery;
    std::optional<double> rate;
    std::stop_token stop;
  };

  Player(const World& world, Writer& writer, const LoadedFile& file, Plan plan)
      : writer_(writer),
        watch_(CancelIfStoreFails(world, writer_)),
        file_(file),
        plan_(std::move(plan)) {}

  // Has the first frame start from nothing, whoever owns what the world holds.
  absl::Status RemoveEverything(const World& world) {
    const absl::StatusOr<Snapshot> all = world.Scan({.columns = {}});
    if (!all.ok() || all->empty()) return all.status();
    replaced_ = all->size();
    return writer_.RemoveAll(all->ids, {.force = true});
  }

  // Has the first frame remove these, unless they are in that frame.
  void AssumePresent(absl::flat_hash_set<Id> ids) { leaving_ = std::move(ids); }

  absl::Status Add(const Id& id, const FileEntity& entity) {
    if (frames_ == 0 || entity.frame != frame_) {
      if (absl::Status started = StartFrame(entity.frame); !started.ok()) return started;
    }
    if (entity.is_empty_frame()) return absl::OkStatus();
    if (!present_.insert(id).second) ++repeats_;
    return PutEntity(id, entity, file_, writer_);
  }

  absl::Status Finish() {
    absl::Status ended = EndFrame();
    if (ended.ok()) ended = Close(writer_);
    return ended.ok() ? skipped_ : ended;
  }

  size_t repeats() const { return repeats_; }

  std::string Summary() const {
    const bool tracks = plan_.absent == Absent::kKeep;
    std::string summary = absl::StrFormat(
        "replayed %s, ending with %s in frame %s, %s", Counted(frames_, "frame", "frames"),
        Counted((tracks ? kept_ : leaving_).size(), "entity", "entities"),
        file_.reading.timeline.Format(frame_),
        tracks ? "as tracks with --absent keep" : "as frames with --absent remove");
    if (plan_.delivery == Delivery::kAsTicks) absl::StrAppend(&summary, ", up to tick ", tick_);
    if (replaced_ > 0) summary += ", in place of " + Counted(replaced_, "entity", "entities");
    return summary;
  }

 private:
  absl::Status StartFrame(double frame) {
    if (frames_ == 0) {
      start_ = absl::Now();
    } else if (absl::Status ended = EndFrame(); !ended.ok()) {
      return ended;
    }
    // Timed from the start, so that delays do not add up.
    if (plan_.rate)
      SleepUnlessStopped(start_ + absl::Seconds(frames_ / *plan_.rate) - absl::Now(), plan_.stop);
    if (plan_.stop.stop_requested()) {
      return absl::AbortedError(
          absl::StrCat("interrupted after ", Counted(frames_, "frame", "frames")));
    }
    ++frames_;
    frame_ = frame;
    if (plan_.delivery != Delivery::kStamped) return absl::OkStatus();
    return writer_.SetFrame(static_cast<uint64_t>(frame));
  }

  absl::Status EndFrame() {
    Ids gone;
    for (const Id& id : leaving_) {
      if (!present_.contains(id)) gone.push_back(id);
    }
    leaving_ = std::exchange(present_, {});
    if (plan_.absent == Absent::kKeep) {
      kept_.insert(leaving_.begin(), leaving_.end());
      leaving_.clear();
    }
    absl::Status ended = gone.empty() ? absl::OkStatus() : writer_.RemoveAll(gone);
    if (!ended.ok()) return ended;
    if (plan_.delivery == Delivery::kAsTicks) return Commit();
    if (plan_.delivery != Delivery::kAsTheyCome) writer_.EndBatch();
    return plan_.rate ? writer_.Flush() : absl::OkStatus();
  }

  absl::Status Commit() {
    const absl::StatusOr<TickReport> report = writer_.Commit();
    if (!report.ok()) return report.status();
    tick_ = report->tick.number;
    skipped_.Update(CheckSkipped(report->outcome, kLeaveToOwner));
    return absl::OkStatus();
  }

  Writer& writer_;
  std::jthread watch_;
  const LoadedFile& file_;
  const Plan plan_;
  absl::Time start_;
  size_t frames_ = 0;
  double frame_ = 0;
  absl::flat_hash_set<Id> present_;  // In this frame so far.
  absl::flat_hash_set<Id> leaving_;  // Unless they are in this frame.
  absl::flat_hash_set<Id> kept_;     // Whether they are or not.
  size_t repeats_ = 0;
  size_t replaced_ = 0;
  uint64_t tick_ = 0;
  absl::Status skipped_;  // In the ticks so far.
};

class Replay : public CommandOnFile {
 public:
  Replay() : CommandOnFile(/*frames=*/true) {}

  void Declare(Syntax& syntax) override {
    CommandOnFile::Declare(syntax);
    syntax.Option("--until", kFrame, until_, "Stop after this frame, date or time");
    syntax.Option("--absent", kAbsent, absent_,
                  "What becomes of those that a frame lacks (default: keep tracks, remove others)");
    syntax.Option("--rate", PositiveNumber("HZ"), rate_,
                  "Frames a second (default: as fast as possible)");
  }

 private:
  absl::Status Check(const LoadedFile& file, const Spool& spool) override {
    const Reading& reading = file.reading;
    if (spool.size() == 0) {
      return absl::InvalidArgumentError("the file has no rows; give one with frames to replay");
    }
    if (!reading.columns[Field::kId]) {
      return absl::InvalidArgumentError(absl::StrCat(
          "a replay needs an id column, to tell which rows are of one thing; name it with --id",
          reading.passed_over.empty() ? "" : ", from among ", QuotedList(reading.passed_over)));
    }
    if (until_) {
      const absl::StatusOr<double> frame =
          reading.timeline.ReadUntil(*until_, reading.has_decimal_commas);
      if (!frame.ok()) return frame.status();
      last_frame_ = *frame;
    }
    if (file.first_frame <= last_frame_) {
      return reading.is_recording() && file.skipped_rows == 0 ? CheckWhole(reading, spool)
                                                              : absl::OkStatus();
    }
    return absl::InvalidArgumentError(
        absl::StrFormat("the first frame is %s; give --until that or a later one",
                        reading.timeline.Format(file.first_frame)));
  }

  // A recording that was cut off, as by a full disk, may end in the middle of a frame.
  absl::Status CheckWhole(const Reading& reading, const Spool& spool) const {
    double frame = 0;
    uint64_t rows = 0;
    uint64_t wanted = 0;
    const auto check = [&] {
      if (rows >= wanted || frame > last_frame_) return absl::OkStatus();
      return absl::InvalidArgumentError(absl::StrFormat(
          "frame %s has only %d of its %d entities; if the recording was cut off, give an earlier "
          "frame to --until, and if it was edited, give %s to --ignore",
          reading.timeline.Format(frame), rows, wanted,
          Quoted(reading.columns[Field::kEntitiesInFrame].value_or(""))));
    };
    const absl::Status earlier = spool.ForEachByFrame([&](const FileEntity& entity) {
      if (entity.frame != frame) {
        if (absl::Status whole = check(); !whole.ok()) return whole;
        rows = wanted = 0;
      }
      frame = entity.frame;
      ++rows;
      wanted = std::max(wanted, entity.entities_in_frame.value_or(0));
      return absl::OkStatus();
    });
    return earlier.ok() ? check() : earlier;
  }

  absl::StatusOr<std::string> Send(const LoadedFile& file, const Spool& spool,
                                   const World& world) const override {
    const WorldInfo& info = InfoOf(world);
    const absl::StatusOr<Absent> absent = AbsentIn(file, spool, info.settings.id_type);
    if (!absent.ok()) return absent.status();
    Player::Plan plan{.absent = *absent, .delivery = Delivery::kAsTheyCome, .rate = rate_};
    std::string summary;
    const auto play = [&](Writer& writer) {
      Player player(world, writer, file, plan);
      // A tick has its recorded checksum only if the world holds nothing else.
      const bool exact = info.stepping && file.reading.is_recording() && *absent == Absent::kRemove;
      absl::Status status = exact ? player.RemoveEverything(world) : absl::OkStatus();
      if (status.ok()) status = Play(spool, world, *absent, world.existed() && !exact, player);
      if (status.ok()) WarnOfRepeats(player.repeats());
      summary = player.Summary();
      return status;
    };

    absl::Status played;
    if (info.stepping) {
      // So that the world gets its places for workers back.
      const Interrupt interrupt;
      plan.delivery = Delivery::kAsTicks;
      plan.stop = interrupt.token();
      played = AsSoleWorker(world, "replay", play);
    } else {
      if (info.history)
        plan.delivery = file.has_game_frames ? Delivery::kStamped : Delivery::kAsBatches;
      Writer writer = Open(world, /*frames=*/info.history.has_value());
      played = play(writer);
    }
    if (!played.ok()) return played;
    return summary;
  }

  absl::StatusOr<Absent> AbsentIn(const LoadedFile& file, const Spool& spool,
                                  IdType id_type) const {
    if (absent_) return *absent_;
    if (file.reading.is_recording()) return Absent::kRemove;
    if (file.reading.timeline.has_moments() || file.reading.has_dates_as_numbers)
      return Absent::kKeep;
    const absl::StatusOr<bool> tracks = HoldsTracks(spool, id_type);
    if (!tracks.ok()) return tracks.status();
    return *tracks ? Absent::kKeep : Absent::kRemove;
  }

  absl::Status Play(const Spool& spool, const World& world, Absent absent, bool sweep,
                    Player& player) const {
    const IdType id_type = InfoOf(world).settings.id_type;
    size_t rows = 0;
    // With `sweep`, an earlier replay may have left any of the file's entities behind. Of tracks,
    // those that will report stay meanwhile, so that one file can follow on from another.
    absl::flat_hash_set<Id> left_behind;
    absl::flat_hash_set<Id> staying;
    absl::Status played = spool.ForEach([&](const FileEntity& entity) {
      const bool plays = entity.frame <= last_frame_;
      if (plays) ++rows;
      if (sweep && !entity.is_empty_frame()) {
        (plays && absent == Absent::kKeep ? staying : left_behind).insert(entity.IdIn(id_type));
      }
      return absl::OkStatus();
    });
    if (!played.ok()) return played;
    absl::erase_if(left_behind, [&](const Id& id) { return staying.contains(id); });
    player.AssumePresent(std::move(left_behind));

    ProgressBar bar("replaying", rows);
    size_t done = 0;
    played = spool.ForEachByFrame([&](const FileEntity& entity) {
      if (entity.frame > last_frame_) return absl::OkStatus();
      bar.Update(++done);
      return player.Add(entity.IdIn(id_type), entity);
    });
    return played.ok() ? player.Finish() : played;
  }

  std::optional<std::string> until_;
  double last_frame_ = std::numeric_limits<double>::infinity();
  std::optional<Absent> absent_;
  std::optional<double> rate_;
};

}  // namespace

void AddFileCommands(Syntax& program) {
  program.Add<Import>("import", "Put the rows of a file into a world");
  program.Add<Replay>("replay", "Play a file of frames or tracks into a world");
}

}  // namespace nearfield::cli
