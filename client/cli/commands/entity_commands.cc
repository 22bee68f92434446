// `put`, `get` and `remove`.

#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/columns.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/entity_printer.h"
#include "client/cli/commands/write_errors.h"
#include "client/cli/forms.h"
#include "client/cli/ids.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

void DeclareFrame(Syntax& syntax, std::optional<uint64_t>& frame) {
  syntax.Option("--frame", kFrameNumber, frame,
                "In a world with history, the frame that it belongs to (default: the newest)");
}

Batch BatchIn(std::optional<uint64_t> frame) {
  Batch batch;
  if (frame) batch.SetFrame(*frame);
  return batch;
}

class Put : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world");
    syntax.Argument("ID", id_, "The entity");
    syntax.Argument("POSITION", kPosition, position_,
                    "A point, a box, or an outline as WKT; in a volume, a Z follows each Y");
    syntax.Option("--tags", kMask, attributes_.tags, "64 bits for queries to filter on");
    syntax.Option("--data", Text("TEXT"), data_, "Up to 4 KiB to keep with the entity");
    for (const Column& column : kNumbers) {
      const Column::Number& number = column.number;
      syntax.Option(column.flag(), Number(number.placeholder), attributes_.*number.put,
                    number.help);
    }
    syntax.Repeated("--set", kFieldValue, fields_,
                    "Give one of the world's fields a value; repeatable");
    syntax.Flag("--teleport", attributes_.teleport, "Jump there, and cross nothing on the way");
    DeclareFrame(syntax, frame_);
  }

  absl::Status CheckUsage() const override {
    const std::string* wkt = std::get_if<std::string>(&position_);
    return wkt == nullptr ? absl::OkStatus() : Polygon::FromWkt(*wkt).status();
  }

  absl::Status Run(const Client& client, Output& /*out*/) override {
    const absl::StatusOr<World> world = client.OpenWorld(world_);
    if (!world.ok()) return world.status();
    const absl::StatusOr<Id> id = ParseId(id_, InfoOf(*world));
    if (!id.ok()) return id.status();

    attributes_.data = data_;
    for (const auto& [name, value] : fields_) attributes_.fields.push_back({name, value});
    Batch batch = BatchIn(frame_);
    if (const Box* box = std::get_if<Box>(&position_); box == nullptr) {
      batch.Put(*id, Polygon::FromWkt(std::get<std::string>(position_)).value(), attributes_);
    } else if (box->min == box->max) {
      batch.Put(*id, box->min, attributes_);
    } else {
      batch.Put(*id, *box, attributes_);
    }
    const absl::StatusOr<Outcome> outcome = world->Update(batch);
    if (!outcome.ok()) return ExplainWriteError(outcome.status(), *world);
    return CheckSkipped(*outcome, kLeaveToOwner);
  }

 private:
  std::string world_;
  std::string id_;
  BoxOrWkt position_;
  std::optional<std::string> data_;
  std::vector<std::pair<std::string, double>> fields_;
  Attributes attributes_;
  std::optional<uint64_t> frame_;
};

// A command whose arguments are a world and some of its ids.
class CommandOnIds : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world");
    syntax.Arguments("ID", ids_, "The entities");
  }

  absl::Status Run(const Client& client, Output& out) final {
    const absl::StatusOr<World> world = client.OpenWorld(world_);
    if (!world.ok()) return world.status();
    const absl::StatusOr<Ids> ids = ParseIds(ids_, InfoOf(*world));
    return ids.ok() ? RunOn(*world, *ids, out) : ids.status();
  }

 private:
  virtual absl::Status RunOn(const World& world, const Ids& ids, Output& out) = 0;

  std::string world_;
  std::vector<std::string> ids_;
};

class Get : public CommandOnIds {
 public:
  void Declare(Syntax& syntax) override {
    CommandOnIds::Declare(syntax);
    syntax.Flag("--with-owner", extras_.owner, "Print the writer that owns each one");
    DeclareTime(syntax, tick_, at_);
    DeclareFormat(syntax, format_);
  }

 private:
  absl::Status RunOn(const World& world, const Ids& ids, Output& out) override {
    EntityPrinter printer(format_, InfoOf(world).settings, out, extras_);
    const absl::StatusOr<Found> found =
        world.Get(ids, {.columns = printer.columns(), .tick = tick_, .at = at_});
    if (!found.ok()) return found.status();
    printer.Add(*found);
    printer.Finish();

    std::vector<std::string> missing;
    missing.reserve(found->missing.size());
    for (const size_t i : found->missing) missing.push_back(ids[i].ToString());
    if (!missing.empty()) {
      PrintNotice(absl::StrCat("not in world ", Quoted(world.name()), ": ", QuotedList(missing)));
    }
    return absl::OkStatus();
  }

  Extras extras_;
  TickChoice tick_;
  nearfield::Moment at_;
  Format format_ = Format::kTable;
};

class Remove : public CommandOnIds {
 public:
  void Declare(Syntax& syntax) override {
    CommandOnIds::Declare(syntax);
    syntax.Flag("--force", force_, "Also remove entities that a writer owns");
    DeclareFrame(syntax, frame_);
  }

 private:
  absl::Status RunOn(const World& world, const Ids& ids, Output& out) override {
    const absl::StatusOr<Outcome> outcome =
        world.Update(BatchIn(frame_).RemoveAll(ids, {.report_removed = true, .force = force_}));
    if (!outcome.ok()) return ExplainWriteError(outcome.status(), world);
    const size_t removed = outcome->removed.size() + outcome->removed_not_listed;
    out.Write(absl::StrCat("removed ", Counted(removed, "entity", "entities"), "\n"));
    return CheckSkipped(*outcome, "give --force to remove them anyway");
  }

  bool force_ = false;
  std::optional<uint64_t> frame_;
};

}  // namespace

void AddEntityCommands(Syntax& program) {
  program.Add<Put>("put", "Add or change an entity");
  program.Add<Get>("get", "Print entities by id");
  program.Add<Remove>("remove", "Remove entities by id");
}

}  // namespace nearfield::cli
