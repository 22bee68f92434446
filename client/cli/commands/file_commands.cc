// `import`, `replay` and `export`.

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/entity_printer.h"
#include "client/cli/commands/write_errors.h"
#include "client/cli/files/entity_file.h"
#include "client/cli/forms.h"
#include "client/cli/ids.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/numbers.h"
#include "client/cli/text/progress_bar.h"

namespace nearfield::cli {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

absl::Status Put(const FileEntity& entity, Writer& writer) {
  const Attributes attributes{entity.tags, entity.data, entity.ttl_seconds};
  return entity.is_box() ? writer.Put(entity.id, entity.box, attributes)
                         : writer.Put(entity.id, entity.box.min, attributes);
}

// It rides out a cut connection, but does not leave the user waiting for a server that is gone.
Writer Open(const World& world) {
  return world.OpenWriter({.reconnect_timeout = absl::Seconds(5)});
}

absl::Status Close(Writer& writer) {
  const absl::Status closed = writer.Close();
  return closed.ok() ? CheckOwners(writer.TakeOutcome(), kLeaveToOwner) : closed;
}

void WarnOfRepeats(size_t repeats) {
  if (repeats == 0) return;
  PrintNotice(absl::StrCat(Counted(repeats, "row repeats", "rows repeat"),
                           " an earlier id; the last row of each id was kept"));
}

// A command that sends a file to a world. It reads the file twice, so that a bad row is found
// before the world is created or changed.
class CommandOnFile : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world, which is created if it is missing");
    syntax.Argument("FILE", file_.path, "Comma- or tab-separated text, or - for standard input");
    DeclareColumn(syntax, "--id", Field::kId, "The column of ids (default: id, or the row number)");
    DeclareColumn(syntax, "--x", Field::kX, "The column of x (default: x, lon, lng...)");
    DeclareColumn(syntax, "--y", Field::kY, "The column of y (default: y, lat...)");
    DeclareColumn(syntax, "--tags", Field::kTags, "The column of tag masks (default: tags)");
    DeclareColumn(syntax, "--data", Field::kData, "The column of data (default: data)");
    DeclareColumn(syntax, "--ttl", Field::kTtl, "The column of times to live (default: ttl)");
    syntax.Option("--columns", kNames, file_.columns, "The columns of a file with no header");
    syntax.Option("--ignore", kNames, file_.choices.ignored, "Columns to pass over");
  }

  absl::Status Run(const Client& client, Output& out) final {
    const absl::StatusOr<EntityFile> file = EntityFile::Open(file_);
    if (!file.ok()) return file.status();
    absl::StatusOr<World> world = client.OpenWorld(world_);
    if (!world.ok() && !absl::IsNotFound(world.status())) return world.status();

    std::optional<std::string> string_id;
    absl::Status checked = file->ForEach("checking", world.ok() ? &InfoOf(*world) : nullptr,
                                         [&](const FileEntity& entity) {
                                           if (!string_id && entity.id.is_string())
                                             string_id = entity.id.string();
                                           Survey(entity);
                                           return absl::OkStatus();
                                         });
    checked.Update(CheckSurvey());
    if (!checked.ok()) return checked;

    if (!world.ok()) {
      world = client.CreateWorld(world_, {.id_type = string_id ? IdType::kString : IdType::kInt});
      if (!world.ok()) return world.status();
      out.Write(absl::StrCat(
          "created world ", Quoted(world_),
          string_id ? " with string ids, such as " + Quoted(*string_id) : " with integer ids",
          "\n"));
    }
    const absl::StatusOr<std::string> summary = Send(*file, *world);
    if (summary.ok()) out.Write(absl::StrCat(*summary, " (", file->DescribeColumns(), ")\n"));
    return ExplainWriteError(summary.status(), *world);
  }

 protected:
  void DeclareColumn(Syntax& syntax, const std::string& flag, Field field,
                     const std::string& help) {
    syntax.Option(flag, Text("COL"), file_.choices.named[field], help);
  }

  void RequireFrames() { file_.choices.frames = true; }

 private:
  // Sees every row of the first reading, after which CheckSurvey may refuse the file.
  virtual void Survey(const FileEntity& /*entity*/) {}
  virtual absl::Status CheckSurvey() const { return absl::OkStatus(); }

  // Returns, once all is stored, what was done.
  virtual absl::StatusOr<std::string> Send(const EntityFile& file, const World& world) = 0;

  std::string world_;
  FileOptions file_;
};

