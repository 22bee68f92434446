// `overlaps`.

#include <string>

#include "absl/strings/str_cat.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/entity_printer.h"
#include "client/cli/forms.h"

namespace nearfield::cli {
namespace {

class Overlaps : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world");
    syntax.Option("--margin", Number("D"), options_.margin, "Pairs this far apart count too");
    DeclareFilter(syntax, options_.first_filter, options_.first_where);
    DeclareTime(syntax, options_.tick, options_.at);
    DeclareFormat(syntax, format_);
  }

  absl::Status Run(const Client& client, Output& out) override {
    options_.second_filter = options_.first_filter;
    options_.second_where = options_.first_where;
    const absl::StatusOr<OverlappingPairs> pairs = client.world(world_).Overlaps(options_);
    if (!pairs.ok()) return pairs.status();
    format_ == Format::kJson ? PrintJson(*pairs, out) : PrintLines(*pairs, out);
    return absl::OkStatus();
  }

 private:
  static void PrintJson(const OverlappingPairs& pairs, Output& out) {
    out.Write(R"({"overlaps": [)");
    absl::string_view separator;
    for (const auto [lower, higher] : pairs) {
      out.Write(absl::StrCat(separator, "[", IdValue(lower.id()).ToJson(), ", ",
                             IdValue(higher.id()).ToJson(), "]"));
      separator = ", ";
    }
    out.Write("]}\n");
  }

  void PrintLines(const OverlappingPairs& pairs, Output& out) const {
    RecordPrinter printer(format_, "", {"id", "other"}, out);
    if (format_ == Format::kIds) {
      for (const Row row : pairs.entities) printer.Add({IdValue(row.id())});
    } else {
      for (const auto [lower, higher] : pairs)
        printer.Add({IdValue(lower.id()), IdValue(higher.id())});
    }
    printer.Finish();
  }

  std::string world_;
  OverlapsOptions options_{.order = Order::kId};
  Format format_ = Format::kTable;
};

}  // namespace

void AddOverlapsCommand(Syntax& program) {
  program.Add<Overlaps>("overlaps", "Find every pair of entities that touch");
}

}  // namespace nearfield::cli
