#include "client/cli/commands/exporters.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/commands/entity_printer.h"
#include "client/cli/files/columns/column_map.h"
#include "client/cli/files/temporary_bytes.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

bool IsSparse(const Column* column) { return column->is_sparse(); }

std::vector<const Column*> ColumnsIn(const WorldSettings& world) {
  const EntityLayout layout = EntityLayout::Of(world, Format::kJson);
  std::vector<const Column*> columns;
  for (const Column& column : kColumns) {
    if (layout.Shows(column)) columns.push_back(&column);
  }
  return columns;
}

// The fields, and then any sparse columns, come last.
std::vector<std::string> HeaderOf(const WorldSettings& world, bool with_sparse) {
  std::vector<std::string> names;
  for (const Column* column : ColumnsIn(world)) {
    if (!IsSparse(column)) names.push_back(NameIn(world.space, *column));
  }
  for (const std::string& field : world.fields) names.push_back(absl::StrCat(kFieldPrefix, field));
  for (const Column* column : ColumnsIn(world)) {
    if (with_sparse && IsSparse(column)) names.emplace_back(column->name);
  }
  return names;
}

// The header has the sparse columns only if some entity uses one, so lines wait until that is
// known.
class TableExporter : public Exporter {
 public:
  TableExporter(char separator, const WorldSettings& world, Output& out)
      : separator_(separator), world_(world), out_(out), columns_(ColumnsIn(world)) {}

  absl::Status Add(const Entities& entities) override {
    const bool was_waiting = !uses_sparse_;
    std::string lines;
    for (const Row row : entities) AppendLine(row, lines);
    if (!was_waiting) {
      out_.Write(lines);
      return out_.Flush();
    }
    chunk_sizes_.push_back(lines.size());
    const absl::Status kept = waiting_.Append(lines);
    return kept.ok() && uses_sparse_ ? Release() : kept;
  }

  absl::Status Finish() override { return uses_sparse_ ? absl::OkStatus() : Release(); }

  std::string RecordingHeader() const override {
    std::vector<std::string> names = HeaderOf(world_, /*with_sparse=*/true);
    if (has_string_ids()) names.emplace(names.begin(), ColumnOf(Field::kIdType).name);
    names.emplace(names.begin(), ColumnOf(Field::kEntitiesInFrame).name);
    names.emplace(names.begin(), ColumnOf(Field::kFrame).name);
    return HeaderLine(names);
  }

  void AppendToRecording(uint64_t frame, const Snapshot& chunk, std::string& lines) override {
    const absl::string_view gap(&separator_, 1);
    std::string start = absl::StrCat(frame, gap, chunk.total, gap);
    // Only an empty frame has no id to show the type by.
    if (has_string_ids()) absl::StrAppend(&start, chunk.total == 0 ? "string" : "", gap);
    for (const Row row : chunk) AppendLine(row, lines += start);
    if (chunk.total > 0) return;
    lines.append(start).append(columns_.size() + world_.fields.size() - 1, separator_) += '\n';
  }

 private:
  bool has_string_ids() const { return world_.id_type == IdType::kString; }

  std::string HeaderLine(const std::vector<std::string>& names) const {
    const auto append = [](std::string* line, const std::string& name) { *line += CsvField(name); };
    return absl::StrJoin(names, {&separator_, 1}, append) + '\n';
  }

  void AppendLine(const Row& row, std::string& lines) {
    for (const Column* column : columns_) {
      if (!IsSparse(column)) lines.append(ValueOf(*column, row).ToCsv()) += separator_;
    }
    for (const std::string& field : world_.fields) {
      lines.append(FormatNumber(row.field(field))) += separator_;
    }
    for (const Column* column : columns_) {
      if (!IsSparse(column)) continue;
      const Value value = ValueOf(*column, row);
      uses_sparse_ |= value.kind != Value::Kind::kAbsent;
      lines.append(value.ToCsv()) += separator_;
    }
    lines.back() = '\n';
  }

