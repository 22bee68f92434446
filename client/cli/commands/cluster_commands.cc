// `cluster`.

#include <cstdint>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/cli/commands/commands.h"
#include "client/cli/forms.h"
#include "client/cli/text/escaping.h"
#include "client/cli/text/record_printer.h"

namespace nearfield::cli {
namespace {

const char* StateOf(const NodeInfo& node) {
  if (node.draining) return "draining";
  return node.store_error.empty() ? "serving" : "ailing";
}

class Status : public Command {
 public:
  void Declare(Syntax& syntax) override { DeclareFormat(syntax, format_); }

  absl::Status Run(const Client& client, Output& out) override {
    const absl::StatusOr<ClusterInfo> cluster = client.GetCluster();
    if (!cluster.ok()) return cluster.status();
    RecordPrinter printer(format_, "nodes", {"node", "worlds", "state"}, out);
    for (const NodeInfo& node : cluster->nodes) {
      printer.Add(
          {Value::Text(node.address), Value::Count(node.world_count), Value::Text(StateOf(node))});
    }
    printer.Finish();
    for (const NodeInfo& node : cluster->nodes) {
      if (node.store_error.empty()) continue;
      PrintNotice(absl::StrCat(node.address, " cannot use ", node.store_error));
    }
    if (cluster->unplaced_world_count > 0) {
      PrintNotice(absl::StrCat(Counted(cluster->unplaced_world_count, "world is", "worlds are"),
                               " waiting for a node"));
    }
    return absl::OkStatus();
  }

 private:
  Format format_ = Format::kTable;
};

class Move : public Command {
 public:
  void Declare(Syntax& syntax) override {
    syntax.Argument("WORLD", world_, "The world");
    syntax.Option("--to", kAddress, node_,
                  "A node, as `cluster status` names it (default: the least loaded of the others)");
  }

  absl::Status Run(const Client& client, Output& out) override {
    const absl::StatusOr<std::string> holder = client.MoveWorld(world_, node_);
    if (holder.ok()) {
      out.Write(absl::StrCat("world ", Quoted(world_), " is now on ", Printable(*holder), "\n"));
    }
    return holder.status();
  }

 private:
  std::string world_;
  std::string node_;
};

class Rebalance : public Command {
 public:
  void Declare(Syntax& /*syntax*/) override {}

  absl::Status Run(const Client& client, Output& out) override {
    const absl::StatusOr<uint64_t> moved = client.Rebalance();
    if (moved.ok()) out.Write(absl::StrCat("moved ", Counted(*moved, "world", "worlds"), "\n"));
    return moved.status();
  }
};

}  // namespace

void AddClusterCommands(Syntax& program) {
  Syntax& cluster =
      program.AddGroup("cluster", "Show a cluster's nodes, or move worlds between them");
  cluster.Add<Status>("status", "List the nodes, and how many worlds each holds");
  cluster.Add<Move>("move", "Pass a world to another node");
  cluster.Add<Rebalance>("rebalance", "Spread the worlds evenly over the nodes");
}

}  // namespace nearfield::cli