class Import : public CommandOnFile {
 private:
  absl::StatusOr<std::string> Send(const EntityFile& file, const World& world) override {
    Writer writer = Open(world);
    absl::flat_hash_set<Id> ids;
    size_t rows = 0;
    size_t repeats = 0;
    absl::Status sent = file.ForEach("importing", &InfoOf(world), [&](const FileEntity& entity) {
      ++rows;
      if (file.has_ids() && !ids.insert(entity.id).second) ++repeats;
      return Put(entity, writer);
    });
    sent.Update(Close(writer));
    if (!sent.ok()) return sent;
    WarnOfRepeats(repeats);
    return absl::StrCat("imported ", Counted(rows - repeats, "entity", "entities"));
  }
};

class Replay : public CommandOnFile {
 public:
  void Declare(Syntax& syntax) override {
    CommandOnFile::Declare(syntax);
    RequireFrames();
    DeclareColumn(syntax, "--frame", Field::kFrame, "The column of frame numbers (default: frame)");
    syntax.Option("--until", Number("FRAME"), until_, "Stop after this frame");
    syntax.Option("--rate", PositiveNumber("HZ"), rate_,
                  "Frames a second (default: as fast as possible)");
  }

 private:
  using Frame = std::vector<FileEntity>;

  void Survey(const FileEntity& entity) override {
    first_frame_ = std::min(first_frame_, entity.frame);
  }

  absl::Status CheckSurvey() const override {
    if (first_frame_ == kInfinity) {
      return absl::InvalidArgumentError("the file has no rows; give one with frames to replay");
    }
    if (first_frame_ <= until_) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrFormat(
        "the first frame is %s; give --until that or a later one", FormatNumber(first_frame_)));
  }

  absl::StatusOr<std::string> Send(const EntityFile& file, const World& world) override {
    std::map<double, Frame> frames;
    absl::Status played = file.ForEach("reading", &InfoOf(world), [&](const FileEntity& entity) {
      if (entity.frame <= until_) frames[entity.frame].push_back(entity);
      // An earlier replay may have left any of the file's entities behind.
      if (world.existed()) present_.insert(entity.id);
      return absl::OkStatus();
    });
    if (played.ok()) played = Play(frames, world);
    if (!played.ok()) return played;
    WarnOfRepeats(repeats_);
    return absl::StrFormat(
        "replayed %s, ending with %s in frame %s", Counted(frames.size(), "frame", "frames"),
        Counted(present_.size(), "entity", "entities"), FormatNumber(frames.rbegin()->first));
  }

  absl::Status Play(const std::map<double, Frame>& frames, const World& world) {
    Writer writer = Open(world);
    ProgressBar bar("replaying", frames.size());
    const absl::Time start = absl::Now();
    size_t done = 0;
    for (const auto& [number, frame] : frames) {
      // Timed from the start, so that delays do not add up.
      if (rate_) absl::SleepFor(start + absl::Seconds(done / *rate_) - absl::Now());
      absl::Status shown = Show(frame, writer);
      if (rate_) shown.Update(writer.Flush());
      if (!shown.ok()) return shown;
      bar.Update(++done);
    }
    return Close(writer);
  }

  // Puts the frame's entities, and removes those that were present before it and no longer are.
  absl::Status Show(const Frame& frame, Writer& writer) {
    const absl::flat_hash_set<Id> before = std::exchange(present_, {});
    for (const FileEntity& entity : frame) {
      if (!present_.insert(entity.id).second) ++repeats_;
      if (absl::Status put = Put(entity, writer); !put.ok()) return put;
    }
    Ids gone;
    for (const Id& id : before) {
      if (!present_.contains(id)) gone.push_back(id);
    }
    return gone.empty() ? absl::OkStatus() : writer.RemoveAll(gone);
  }

  double until_ = kInfinity;
  std::optional<double> rate_;
  double first_frame_ = kInfinity;
  absl::flat_hash_set<Id> present_;
  size_t repeats_ = 0;
};

class Export : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world");
    DeclareTick(syntax, tick_);
    // No variable stands in for this flag, lest a backup come out in a form that cannot be read.
    syntax.Option("--format", kFormat, format_, "How to print the world (default: csv)");
  }

  absl::Status Run(const Client& client, Output& out) override {
    EntityPrinter printer(format_, out);
    absl::Status scanned = client.world(world_).ScanChunks(
        {.columns = printer.columns(), .order = Order::kId, .tick = tick_},
        [&](const Snapshot& chunk) {
          printer.Add(chunk);
          return out.Flush();
        });
    if (scanned.ok()) printer.Finish();
    return scanned;
  }

 private:
  std::string world_;
  TickChoice tick_;
  Format format_ = Format::kCsv;
};

}  // namespace

void AddFileCommands(Syntax& program) {
  program.Add<Import>("import", "Put the rows of a file into a world");
  program.Add<Replay>("replay", "Play a file of frames into a world");
  program.Add<Export>("export", "Print a whole world, in a form that import reads back");
}

}  // namespace nearfield::cli