  absl::Status Release() {
    out_.Write(HeaderLine(HeaderOf(world_, uses_sparse_)));
    // No cell holds a line end, since such text is written in base64.
    const std::string empty_cells =
        std::string(absl::c_count_if(columns_, IsSparse), separator_) + '\n';
    uint64_t offset = 0;
    std::string lines;
    for (const size_t size : chunk_sizes_) {
      if (absl::Status read = waiting_.Fetch(offset, size, lines); !read.ok()) return read;
      offset += size;
      out_.Write(uses_sparse_ ? lines : absl::StrReplaceAll(lines, {{empty_cells, "\n"}}));
      if (absl::Status written = out_.Flush(); !written.ok()) return written;
    }
    return absl::OkStatus();
  }

  const char separator_;
  const WorldSettings world_;
  Output& out_;
  const std::vector<const Column*> columns_;
  bool uses_sparse_ = false;
  TemporaryBytes waiting_;
  std::vector<size_t> chunk_sizes_;
};

// Integer ids are strings in JSON too, so a string id that looks like one has to say what it is.
bool PassesForInteger(const Id& id) { return id.is_string() && ParseIntegerId(id.string()); }

std::string Position(double x, double y, std::optional<double> z) {
  return absl::StrCat("[", FormatNumber(x), ", ", FormatNumber(y), z ? ", " + FormatNumber(*z) : "",
                      "]");
}

// Counterclockwise, as RFC 7946 asks.
std::string Rectangle(double west, double east, const Box& box, std::optional<double> z) {
  return absl::StrFormat("[[%1$s, %2$s, %3$s, %4$s, %1$s]]", Position(west, box.min.y, z),
                         Position(east, box.min.y, z), Position(east, box.max.y, z),
                         Position(west, box.max.y, z));
}

std::string Coordinates(const Vertex& vertex) { return Position(vertex.x, vertex.y, {}); }

template <typename Item>
std::string Coordinates(const std::vector<Item>& list) {
  const auto append = [](std::string* text, const Item& item) { *text += Coordinates(item); };
  return "[" + absl::StrJoin(list, ", ", append) + "]";
}

std::string Geometry(const Row& row) {
  const auto geometry = [](absl::string_view type, absl::string_view coordinates) {
    return absl::StrFormat(R"({"type": "%s", "coordinates": %s})", type, coordinates);
  };
  const auto both = [&](absl::string_view first, absl::string_view second) {
    return geometry("MultiPolygon", absl::StrCat("[", first, ", ", second, "]"));
  };
  const Polygon outline = row.outline();
  if (outline.parts().size() == 1) return geometry("Polygon", Coordinates(outline.parts().front()));
  if (!outline.empty()) return geometry("MultiPolygon", Coordinates(outline.parts()));
  const Box box = row.box();
  const auto& [low, high] = box;
  if (!row.is_box()) return geometry("Point", Position(low.x, low.y, low.z));
  // The parts on each side of the antimeridian.
  if (high.x < low.x) return both(Rectangle(low.x, 180, box, {}), Rectangle(-180, high.x, box, {}));
  const std::string floor = Rectangle(low.x, high.x, box, low.z);
  return low.z ? both(floor, Rectangle(low.x, high.x, box, high.z)) : geometry("Polygon", floor);
}

class JsonExporter : public Exporter {
 public:
  enum Kind { kLines, kEntities, kFeatures };

  JsonExporter(Kind kind, const WorldSettings& world, Output& out)
      : kind_(kind), world_(world), out_(out), columns_(ColumnsIn(world)) {
    if (kind == kFeatures) {
      std::erase_if(columns_, [](const Column* each) { return each->part != Column::kAttribute; });
    }
    for (const Column* column : columns_) names_.push_back(NameIn(world.space, *column));
    names_.insert(names_.end(), {"fields", "id_type", "entity_kind"});
  }

  absl::Status Add(const Entities& entities) override {
    for (const Row row : entities) {
      const bool first = std::exchange(empty_, false);
      if (first) out_.Write(Opening());
      all_pass_for_integers_ = all_pass_for_integers_ && PassesForInteger(row.id());
      if (kind_ == kLines) out_.Write(ObjectOf(row) + '\n');
      if (kind_ == kEntities) out_.Write((first ? "" : ", ") + ObjectOf(row));
      if (kind_ == kFeatures) out_.Write((first ? "\n" : ",\n") + FeatureOf(row));
    }
    return out_.Flush();
  }

