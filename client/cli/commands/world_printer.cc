#include "client/cli/commands/world_printer.h"

#include <optional>
#include <string>

#include "absl/strings/str_format.h"

namespace nearfield::cli {
namespace {

Value NumberUnlessZero(double number) { return number != 0 ? Value::Number(number) : Value(); }

Value NumberIfAny(std::optional<double> number) {
  return number ? Value::Number(*number) : Value();
}

Value TextIfAny(const std::string& text) { return text.empty() ? Value() : Value::Text(text); }

Value NameUnlessPlane(Space space) {
  if (space == Space::kPlane) return {};
  return Value::Text(space == Space::kVolume ? "volume" : "earth");
}

std::vector<std::string> WorldColumns() {
  return {"name",         "entities",    "ids",          "space",         "min_x",
          "min_y",        "min_z",       "max_x",        "max_y",         "max_z",
          "wrap",         "wrap_axes",   "fields",       "cell_size",     "auto_cell_size",
          "idle_timeout", "incarnation", "workers",      "tick_deadline", "tick",
          "checksum",     "vacancies",   "writer_count", "ephemeral",     "store_error",
          "node",         "history",     "history_kept", "oldest_frame",  "newest_frame",
          "open_frame",   "late_groups"};
}

// In the order of WorldColumns.
Record RecordOf(const WorldInfo& world) {
  const WorldSettings& settings = world.settings;
  const Box bounds = settings.bounds.value_or(Box());
  const auto bound = [&](double edge) { return settings.bounds ? Value::Number(edge) : Value(); };
  const Stepping stepping = world.stepping.value_or(Stepping());
  const auto if_stepped = [&](const Value& value) { return world.stepping ? value : Value(); };
  const HistorySpan span = world.history.value_or(HistorySpan());
  const auto if_history = [&](const Value& value) { return world.history ? value : Value(); };
  return {Value::Text(world.name),
          Value::Count(world.entity_count),
          Value::Text(settings.id_type == IdType::kString ? "string" : "int"),
          NameUnlessPlane(settings.space),
          bound(bounds.min.x),
          bound(bounds.min.y),
          NumberIfAny(bounds.min.z),
          bound(bounds.max.x),
          bound(bounds.max.y),
          NumberIfAny(bounds.max.z),
          Value::Boolean(settings.wrap),
          TextIfAny(settings.wrap_axes),
          settings.fields.empty() ? Value() : Value::Names(settings.fields),
          Value::Number(world.cell_size),
          Value::Boolean(settings.cell_size == 0),
          NumberUnlessZero(settings.idle_timeout_seconds),
          Value::Integer(world.incarnation),
          if_stepped(Value::Count(stepping.workers)),
          NumberUnlessZero(settings.tick_deadline_seconds),
          if_stepped(Value::Count(stepping.published.number)),
          if_stepped(Value::Text(absl::StrFormat("%016x", stepping.published.checksum))),
          if_stepped(Value::Count(stepping.vacancies)),
          world.writer_count > 0 ? Value::Count(world.writer_count) : Value(),
          settings.ephemeral ? Value::Boolean(true) : Value(),
          TextIfAny(world.store_error),
          TextIfAny(world.node),
          NumberUnlessZero(settings.history_seconds),
          if_history(Value::Number(span.seconds)),
          if_history(Value::Count(span.oldest_frame)),
          if_history(Value::Count(span.newest_frame)),
          if_history(Value::Count(span.open_frame)),
          if_history(Value::Count(span.late_groups))};
}

std::vector<std::string> WriterColumns() {
  return {"name", "connected", "worker", "owned", "applied", "lease"};
}

// In the order of WriterColumns.
Record RecordOf(const WriterInfo& writer) {
  return {Value::Text(writer.name),      Value::Boolean(writer.connected),
          Value::Boolean(writer.worker), Value::Count(writer.owned),
          Value::Count(writer.applied),  NumberUnlessZero(writer.lease_seconds)};
}

Value ListOf(const std::vector<WriterInfo>& writers) {
  std::vector<std::string> names;
  std::vector<std::string> objects;
  for (const WriterInfo& writer : writers) {
    names.push_back(writer.name);
    objects.push_back(JsonObject(WriterColumns(), RecordOf(writer)));
  }
  return writers.empty() ? Value() : Value::List(names, objects);
}

}  // namespace

void PrintWorlds(const std::vector<WorldInfo>& worlds, Format format, Output& out) {
  RecordPrinter printer(format, "worlds", WorldColumns(), out);
  for (const WorldInfo& world : worlds) printer.Add(RecordOf(world));
  printer.Finish();
}

void PrintWorld(const WorldInfo& world, Format format, Output& out) {
  std::vector<std::string> columns = WorldColumns();
  columns.insert(columns.end(), {"waiting_for", "stragglers", "writers"});
  Record record = RecordOf(world);
  const std::optional<Stepping>& stepping = world.stepping;
  record.push_back(stepping ? Value::Names(stepping->waiting_for) : Value());
  record.push_back(stepping ? Value::Names(stepping->published.stragglers) : Value());
  record.push_back(format == Format::kTable ? Value() : ListOf(world.writers));
  PrintRecord(format, columns, record, out);
  if (format != Format::kTable || world.writers.empty()) return;

  std::vector<std::string> headings = WriterColumns();
  headings.front() = "writer";
  out.Write("\n");
  RecordPrinter printer(format, "", headings, out);
  for (const WriterInfo& writer : world.writers) printer.Add(RecordOf(writer));
  printer.Finish();
}

}  // namespace nearfield::cli
