// cluster_rates ADDRESS WORLD [ADDRESS WORLD]...: times the same work at each address in turn, and
// prints a line for each: the nanoseconds of a streamed move, the same by a writer that may hold
// 256 MiB, a query in a batch and a lone query.

#include <cstdlib>
#include <iostream>
#include <random>
#include <vector>

#include "nearfield/client.h"
#include "tests/bench/timing.h"

namespace nearfield::bench {
namespace {

constexpr size_t kEntities = 100'000;
constexpr size_t kInBatch = 10'000;
constexpr size_t kFrames = 60;
constexpr size_t kBatches = 30;
constexpr size_t kLoneQueries = 1'000;
constexpr int kTurns = 9;

void Require(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << "cluster_rates: " << status << '\n';
  std::exit(1);
}

// Points in a square, about 10 to a circle. Odd frames have each a little further on.
struct Scene {
  Scene() {
    std::mt19937_64 random(1);
    std::uniform_real_distribution<double> coordinate(0, 1000);
    for (size_t id = 0; id < kEntities; ++id) {
      ids.push_back(id);
      x[0].push_back(coordinate(random));
      x[1].push_back(x[0].back() + 1);
      y.push_back(coordinate(random));
      if (id < kInBatch) circles.push_back({{x[0].back(), y.back()}, 5.6});
    }
  }

  std::vector<uint64_t> ids;
  std::vector<double> x[2];
  std::vector<double> y;
  std::vector<Circle> circles;
};

class Target {
 public:
  Target(const char* address, const char* world) : world_(Client(address).world(world)) {}

  // Returns how many rows the queries found.
  size_t TakeTurn(const Scene& scene) {
    size_t rows = 0;
    const auto time_moves = [&](const WriterOptions& options) {
      return Nanoseconds([&] { Stream(scene, options); }) / (kFrames * kEntities);
    };
    moves_.push_back(time_moves({}));
    buffered_.push_back(time_moves({.max_buffered_bytes = size_t{256} << 20}));
    const auto ask_batches = [&] {
      for (size_t batch = 0; batch < kBatches; ++batch) {
        const absl::StatusOr<Answers> answers = world_.QueryBatch(scene.circles);
        Require(answers.status());
        rows += answers->entities.size();
      }
    };
    batched_.push_back(Nanoseconds(ask_batches) / (kBatches * kInBatch));
    const auto ask_alone = [&] {
      for (size_t query = 0; query < kLoneQueries; ++query) {
        const absl::StatusOr<Answer> answer = world_.Query(scene.circles[query]);
        Require(answer.status());
        rows += answer->size();
      }
    };
    lone_.push_back(Nanoseconds(ask_alone) / kLoneQueries);
    return rows;
  }

  void Print() const {
    std::cout << Median(moves_) << ' ' << Median(buffered_) << ' ' << Median(batched_) << ' '
              << Median(lone_) << '\n';
  }

 private:
  // Returns once all is stored.
  void Stream(const Scene& scene, const WriterOptions& options) {
    Writer writer = world_.OpenWriter(options);
    for (size_t sent = 0; sent < kFrames * kEntities; sent += kInBatch) {
      const auto part = [&](const auto& column) {
        return std::span(column).subspan(sent % kEntities, kInBatch);
      };
      Require(writer.Put(
          {.ids = part(scene.ids), .x = part(scene.x[sent / kEntities % 2]), .y = part(scene.y)}));
    }
    Require(writer.Close());
  }

  World world_;
  std::vector<double> moves_;
  std::vector<double> buffered_;
  std::vector<double> batched_;
  std::vector<double> lone_;
};

void Compare(std::vector<Target>& targets) {
  const Scene scene;
  size_t expected = 0;
  for (int turn = 0; turn < kTurns; ++turn) {
    for (Target& target : targets) {
      const size_t rows = target.TakeTurn(scene);
      if (expected == 0) expected = rows;
      if (rows != expected) Require(absl::InternalError("the answers differ"));
    }
  }
  for (const Target& target : targets) target.Print();
}

}  // namespace
}  // namespace nearfield::bench

int main(int argc, char** argv) {
  std::vector<nearfield::bench::Target> targets;
  for (int i = 1; i + 1 < argc; i += 2) targets.emplace_back(argv[i], argv[i + 1]);
  nearfield::bench::Compare(targets);
}
