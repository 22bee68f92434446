// `import` and `replay`.

#include <limits>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/file_flags.h"
#include "client/cli/commands/write_errors.h"
#include "client/cli/files/load_file.h"
#include "client/cli/files/spool.h"
#include "client/cli/forms.h"
#include "client/cli/ids.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/numbers.h"
#include "client/cli/text/progress_bar.h"

namespace nearfield::cli {
namespace {

absl::Status PutEntity(const Id& id, const FileEntity& entity, Writer& writer) {
  Attributes attributes = entity.attributes;
  attributes.data = entity.data;
  return entity.is_box() ? writer.Put(id, entity.box, attributes)
                         : writer.Put(id, entity.box.min, attributes);
}

// It rides out a cut connection, but does not leave the user waiting for a server that is gone.
Writer Open(const World& world) {
  return world.OpenWriter({.reconnect_timeout = absl::Seconds(5)});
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

  absl::Status Run(const Client& client, Output& out) final {
    absl::StatusOr<World> world = client.OpenWorld(world_);
    if (!world.ok() && !absl::IsNotFound(world.status())) return world.status();
    WorldInfo planned;
    planned.name = world_;
    planned.settings.id_type = id_type_.value_or(IdType::kInt);
    if (id_type_ && world.ok() && InfoOf(*world).settings.id_type != *id_type_) {
      return absl::FailedPreconditionError(
          absl::StrCat("world ", Quoted(world_),
                       " has the other type of ids; leave out --ids, or drop it first"));
    }
    FileOptions options = options_;
    options.read.world = world.ok() ? &InfoOf(*world) : id_type_ ? &planned : nullptr;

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
    out.Write(absl::StrCat(*summary, " (", file->description, ")\n"));
    return absl::OkStatus();
  }

 private:
  // May refuse a file whose rows are all good.
  virtual absl::Status Check(const LoadedFile& /*file*/, const Spool& /*spool*/) const {
    return absl::OkStatus();
  }

  // Returns, once all is stored, what was done.
  virtual absl::StatusOr<std::string> Send(const LoadedFile& file, const Spool& spool,
                                           const World& world) const = 0;

  absl::StatusOr<World> Create(const Client& client, const LoadedFile& file, Output& out) const {
    const IdType id_type = id_type_.value_or(file.string_id ? IdType::kString : IdType::kInt);
    absl::StatusOr<World> world = client.CreateWorld(world_, {.id_type = id_type});
    if (world.ok()) {
      out.Write(absl::StrCat("created world ", Quoted(world_), " with ",
                             id_type == IdType::kInt ? "integer" : "string", " ids",
                             file.string_id ? ", such as " + Quoted(*file.string_id) : "", "\n"));
    }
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
    const absl::StatusOr<size_t> ids = file.has_ids ? spool.CountIds(id_type) : spool.size();
    if (!ids.ok()) return ids.status();
    if (absl::Status sent = PutAll(spool, world); !sent.ok()) return sent;
    WarnOfRepeats(spool.size() - *ids);
    return absl::StrCat("imported ", Counted(*ids, "entity", "entities"));
  }

  static absl::Status PutAll(const Spool& spool, const World& world) {
    const IdType id_type = InfoOf(world).settings.id_type;
    Writer writer = Open(world);
    const std::jthread watch = CancelIfStoreFails(world, writer);
    ProgressBar bar("importing", spool.size());
    size_t rows = 0;
    absl::Status sent = spool.ForEach([&](const FileEntity& entity) {
      bar.Update(++rows);
      return PutEntity(entity.IdIn(id_type), entity, writer);
    });
    sent.Update(Close(writer));
    return sent;
  }
};

// Makes a world show one frame after another, given their entities in the order of the frames.
class Player {
 public:
  Player(const World& world, std::optional<double> rate)
      : writer_(Open(world)), watch_(CancelIfStoreFails(world, writer_)), rate_(rate) {}

  // Has the first frame remove the entity, unless it is in that frame.
  void AssumePresent(Id id) { before_.insert(std::move(id)); }