  absl::Status Finish() override {
    if (kind_ == kLines) return absl::OkStatus();
    if (empty_) out_.Write(Opening());
    out_.Write(kind_ == kFeatures ? "\n]" : "]");
    const bool strings = world_.id_type == IdType::kString;
    if (empty_ && (world_.space != Space::kPlane || !world_.fields.empty() || strings)) {
      out_.Write(R"(, "columns": )" + Value::Names(HeaderOf(world_, false)).ToJson());
    }
    if (strings && (empty_ || kind_ == kEntities) && all_pass_for_integers_) {
      out_.Write(R"(, "id_type": "string")");
    }
    out_.Write("}\n");
    return absl::OkStatus();
  }

  std::string RecordingHeader() const override { return ""; }

  void AppendToRecording(uint64_t frame, const Snapshot& chunk, std::string& lines) override {
    const std::string start =
        absl::StrFormat(R"({"%s": %d, "%s": %d, )", ColumnOf(Field::kFrame).name, frame,
                        ColumnOf(Field::kEntitiesInFrame).name, chunk.total);
    for (const Row row : chunk) lines.append(start).append(ObjectOf(row), 1) += '\n';
    if (chunk.total > 0) return;
    // Its columns show the space and the fields, in case no frame has an entity.
    lines += start;
    for (const std::string& name : HeaderOf(world_, /*with_sparse=*/false))
      lines += JsonString(name) + ": null, ";
    lines += world_.id_type == IdType::kString ? R"("id_type": "string"})" : R"("id_type": "int"})";
    lines += '\n';
  }

 private:
  std::string Opening() const {
    if (kind_ != kFeatures) return kind_ == kLines ? "" : R"({"entities": [)";
    // With no `crs`, GeoJSON is longitude and latitude.
    constexpr absl::string_view kFlat =
        R"("crs": {"type": "name", "properties": {"name": "LOCAL_CS[\"flat\"]"}}, )";
    return absl::StrCat(R"({"type": "FeatureCollection", )",
                        world_.space == Space::kEarth ? "" : kFlat, R"("features": [)");
  }

  std::string ObjectOf(const Row& row) const {
    Record record;
    record.reserve(names_.size());
    for (const Column* column : columns_) {
      // A lifetime is read only beside a time to live.
      const bool needed = column->field == Field::kTtl && row.lifetime_seconds() > 0;
      record.push_back(needed ? Value::Number(row.ttl_seconds()) : ValueOf(*column, row));
    }
    Record fields;
    for (const std::string& field : world_.fields)
      fields.push_back(Value::Number(row.field(field)));
    record.push_back(fields.empty() ? Value() : Value::Object(world_.fields, fields));
    const bool says_type = kind_ != kEntities && PassesForInteger(row.id());
    record.push_back(says_type ? Value::Text("string") : Value());
    const bool passes_for_outline = kind_ == kFeatures && row.is_box() && row.outline().empty();
    record.push_back(passes_for_outline ? Value::Text("box") : Value());
    return JsonObject(names_, record);
  }

  std::string FeatureOf(const Row& row) const {
    return absl::StrFormat(R"({"type": "Feature", "id": %s, "geometry": %s, "properties": %s})",
                           IdValue(row.id()).ToJson(), Geometry(row), ObjectOf(row));
  }

  const Kind kind_;
  const WorldSettings world_;
  Output& out_;
  std::vector<const Column*> columns_;
  std::vector<std::string> names_;
  bool empty_ = true;
  bool all_pass_for_integers_ = true;
};

}  // namespace

std::unique_ptr<Exporter> ExporterOf(absl::string_view format, const WorldSettings& world,
                                     Output& out) {
  if (format == "csv") return std::make_unique<TableExporter>(',', world, out);
  if (format == "tsv") return std::make_unique<TableExporter>('\t', world, out);
  if (format == "json") return std::make_unique<JsonExporter>(JsonExporter::kEntities, world, out);
  if (format == "jsonl") return std::make_unique<JsonExporter>(JsonExporter::kLines, world, out);
  return std::make_unique<JsonExporter>(JsonExporter::kFeatures, world, out);
}

}  // namespace nearfield::cli
