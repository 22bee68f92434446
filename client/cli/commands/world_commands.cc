// `health` and `world`.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/commands/commands.h"
#include "client/cli/forms.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/record_printer.h"

namespace nearfield::cli {
namespace {

std::vector<std::string> WorldColumns() {
  return {"name",  "entities", "ids",       "min_x",          "min_y",        "max_x",
          "max_y", "wrap",     "cell_size", "auto_cell_size", "idle_timeout", "incarnation"};
}

// In the order of WorldColumns.
Record RecordOf(const WorldInfo& world) {
  const WorldSettings& settings = world.settings;
  const Box bounds = settings.bounds.value_or(Box());
  const auto bound = [&](double edge) { return settings.bounds ? Value::Number(edge) : Value(); };
  const double idle_timeout = settings.idle_timeout_seconds;
  return {Value::Text(world.name),
          Value::Count(world.entity_count),
          Value::Text(settings.id_type == IdType::kString ? "string" : "int"),
          bound(bounds.min.x),
          bound(bounds.min.y),
          bound(bounds.max.x),
          bound(bounds.max.y),
          Value::Boolean(settings.wrap),
          Value::Number(world.cell_size),
          Value::Boolean(settings.cell_size == 0),
          idle_timeout > 0 ? Value::Number(idle_timeout) : Value(),
          Value::Integer(world.incarnation)};
}

class Health : public Command {
 public:
  void Declare(Syntax& /*syntax*/) override {}

  absl::Status Run(const Client& client, Output& out) override {
    absl::Status health = client.Health();
    if (health.ok()) out.Write("ok\n");
    return health;
  }
};

class Create : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("NAME", name_, "1 to 64 of A-Za-z0-9._-, not starting with a dot");
    syntax.Option("--bounds", kBox, settings_.bounds, "The extent; only a hint, unless it wraps");
    syntax.Flag("--wrap", settings_.wrap, "Join opposite edges of the bounds, as on a torus");
    syntax.Option("--cell-size", Number("S"), settings_.cell_size,
                  "The side of a grid cell (default: automatic)");
    syntax.Option("--ids", kIdType, settings_.id_type, "The type of ids (default: int)");
    syntax.Option("--idle-timeout", Number("SECONDS"), settings_.idle_timeout_seconds,
                  "Drop the world after this long unused");
  }

  absl::Status CheckUsage() const override {
    if (settings_.wrap && !settings_.bounds) {
      return absl::InvalidArgumentError("--wrap needs --bounds");
    }
    return absl::OkStatus();
  }

  absl::Status Run(const Client& client, Output& out) override {
    const absl::StatusOr<World> world = client.CreateWorld(name_, settings_);
    if (!world.ok()) return world.status();
    out.Write(world->existed() ? absl::StrCat("world ", Quoted(name_), " already exists\n")
                               : absl::StrCat("created world ", Quoted(name_), "\n"));
    return absl::OkStatus();
  }

 private:
  std::string name_;
  WorldSettings settings_;
};

class List : public Command {
 public:
  void Declare(Syntax& syntax) override { DeclareFormat(syntax, format_); }

  absl::Status Run(const Client& client, Output& out) override {
    const absl::StatusOr<std::vector<WorldInfo>> worlds = client.ListWorlds();
    if (!worlds.ok()) return worlds.status();
    RecordPrinter printer(format_, "worlds", WorldColumns(), out);
    for (const WorldInfo& world : *worlds) printer.Add(RecordOf(world));
    printer.Finish();
    return absl::OkStatus();
  }

 private:
  Format format_ = Format::kTable;
};

class Show : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("NAME", name_, "The world");
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(const Client& client, Output& out) override {
    const absl::StatusOr<WorldInfo> world = client.world(name_).Show();
    if (world.ok()) PrintRecord(format_, WorldColumns(), RecordOf(*world), out);
    return world.status();
  }

 private:
  std::string name_;
  Format format_ = Format::kTable;
};

class Clear : public Command {
 public:
  void Declare(Syntax& syntax) override { syntax.Argument("NAME", name_, "The world"); }

  absl::Status Run(const Client& client, Output& out) override {
    absl::Status cleared = client.world(name_).Clear().status();
    if (cleared.ok()) out.Write(absl::StrCat("cleared world ", Quoted(name_), "\n"));
    return cleared;
  }

 private:
  std::string name_;
};

class Drop : public Command {
 public:
  void Declare(Syntax& syntax) override { syntax.Argument("NAME", name_, "The world"); }

  absl::Status Run(const Client& client, Output& out) override {
    absl::Status dropped = client.world(name_).Drop();
    if (dropped.ok()) out.Write(absl::StrCat("dropped world ", Quoted(name_), "\n"));
    return dropped;
  }

 private:
  std::string name_;
};

}  // namespace

void AddWorldCommands(Syntax& program) {
  program.Add<Health>("health", "Check that the server is serving");
  Syntax& world = program.AddGroup("world", "Create, list, show, clear or drop worlds");
  world.Add<Create>("create", "Create a world, unless it exists with the same settings");
  world.Add<List>("list", "List the worlds");
  world.Add<Show>("show", "Show a world's settings and size");
  world.Add<Clear>("clear", "Remove all of a world's entities");
  world.Add<Drop>("drop", "Remove a world");
}

}  // namespace nearfield::cli
