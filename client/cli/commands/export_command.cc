// `export`, and the formats that only it prints.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/entity_printer.h"
#include "client/cli/forms.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

// A format that import reads back exactly, as the text around and between its entities.
struct FileFormat {
  std::string opening;
  std::string (*entity)(const Row& row);
  absl::string_view between;
  absl::string_view closing;
  // If set, it takes the place of `closing` when nothing else shows that the ids are strings.
  absl::string_view closing_of_string_ids;
};

std::string Header(absl::string_view separator) {
  return absl::StrJoin(EntityColumnNames(), separator) + '\n';
}

template <char kSeparator>
std::string DelimitedLine(const Row& row) {
  const auto append = [](std::string* line, const Value& value) { *line += value.ToCsv(); };
  return absl::StrJoin(RecordOf(row), std::string{kSeparator}, append) + '\n';
}

// Integer ids are strings in JSON too, so a string id that looks like one has to say what it is.
bool PassesForInteger(const Id& id) { return id.is_string() && ParseIntegerId(id.string()); }

std::string ObjectOf(const Row& row, Record record) {
  static const std::vector<std::string> kNames = [] {
    std::vector<std::string> names = EntityColumnNames();
    names.emplace_back("id_type");
    return names;
  }();
  record.push_back(PassesForInteger(row.id()) ? Value::Text("string") : Value());
  return JsonObject(kNames, record);
}

std::string JsonLine(const Row& row) { return ObjectOf(row, RecordOf(row)) + '\n'; }

// Just as `query` and `get` print it.
std::string JsonEntity(const Row& row) {
  static const std::vector<std::string> kNames = EntityColumnNames();
  return JsonObject(kNames, RecordOf(row));
}

std::string Geometry(const Row& row) {
  const auto position = [](double x, double y) {
    return absl::StrCat("[", FormatNumber(x), ", ", FormatNumber(y), "]");
  };
  const auto [low, high] = row.box();
  const std::string start = position(low.x, low.y);
  if (!row.is_box()) return absl::StrCat(R"({"type": "Point", "coordinates": )", start, "}");
  // Counterclockwise, as RFC 7946 asks.
  return absl::StrFormat(R"({"type": "Polygon", "coordinates": [[%s, %s, %s, %s, %s]]})", start,
                         position(high.x, low.y), position(high.x, high.y), position(low.x, high.y),
                         start);
}

std::string Feature(const Row& row) {
  Record properties;
  properties.reserve(kColumns.size());
  for (const Column& column : kColumns) {
    if (!EntityLayout().Shows(column)) continue;
    properties.push_back(column.part == Column::kAttribute ? ValueOf(column, row) : Value());
  }
  return absl::StrCat("\n", R"({"type": "Feature", "id": )", IdValue(row.id()).ToJson(),
                      R"(, "geometry": )", Geometry(row), R"(, "properties": )",
                      ObjectOf(row, std::move(properties)), "}");
}

std::optional<FileFormat> FileFormatNamed(absl::string_view name) {
  if (name == "csv") return FileFormat{Header(","), DelimitedLine<','>};
  if (name == "tsv") return FileFormat{Header("\t"), DelimitedLine<'\t'>};
  if (name == "jsonl") return FileFormat{"", JsonLine};
  if (name == "json") {
    return FileFormat{R"({"entities": [)", JsonEntity, ", ", "]}\n",
                      "], \"id_type\": \"string\"}\n"};
  }
  if (name == "geojson") {
    return FileFormat{R"({"type": "FeatureCollection", "features": [)", Feature, ",", "\n]}\n"};
  }
  return std::nullopt;
}

std::optional<std::string> ParseFormatName(absl::string_view name) {
  if (!FileFormatNamed(name) && !kFormat.parse(name)) return std::nullopt;
  return std::string{name};
}

class Export : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world");
    DeclareTick(syntax, tick_);
    // No variable stands in for this flag, lest a backup come out in a form that cannot be read.
    syntax.Option("--format",
                  Form<std::string>{"FORMAT", "csv, tsv, json, jsonl, geojson, table or ids",
                                    ParseFormatName},
                  format_,
                  "csv (the default), tsv, json, jsonl or geojson; only to look at, table or ids");
  }

  absl::Status Run(const Client& client, Output& out) override {
    const World world = client.world(world_);
    if (const std::optional<FileFormat> format = FileFormatNamed(format_)) {
      return Save(world, *format, out);
    }
    const absl::StatusOr<WorldInfo> info = world.Show();
    if (!info.ok()) return info.status();
    EntityPrinter printer(kFormat.parse(format_).value_or(Format::kTable), info->settings, out);
    absl::Status scanned =
        world.ScanChunks({.columns = printer.columns(), .order = Order::kId, .tick = tick_},
                         [&](const Snapshot& chunk) {
                           printer.Add(chunk);
                           return out.Flush();
                         });
    if (scanned.ok()) printer.Finish();
    return scanned;
  }

 private:
  // Prints nothing until the server has answered, so that a request that fails leaves no output.
  absl::Status Save(const World& world, const FileFormat& format, Output& out) const {
    bool opened = false;
    bool must_say_id_type = !format.closing_of_string_ids.empty();
    absl::Status scanned = world.ScanChunks(
        {.columns = kStoredColumns, .order = Order::kId, .tick = tick_},
        [&](const Snapshot& chunk) {
          for (const Row row : chunk) {
            out.Write(std::exchange(opened, true) ? format.between : format.opening);
            out.Write(format.entity(row));
            must_say_id_type = must_say_id_type && PassesForInteger(row.id());
          }
          return out.Flush();
        });
    if (!scanned.ok()) return scanned;
    if (!opened) out.Write(format.opening);
    out.Write(opened && must_say_id_type ? format.closing_of_string_ids : format.closing);
    return absl::OkStatus();
  }

  std::string world_;
  TickChoice tick_;
  std::string format_ = "csv";
};

}  // namespace

void AddExportCommand(Syntax& program) {
  program.Add<Export>("export", "Print a whole world, in a form that import reads back");
}

}  // namespace nearfield::cli
