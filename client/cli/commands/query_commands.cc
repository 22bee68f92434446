// `query` and `neighbors`.

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/entity_printer.h"
#include "client/cli/commands/range_flags.h"
#include "client/cli/forms.h"
#include "client/cli/ids.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/numbers.h"

namespace nearfield::cli {
namespace {

class Query : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world");
    range_.Declare(syntax);
    DeclareFilter(syntax, filter_, where_);
    syntax.Flag("--with-distance", extras_.distance, "Print each one's distance from the center");
    syntax.Flag("--with-owner", extras_.owner, "Print the writer that owns each one");
    syntax.Flag("--with-touch", extras_.touch,
                "Print where a segment hits each one, and the normal");
    syntax.Flag("--count", count_, "Print only how many there are");
    DeclareTime(syntax, tick_, at_);
    DeclareFormat(syntax, format_);
  }

  absl::Status CheckUsage() const override {
    if (absl::Status usage = range_.CheckUsage(); !usage.ok()) return usage;
    if (extras_.distance && range_.is_box()) {
      return absl::InvalidArgumentError("--with-distance does not go with --box");
    }
    if (extras_.touch && !range_.is_segment()) {
      return absl::InvalidArgumentError("--with-touch goes only with --segment");
    }
    return absl::OkStatus();
  }

  absl::Status Run(const Client& client, Output& out) override {
    const absl::StatusOr<World> world = client.OpenWorld(world_);
    if (!world.ok()) return world.status();
    const absl::StatusOr<Range> range = range_.Chosen(*world);
    if (!range.ok()) return range.status();
    const absl::StatusOr<Ids> excluded = range_.Excluded(*world);
    if (!excluded.ok()) return excluded.status();
    extras_.fraction = range_.is_segment();
    EntityPrinter printer(format_, InfoOf(*world).settings, out, extras_);
    QueryOptions options{.filter = filter_,
                         .count_only = count_,
                         .tick = tick_,
                         .where = where_,
                         .excluded = *excluded,
                         .at = at_};
    if (!count_) {
      options.columns = printer.columns();
      options.order = range_.is_nearest() ? Order::kDistance : Order::kId;
      if (range_.is_segment()) options.order = Order::kFraction;
    }
    const absl::StatusOr<Answer> answer = world->Query(*range, options);
    if (!answer.ok()) return answer.status();
    if (answer->unknown_center) {
      return absl::FailedPreconditionError(
          absl::StrFormat("world %s has no entity %s to look around; put it first", Quoted(world_),
                          Quoted(range_.around().value_or(""))));
    }
    if (count_) {
      out.Write(absl::StrCat(answer->count, "\n"));
    } else {
      printer.Add(*answer);
      printer.Finish();
    }
    return absl::OkStatus();
  }

 private:
  std::string world_;
  RangeFlags range_{RangeFlags::kForQuery};
  TagFilter filter_;
  std::vector<Where> where_;
  Extras extras_;
  bool count_ = false;
  TickChoice tick_;
  nearfield::Moment at_;
  Format format_ = Format::kTable;
};

template <typename Spell>
std::string JoinedIds(const Neighborhood& around, absl::string_view separator, Spell spell) {
  std::string joined;
  for (const Neighbor neighbor : around) {
    absl::StrAppend(&joined, joined.empty() ? "" : separator,
                    spell(neighbor.entity.id().ToString()));
  }
  return joined;
}

void PrintAsJson(const Neighborhoods& neighborhoods, Output& out) {
  out.Write(R"({"neighbors": {)");
  absl::string_view separator;
  for (const Neighborhood around : neighborhoods) {
    out.Write(absl::StrCat(separator, IdValue(around.subject().id()).ToJson(), ": [",
                           JoinedIds(around, ", ", JsonString), "]"));
    separator = ", ";
  }
  out.Write("}}\n");
}

void PrintAsPairs(const Neighborhoods& neighborhoods, Output& out) {
  RecordPrinter printer(Format::kCsv, "", {"id", "neighbor"}, out);
  for (const Neighborhood around : neighborhoods) {
    const Value subject = IdValue(around.subject().id());
    for (const Neighbor neighbor : around) printer.Add({subject, IdValue(neighbor.entity.id())});
  }
  printer.Finish();
}

void PrintAsLines(const Neighborhoods& neighborhoods, Format format, Output& out) {
  RecordPrinter printer(format, "", {"id", "count", "neighbors"}, out);
  for (const Neighborhood around : neighborhoods) {
    if (format == Format::kIds && around.empty()) continue;
    printer.Add({IdValue(around.subject().id()), Value::Count(around.size()),
                 Value::Text(JoinedIds(around, " ", Printable))});
  }
  printer.Finish();
}

