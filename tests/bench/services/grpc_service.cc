// Nearfield's server and the no-op one, both through the C++ client.

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "nearfield/client.h"
#include "tests/bench/check.h"
#include "tests/bench/services/service.h"
#include "tests/bench/timing.h"
#include "tests/support/server_process.h"

namespace nearfield::bench {
namespace {

constexpr size_t kBatchesInFlight = 4;

Circle CircleAt(Columns centers, size_t row, double radius) {
  return {{centers.x[row], centers.y[row]}, radius};
}

class GrpcService final : public Service {
 public:
  // `process` is whatever keeps the server alive.
  GrpcService(std::shared_ptr<void> process, pid_t pid, World world)
      : process_(std::move(process)), pid_(pid), world_(std::move(world)) {}

  pid_t pid() const override { return pid_; }

  double Put(const std::vector<const Frame*>& frames) override {
    Writer writer = world_.OpenWriter();
    Checked(writer.AwaitOpen());
    const double ns = Nanoseconds([&] {
      for (const Frame* frame : frames) {
        for (const Columns& rows : frame->columns().InBatchesOf(kMovesInBatch)) {
          Check(writer.Put({.ids = rows.ids, .x = rows.x, .y = rows.y}));
          writer.EndBatch();
        }
      }
      Check(writer.Flush());
    });
    Check(writer.Close());
    return ns / (frames.size() * frames.front()->size());
  }

  double Query(Columns centers, double radius, Hits& hits) override {
    std::deque<Pending<Answers>> in_flight;
    std::vector<Answers> answers;
    const auto await_all_but = [&](size_t count) {
      for (; in_flight.size() > count; in_flight.pop_front()) {
        answers.push_back(Checked(in_flight.front().Take()));
      }
    };
    const double ns = Nanoseconds([&] {
      for (const Columns& batch : centers.InBatchesOf(kQueriesInBatch)) {
        std::vector<Circle> circles(batch.size());
        for (size_t row = 0; row < batch.size(); ++row) circles[row] = CircleAt(batch, row, radius);
        await_all_but(kBatchesInFlight - 1);
        in_flight.push_back(world_.QueryBatchAsync(std::span<const Circle>(circles)));
      }
      await_all_but(0);
    });
    for (const Answers& batch : answers) {
      const std::vector<uint64_t>& ids = batch.entities.ids.integers;
      hits.ids.insert(hits.ids.end(), ids.begin(), ids.end());
      for (const uint32_t count : batch.counts) hits.starts.push_back(hits.starts.back() + count);
    }
    return ns / centers.size();
  }

  double QueryAlone(Columns centers, double radius, Hits& hits) override {
    std::vector<double> ns;
    for (size_t row = 0; row < centers.size(); ++row) {
      Answer answer;
      ns.push_back(
          Nanoseconds([&] { answer = Checked(world_.Query(CircleAt(centers, row, radius))); }));
      hits.ids.insert(hits.ids.end(), answer.ids.integers.begin(), answer.ids.integers.end());
      hits.EndQuery();
    }
    return Median(ns);
  }

 private:
  const std::shared_ptr<void> process_;
  const pid_t pid_;
  const World world_;
};

}  // namespace

std::unique_ptr<Service> StartNearfield() {
  const auto server = std::make_shared<test::ServerProcess>();
  return std::make_unique<GrpcService>(server, server->pid(),
                                       Checked(Client(server->address()).CreateWorld("bench")));
}

std::unique_ptr<Service> StartNoopGrpc(double matches) {
  const auto server = std::make_shared<test::ChildProcess>(
      test::Command{.argv = {NEARFIELD_NOOP_SERVER, absl::StrCat(matches)}});
  AwaitOutput(*server, "\n");
  const std::string line = server->out();
  return std::make_unique<GrpcService>(server, server->pid(),
                                       Client(line.substr(0, line.find('\n'))).world("bench"));
}

}  // namespace nearfield::bench
