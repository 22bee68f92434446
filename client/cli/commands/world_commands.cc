// `health` and `world`.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/world_printer.h"
#include "client/cli/forms.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/record_printer.h"

namespace nearfield::cli {
namespace {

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
    syntax.Flag("--3d", volume_, "Make it a volume, where a Z follows every Y");
    syntax.Flag("--earth", earth_, "Make X and Y longitude and latitude, and distances metres");
    syntax.Option("--bounds", kBox, settings_.bounds, "The extent; only a hint, unless it wraps");
    syntax.Flag("--wrap", settings_.wrap, "Join opposite edges of the bounds, as on a torus");
    syntax.Option("--wrap-axes", kAxes, settings_.wrap_axes,
                  "Join them only on these axes, such as x or xy");
    syntax.Option("--fields", kNames, settings_.fields, "Up to 16 numbers that every entity has");
    syntax.Option("--cell-size", Number("S"), settings_.cell_size,
                  "The side of a grid cell (default: automatic)");
    syntax.Option("--ids", kTypeOfIds, settings_.id_type, "The type of ids (default: int)");
    syntax.Flag("--ephemeral", settings_.ephemeral, "Save its settings, but not its entities");
    syntax.Option("--idle-timeout", Number("SECONDS"), settings_.idle_timeout_seconds,
                  "Drop the world after this long unused");
    syntax.Option("--stepped", Count("WORKERS"), settings_.workers,
                  "Publish changes in ticks, once this many workers have committed");
    syntax.Option("--tick-deadline", PositiveNumber("SECONDS"), settings_.tick_deadline_seconds,
                  "Publish a tick this long after its first commit (default: wait)");
    syntax.Option("--history", Number("SECONDS"), settings_.history_seconds,
                  "Remember where things were for this long");
  }

  absl::Status CheckUsage() const override {
    const auto wrong = [](absl::string_view fault) { return absl::InvalidArgumentError(fault); };
    const bool some_axes = !settings_.wrap_axes.empty();
    if (volume_ && earth_) return wrong("give --3d or --earth, not both; keep altitude in a field");
    if (settings_.wrap && some_axes) return wrong("give --wrap or --wrap-axes, not both");
    if (earth_ && (settings_.wrap || some_axes)) return wrong("--earth is round without wrapping");
    if (settings_.wrap && !settings_.bounds) return wrong("--wrap needs --bounds");
    if (some_axes && !settings_.bounds) return wrong("--wrap-axes needs --bounds");
    if (settings_.tick_deadline_seconds != 0 && settings_.workers == 0) {
      return wrong("--tick-deadline needs --stepped");
    }
    return absl::OkStatus();
  }

  absl::Status Run(const Client& client, Output& out) override {
    if (volume_) settings_.space = Space::kVolume;
    if (earth_) settings_.space = Space::kEarth;
    const absl::StatusOr<World> world = client.CreateWorld(name_, settings_);
    if (!world.ok()) return world.status();
    out.Write(world->existed() ? absl::StrCat("world ", Quoted(name_), " already exists\n")
                               : absl::StrCat("created world ", Quoted(name_), "\n"));
    return absl::OkStatus();
  }

 private:
  std::string name_;
  bool volume_ = false;
  bool earth_ = false;
  WorldSettings settings_;
};

class Copy : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("FROM", from_, "The world to copy");
    syntax.Argument("TO", to_, "The name of the new world");
  }

  absl::Status Run(const Client& client, Output& out) override {
    absl::Status copied = client.CopyWorld(from_, to_).status();
    if (copied.ok())
      out.Write(absl::StrCat("copied world ", Quoted(from_), " to ", Quoted(to_), "\n"));
    return copied;
  }

 private:
  std::string from_;
  std::string to_;
};

class List : public Command {
 public:
  void Declare(Syntax& syntax) override { DeclareFormat(syntax, format_); }

  absl::Status Run(const Client& client, Output& out) override {
    const absl::StatusOr<std::vector<WorldInfo>> worlds = client.ListWorlds();
    if (worlds.ok()) PrintWorlds(*worlds, format_, out);
    return worlds.status();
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
    if (world.ok()) PrintWorld(*world, format_, out);
    return world.status();
  }

 private:
  std::string name_;
  Format format_ = Format::kTable;
};

class Workers : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("NAME", name_, "A stepped world");
    syntax.Argument("WORKERS", Count("N"), workers_, "How many it has from the open tick on");
  }

  absl::Status Run(const Client& client, Output& out) override {
    absl::Status set = client.world(name_).SetWorkers(workers_).status();
    if (set.ok()) {
      out.Write(absl::StrCat("world ", Quoted(name_), " now has ",
                             Counted(workers_, "worker", "workers"), "\n"));
    }
    return set;
  }

 private:
  std::string name_;
  uint32_t workers_ = 0;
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
  Syntax& world = program.AddGroup("world", "Create, copy, list, show, change or drop worlds");
  world.Add<Create>("create", "Create a world, unless it exists with the same settings");
  world.Add<Copy>("copy", "Make a new world that starts as another is now");
  world.Add<List>("list", "List the worlds");
  world.Add<Show>("show", "Show a world's settings, size, tick, history and writers");
  world.Add<Workers>("workers", "Change how many workers a stepped world has");
  world.Add<Clear>("clear", "Remove all of a world's entities");
  world.Add<Drop>("drop", "Remove a world");
}

}  // namespace nearfield::cli
