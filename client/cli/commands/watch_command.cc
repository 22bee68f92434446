// `watch`.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/entity_printer.h"
#include "client/cli/commands/range_flags.h"
#include "client/cli/forms.h"
#include "client/cli/ids.h"
#include "client/cli/text/escaping.h"

namespace nearfield::cli {
namespace {

std::vector<std::string> EventColumns(const EntityLayout& layout) {
  std::vector<std::string> columns = EntityColumnNames(layout);
  columns.insert(columns.begin(), "event");
  columns.insert(columns.end(), {"gone", "tick"});
  return columns;
}

// Prints a line for each event. Nothing can be aligned, since the next line is never known.
class EventPrinter {
 public:
  EventPrinter(Format format, EntityLayout layout, Output& out)
      : format_(format), layout_(std::move(layout)), out_(out) {}

  void Print(const Round& round) {
    tick_ = round.tick ? Value::Count(*round.tick) : Value();
    if (!round.center_back.empty()) Print("center_back");
    for (const ViewEvent& event : round.events) Print(event);
    for (const ViewCrossing& crossing : round.crossed) Print("crossed", {IdValue(crossing.id)});
    if (!round.gaps.empty()) Print("gap");
    if (!round.center_gone.empty()) Print("center_gone");
    if (!round.synced.empty()) Print("synced");
  }

 private:
  void Print(const ViewEvent& event) {
    if (event.kind == ViewEvent::kLeave) {
      Print("leave", {IdValue(event.entity.id())}, Value::Boolean(event.gone));
    } else {
      Print(event.kind == ViewEvent::kEnter ? "enter" : "move", RecordOf(event.entity, layout_));
      if (event.entity.radius() > 0 && !layout_.Shows(ColumnOf(Field::kRadius)) &&
          !std::exchange(told_of_balls_, true)) {
        PrintNotice("there are balls in view; give --with-radius for a column of their radii");
      }
      if (!event.entity.outline().empty() && !layout_.Shows(ColumnOf(Field::kOutline)) &&
          !std::exchange(told_of_outlines_, true)) {
        PrintNotice("there are outlines in view; give --with-outline for a column of their rings");
      }
    }
  }

  void Print(const std::string& event, Record record = {}, Value gone = {}) {
    record.insert(record.begin(), Value::Text(event));
    record.resize(columns_.size() - 2);
    record.insert(record.end(), {std::move(gone), tick_});
    switch (format_) {
      case Format::kJson:
        return PrintRecord(format_, columns_, record, out_);
      case Format::kCsv:
        return csv_.Add(record);
      case Format::kTable:
        return PrintWords(record);
      case Format::kIds:
        if (event == "enter" || event == "crossed") out_.Write(Printable(record[1].text) + '\n');
        if (event == "gap") PrintNotice("some entities may have crossed unseen");
    }
  }

  void PrintWords(const Record& record) {
    std::string line = record.front().text;
    for (size_t i = 1; i < record.size(); ++i) {
      if (record[i].kind == Value::Kind::kAbsent) continue;
      absl::StrAppend(&line, "  ", i == 1 ? "" : Printable(columns_[i]) + "=",
                      Printable(record[i].text));
    }
    out_.Write(line + '\n');
  }

  const Format format_;
  const EntityLayout layout_;
  Output& out_;
  const std::vector<std::string> columns_ = EventColumns(layout_);
  RecordPrinter csv_{Format::kCsv, "", columns_, out_};
  Value tick_;
  bool told_of_balls_ = false;
  bool told_of_outlines_ = false;
};

class Watch : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world");
    range_.Declare(syntax);
    syntax.Option("--leave-radius", Number("R"), view_.leave_radius,
                  "What has entered stays until it is beyond this radius");
    syntax.Option("--leave-margin", Number("D"), view_.leave_margin,
                  "What has entered a box stays until it is this far outside");
    syntax.Option("--k", Count("K"), view_.k,
                  "Hold only the K nearest to the center, or first hits");
    syntax.Option("--leave-k", Count("K"), view_.leave_k,
                  "With --k, what has entered stays until it is ranked past this");
    syntax.Repeated("--pin", Text("ID"), pinned_, "Hold this entity wherever it is; repeatable");
    DeclareFilter(syntax, view_.filter, view_.where);
    syntax.Flag("--no-moves", view_.no_moves, "Print only what enters, leaves and crosses");
    syntax.Flag("--paths", view_.paths,
                "With --no-moves, also print what went through between two positions");
    syntax.Repeated("--ring", kRing, view_.rings,
                    "Print moves beyond this distance only every nth round; repeatable");
    syntax.Option("--max-moves", Count("N"), view_.max_moves,
                  "Print at most N moves a round, and put off the others");
    syntax.Flag("--with-radius", with_radius_, "In CSV, have a column for the radii of balls");
    syntax.Flag("--with-outline", with_outline_, "In CSV, have a column for outlines");
    syntax.Option("--interval", PositiveNumber("SECONDS"), interval_seconds_,
                  "The time between rounds (default: 0.05, or every tick)");
    syntax.Option("--format", kFormat, format_, "How to print the events (default: json)",
                  "NEARFIELD_FORMAT");
  }

