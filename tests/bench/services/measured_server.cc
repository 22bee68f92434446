#include "tests/bench/services/measured_server.h"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <stdexcept>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/bench/services/service.h"

namespace nearfield::bench {
namespace {

// The word after the first `label` that follows `from`.
std::string WordAfter(const std::string& text, const std::string& label, size_t from = 0) {
  const size_t start = text.find(label, from) + label.size();
  return text.substr(start, text.find_first_of(" \n", start) - start);
}

// What it has asked to write, or the pages that this has dirtied, if those are more. Both include
// the children that have ended.
size_t WrittenBy(pid_t pid) {
  std::ifstream file(absl::StrCat("/proc/", pid, "/io"));
  size_t most = 0;
  std::string name;
  for (size_t count = 0; file >> name >> count;) {
    if (name == "wchar:" || name == "write_bytes:") most = std::max(most, count);
  }
  return most;
}

}  // namespace

MeasuredServer::MeasuredServer(Database database) {
  if (database == Database::kSqlite) {
    address_ = server_.emplace(std::vector<std::string>{"--data-dir", data_.path()}).address();
    return;
  }
  cluster_.emplace(
      test::Command{.argv = {"python3", "-B", NEARFIELD_LOCAL_CLUSTER, "--nodes", "1", "--port",
                             "0", "--program", test::ProgramPath("nearfield-server")}});
  AwaitOutput(*cluster_, "Ctrl-C");
  address_ = WordAfter(cluster_->out(), "NEARFIELD_SERVER=");
}

MeasuredServer::~MeasuredServer() {
  if (!cluster_) return;
  // So that it removes its data.
  cluster_->Signal(SIGTERM);
  cluster_->Wait();
}

size_t MeasuredServer::BytesWritten() const {
  if (server_) return WrittenBy(server_->pid());
  const std::string out = cluster_->out();
  const test::Finished checkpoint =
      test::RunProgram({.argv = {"psql", "--command", "CHECKPOINT", WordAfter(out, "URL=")},
                        .environment = {{"PGPASSWORD", WordAfter(out, "PGPASSWORD=")}}});
  if (checkpoint.exit_code != 0) throw std::runtime_error("psql failed: " + checkpoint.err);
  const pid_t postgres = std::stoi(WordAfter(out, "process ", out.find("PostgreSQL")));
  size_t bytes = WrittenBy(postgres);
  std::ifstream children(absl::StrCat("/proc/", postgres, "/task/", postgres, "/children"));
  for (pid_t child = 0; children >> child;) bytes += WrittenBy(child);
  return bytes;
}

}  // namespace nearfield::bench