  absl::Status Add(const Id& id, const FileEntity& entity) {
    if (frames_ == 0 || entity.frame != frame_) {
      if (absl::Status started = StartFrame(entity.frame); !started.ok()) return started;
    }
    if (!present_.insert(id).second) ++repeats_;
    return PutEntity(id, entity, writer_);
  }

  absl::Status Finish() {
    absl::Status ended = EndFrame();
    return ended.ok() ? Close(writer_) : ended;
  }

  size_t repeats() const { return repeats_; }

  std::string Summary() const {
    return absl::StrFormat("replayed %s, ending with %s in frame %s",
                           Counted(frames_, "frame", "frames"),
                           Counted(before_.size(), "entity", "entities"), FormatNumber(frame_));
  }

 private:
  absl::Status StartFrame(double frame) {
    if (frames_ == 0) {
      start_ = absl::Now();
    } else if (absl::Status ended = EndFrame(); !ended.ok()) {
      return ended;
    }
    // Timed from the start, so that delays do not add up.
    if (rate_) absl::SleepFor(start_ + absl::Seconds(frames_ / *rate_) - absl::Now());
    ++frames_;
    frame_ = frame;
    return absl::OkStatus();
  }

  absl::Status EndFrame() {
    Ids gone;
    for (const Id& id : before_) {
      if (!present_.contains(id)) gone.push_back(id);
    }
    before_ = std::exchange(present_, {});
    absl::Status ended = gone.empty() ? absl::OkStatus() : writer_.RemoveAll(gone);
    if (rate_) ended.Update(writer_.Flush());
    return ended;
  }

  Writer writer_;
  std::jthread watch_;
  std::optional<double> rate_;
  absl::Time start_;
  size_t frames_ = 0;
  double frame_ = 0;
  absl::flat_hash_set<Id> before_;   // In the last frame that has ended.
  absl::flat_hash_set<Id> present_;  // In this one so far.
  size_t repeats_ = 0;
};

class Replay : public CommandOnFile {
 public:
  Replay() : CommandOnFile(/*frames=*/true) {}

  void Declare(Syntax& syntax) override {
    CommandOnFile::Declare(syntax);
    syntax.Option("--until", Number("FRAME"), until_, "Stop after this frame");
    syntax.Option("--rate", PositiveNumber("HZ"), rate_,
                  "Frames a second (default: as fast as possible)");
  }

 private:
  absl::Status Check(const LoadedFile& file, const Spool& spool) const override {
    if (spool.size() == 0) {
      return absl::InvalidArgumentError("the file has no rows; give one with frames to replay");
    }
    if (file.first_frame <= until_) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrFormat(
        "the first frame is %s; give --until that or a later one", FormatNumber(file.first_frame)));
  }

  absl::StatusOr<std::string> Send(const LoadedFile& /*file*/, const Spool& spool,
                                   const World& world) const override {
    Player player(world, rate_);
    if (absl::Status played = Play(spool, world, player); !played.ok()) return played;
    WarnOfRepeats(player.repeats());
    return player.Summary();
  }

  absl::Status Play(const Spool& spool, const World& world, Player& player) const {
    const IdType id_type = InfoOf(world).settings.id_type;
    size_t rows = 0;
    absl::Status played = spool.ForEach([&](const FileEntity& entity) {
      if (entity.frame <= until_) ++rows;
      // An earlier replay may have left any of the file's entities behind.
      if (world.existed()) player.AssumePresent(entity.IdIn(id_type));
      return absl::OkStatus();
    });
    if (!played.ok()) return played;

    ProgressBar bar("replaying", rows);
    size_t done = 0;
    played = spool.ForEachByFrame([&](const FileEntity& entity) {
      if (entity.frame > until_) return absl::OkStatus();
      bar.Update(++done);
      return player.Add(entity.IdIn(id_type), entity);
    });
    return played.ok() ? player.Finish() : played;
  }

  double until_ = std::numeric_limits<double>::infinity();
  std::optional<double> rate_;
};

}  // namespace

void AddFileCommands(Syntax& program) {
  program.Add<Import>("import", "Put the rows of a file into a world");
  program.Add<Replay>("replay", "Play a file of frames into a world");
}

}  // namespace nearfield::cli