// Such as "hp", "dx/d" or "dx/d2".
Sum SumNamed(absl::string_view name) {
  Weight weight = Weight::kNone;
  if (absl::ConsumeSuffix(&name, "/d")) {
    weight = Weight::kInverse;
  } else if (absl::ConsumeSuffix(&name, "/d2")) {
    weight = Weight::kInverseSquare;
  }
  return {std::string{name}, weight};
}

Record TotalsOf(const Neighborhood& around, size_t sums) {
  Record totals = {Value::Count(around.count())};
  for (size_t i = 0; i < sums; ++i) {
    // A sum can overflow, and JSON has no number for that.
    const double sum = around.sum(i);
    totals.push_back(std::isfinite(sum) ? Value::Number(sum) : Value::Text(FormatNumber(sum)));
  }
  return totals;
}

void PrintSums(const Neighborhoods& neighborhoods, std::vector<std::string> names, Format format,
               Output& out) {
  const size_t sums = names.size();
  names.insert(names.begin(), "count");
  if (format == Format::kJson) {
    out.Write(R"({"sums": {)");
    absl::string_view separator;
    for (const Neighborhood around : neighborhoods) {
      out.Write(absl::StrCat(separator, IdValue(around.subject().id()).ToJson(), ": ",
                             JsonObject(names, TotalsOf(around, sums))));
      separator = ", ";
    }
    return out.Write("}}\n");
  }
  names.insert(names.begin(), "id");
  RecordPrinter printer(format, "", names, out);
  for (const Neighborhood around : neighborhoods) {
    if (format == Format::kIds && around.count() == 0) continue;
    Record record = TotalsOf(around, sums);
    record.insert(record.begin(), IdValue(around.subject().id()));
    printer.Add(record);
  }
  printer.Finish();
}

class Neighbors : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world");
    syntax.Option("--radius", Number("R"), options_.radius, "How far a neighbor can be");
    syntax.Option("--k", Count("K"), options_.k, "Keep only each entity's nearest K");
    syntax.Option("--sum", kNames, sums_,
                  "Print counts, and sums of these fields or of dx, dy or dz; NAME/d and NAME/d2 "
                  "weigh by distance");
    syntax.Option("--owner", Text("NAME"), options_.owner, "Only for the entities of this writer");
    syntax.Repeated("--where", kWhere, where_,
                    "Only among those with a field in this interval; repeatable");
    syntax.Repeated("--subject-where", kWhere, options_.subject_where,
                    "The same, only for whose neighbors are wanted");
    syntax.Repeated("--neighbor-where", kWhere, options_.neighbor_where,
                    "The same, only for who counts as a neighbor");
    DeclareTime(syntax, options_.tick, options_.at);
    DeclareFormat(syntax, format_);
  }

  absl::Status CheckUsage() const override {
    for (const std::string& name : sums_) {
      if (std::ranges::count(sums_, name) == 1) continue;
      return absl::InvalidArgumentError(
          absl::StrCat("--sum has ", Quoted(name), " twice; give it once"));
    }
    if (options_.radius || options_.k != 0) return absl::OkStatus();
    return absl::InvalidArgumentError("give --radius, --k or both");
  }

  absl::Status Run(const Client& client, Output& out) override {
    options_.order = options_.k == 0 || !sums_.empty() ? Order::kId : Order::kDistance;
    for (const std::string& name : sums_) options_.sums.push_back(SumNamed(name));
    for (std::vector<Where>* side : {&options_.subject_where, &options_.neighbor_where}) {
      side->insert(side->end(), where_.begin(), where_.end());
    }
    const absl::StatusOr<Neighborhoods> neighborhoods = client.world(world_).Neighbors(options_);
    if (!neighborhoods.ok()) return neighborhoods.status();
    if (!sums_.empty()) {
      PrintSums(*neighborhoods, sums_, format_, out);
    } else if (format_ == Format::kJson) {
      PrintAsJson(*neighborhoods, out);
    } else if (format_ == Format::kCsv) {
      PrintAsPairs(*neighborhoods, out);
    } else {
      PrintAsLines(*neighborhoods, format_, out);
    }
    return absl::OkStatus();
  }

 private:
  std::string world_;
  NeighborsOptions options_;
  std::vector<std::string> sums_;
  std::vector<Where> where_;
  Format format_ = Format::kTable;
};

}  // namespace

void AddQueryCommands(Syntax& program) {
  program.Add<Query>("query", "Find the entities in a range");
  program.Add<Neighbors>("neighbors", "Find every entity's neighbors");
}

}  // namespace nearfield::cli
