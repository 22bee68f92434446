// `export`.

#include <memory>
#include <optional>
#include <string>

#include "absl/algorithm/container.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/entity_printer.h"
#include "client/cli/commands/exporters.h"
#include "client/cli/forms.h"

namespace nearfield::cli {
namespace {

std::optional<std::string> ParseFormatName(absl::string_view name) {
  if (!absl::c_linear_search(kFileFormats, name) && !kFormat.parse(name)) return std::nullopt;
  return std::string{name};
}

class Export : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world");
    DeclareTime(syntax, scan_.tick, scan_.at);
    DeclareFilter(syntax, scan_.filter, scan_.where);
    syntax.Option("--owner", Text("NAME"), scan_.owner, "Only the entities of this writer");
    // No variable stands in for this flag, lest a backup come out in a form that cannot be read.
    syntax.Option("--format",
                  Form<std::string>{"FORMAT", "csv, tsv, json, jsonl, geojson, table or ids",
                                    ParseFormatName},
                  format_,
                  "csv (the default), tsv, json, jsonl or geojson; only to look at, table or ids");
  }

  absl::Status Run(const Client& client, Output& out) override {
    const World world = client.world(world_);
    const absl::StatusOr<WorldInfo> info = world.Show();
    if (!info.ok()) return info.status();
    if (absl::c_linear_search(kFileFormats, format_)) return Save(world, *info, out);
    EntityPrinter printer(kFormat.parse(format_).value_or(Format::kTable), info->settings, out);
    ScanOptions shown = scan_;
    shown.columns = printer.columns();
    absl::Status scanned = world.ScanChunks(shown, [&](const Snapshot& chunk) {
      printer.Add(chunk);
      return out.Flush();
    });
    if (scanned.ok()) printer.Finish();
    return scanned;
  }

 private:
  absl::Status Save(const World& world, const WorldInfo& info, Output& out) const {
    const std::unique_ptr<Exporter> exporter = ExporterOf(format_, info.settings, out);
    const absl::Status scanned = world.ScanChunks(scan_, [&](const Snapshot& chunk) {
      // A world that was created anew may have another space, or other fields.
      if (chunk.incarnation == info.incarnation) return exporter->Add(chunk);
      return absl::AbortedError("the world was just cleared or replaced; export it again");
    });
    return scanned.ok() ? exporter->Finish() : scanned;
  }

  std::string world_;
  ScanOptions scan_ = {.order = Order::kId};
  std::string format_ = "csv";
};

}  // namespace

void AddExportCommand(Syntax& program) {
  program.Add<Export>("export", "Print a whole world, in a form that import reads back");
}

}  // namespace nearfield::cli