  absl::Status CheckUsage() const override {
    const auto wrong = [](absl::string_view fault) { return absl::InvalidArgumentError(fault); };
    if (absl::Status usage = range_.CheckUsage(); !usage.ok()) return usage;
    const bool box = range_.is_box();
    if (box && view_.leave_radius != 0) return wrong("--box takes --leave-margin, not a radius");
    if (range_.is_polygon() && view_.leave_radius != 0)
      return wrong("--polygon takes no --leave-radius");
    if (!box && view_.leave_margin != 0) return wrong("--leave-margin goes only with --box");
    if (view_.leave_k != 0 && view_.k == 0) return wrong("--leave-k goes only with --k");
    if (view_.paths && !view_.no_moves) return wrong("--paths goes only with --no-moves");
    return absl::OkStatus();
  }

  absl::Status Run(const Client& client, Output& out) override {
    // Unlike a stream of views, this fails at once if there is no server.
    const absl::StatusOr<World> world = client.OpenWorld(world_);
    if (!world.ok()) return world.status();
    const absl::StatusOr<ViewRange> range = range_.ChosenForView(*world);
    if (!range.ok()) return range.status();
    view_.range = *range;
    const absl::StatusOr<Ids> excluded = range_.Excluded(*world);
    if (!excluded.ok()) return excluded.status();
    view_.excluded = *excluded;
    const absl::StatusOr<Ids> pinned = ParseIds(pinned_, InfoOf(*world));
    if (!pinned.ok()) return pinned.status();
    view_.pinned = *pinned;
    EntityLayout layout = EntityLayout::Of(InfoOf(*world).settings, format_);
    if (with_radius_) layout.sparse.insert(Field::kRadius);
    if (with_outline_) layout.sparse.insert(Field::kOutline);
    EventPrinter printer(format_, std::move(layout), out);
    ViewStream views = world->OpenViews(
        {.columns =
             {.position = true, .tags = true, .data = true, .all_fields = true, .outline = true},
         .interval = absl::Seconds(interval_seconds_)});
    const absl::Status put = views.Put(0, view_);
    return put.ok() ? Follow(views, printer, out) : put;
  }

 private:
  static absl::Status Follow(ViewStream& views, EventPrinter& printer, Output& out) {
    bool told_of_outage = false;
    while (views.status().ok()) {
      if (const Round* round = views.Wait(absl::Seconds(1))) {
        told_of_outage = false;
        printer.Print(*round);
        if (absl::Status flushed = out.Flush(); !flushed.ok()) return flushed;
        if (!round->refused.empty()) return round->refused.front().why;
      } else if (const absl::Status outage = views.outage(); !outage.ok() && !told_of_outage) {
        told_of_outage = true;
        PrintNotice(absl::StrCat(outage.message(), "; trying again until it is back"));
      }
    }
    return views.status();
  }

  std::string world_;
  RangeFlags range_{RangeFlags::kForView};
  View view_;
  std::vector<std::string> pinned_;
  bool with_radius_ = false;
  bool with_outline_ = false;
  double interval_seconds_ = 0;
  Format format_ = Format::kJson;
};

}  // namespace

void AddWatchCommand(Syntax& program) {
  program.Add<Watch>("watch", "Print what enters, moves in and leaves a range");
}

}  // namespace nearfield::cli
