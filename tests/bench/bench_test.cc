#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tests/bench/contenders.h"
#include "tests/bench/index_suite.h"
#include "tests/bench/report.h"
#include "tests/bench/system.h"
#include "tests/bench/workload.h"

namespace nearfield::bench {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

enum class Fault { kNone, kNeighbors, kQuery, kRemove };

// Compares every pair. Relies on each Move giving all the entities, as the suite's do.
template <Fault Mistake>
class BruteForce final : public LiveSystem {
 public:
  void Insert(Columns entities) override { entities_ = entities; }
  void Move(Columns entities) override { entities_ = entities; }
  void FindNeighbors(double radius) override { radius_ = radius; }
  void Query(Columns /*centers*/, double radius) override { radius_ = radius; }

  void Remove(std::span<const uint64_t> /*ids*/) override {
    entities_ = entities_.Slice(0, Mistake == Fault::kRemove ? 1 : 0);
  }

  void ReadNeighbors(Digest& digest) const override {
    Scan(entities_, [&](uint64_t subject, uint64_t found) {
      if (found != subject || Mistake == Fault::kNeighbors) digest.Add(subject, found);
    });
  }

  void ReadMatches(Columns centers, Digest& digest) const override {
    Scan(centers, [&](uint64_t subject, uint64_t found) {
      digest.Add(subject, Mistake == Fault::kQuery ? subject : found);
    });
  }

 private:
  void Scan(Columns centers, const auto& on_match) const {
    for (size_t i = 0; i < centers.size(); ++i) {
      for (size_t j = 0; j < entities_.size(); ++j) {
        const double dx = entities_.x[j] - centers.x[i];
        const double dy = entities_.y[j] - centers.y[i];
        if (dx * dx + dy * dy <= radius_ * radius_) on_match(centers.ids[i], entities_.ids[j]);
      }
    }
  }

  Columns entities_;
  double radius_ = 0;
};

template <Fault Mistake>
std::string ErrorAgainstBruteForce(const Workload& workload) {
  std::vector<Contender> contenders = AllContenders();
  contenders.push_back({"brute-force", "all pairs", Make<BruteForce<Mistake>>});
  return std::string(RunIndexSuite(workload, contenders).status().message());
}

TEST(Bench, EverySystemMatchesBruteForce) {
  EXPECT_EQ(ErrorAgainstBruteForce<Fault::kNone>(MakeSwarm(750)), "");
  EXPECT_EQ(ErrorAgainstBruteForce<Fault::kNone>(MakeCrowds(750)), "");
  EXPECT_EQ(ErrorAgainstBruteForce<Fault::kNone>(MakeCrowds(1)), "");
}

TEST(Bench, EverySystemIncludesTheEdgeAndNothingBeyond) {
  const Frame frame = {
      .ids = {1, 2, 3, 4}, .x = {0, 3, -5, 0}, .y = {0, 4, 0, -std::nextafter(5.0, 6.0)}};
  EXPECT_EQ(ErrorAgainstBruteForce<Fault::kNone>({"edge", 5, frame, frame, frame, frame}), "");
}

TEST(Bench, AWrongAnswerFailsTheRun) {
  const Workload swarm = MakeSwarm(200);
  EXPECT_THAT(ErrorAgainstBruteForce<Fault::kNeighbors>(swarm),
              ContainsRegex("brute-force .* neighbors differ"));
  EXPECT_THAT(ErrorAgainstBruteForce<Fault::kQuery>(swarm),
              ContainsRegex("brute-force .* query answers differ"));
  EXPECT_THAT(ErrorAgainstBruteForce<Fault::kRemove>(swarm),
              ContainsRegex("brute-force .* after removing everything"));
}

TEST(Bench, RatiosAreAgainstTheBestPeerAndTargetsOnlyWhereTheyApply) {
  Report report = {.workload = "swarm",
                   .entities = 100'000,
                   .measurements = {{"nearfield", "", "move", 100},
                                    {"boost-updated", "", "move", 2000},
                                    {"nearfield", "", "tick", 100},
                                    {"boost-updated", "", "tick", 3000},
                                    {"nanoflann", "", "tick", 800}}};
  EXPECT_THAT(FormatTable(report), ContainsRegex("move +boost-updated +20.0x +25x MISSED"));
  EXPECT_THAT(FormatTable(report), ContainsRegex("tick +nanoflann +8.0x +7x met"));
  report.entities = 10'000;
  EXPECT_THAT(FormatTable(report), Not(HasSubstr("MISSED")));
}

TEST(Bench, JsonIsOneObjectALine) {
  EXPECT_EQ(FormatJson({"swarm", 100'000, 31, {{"nearfield", "defaults", "tick", 167}}}),
            R"({"workload": "swarm", "entities": 100000, "system": "nearfield", )"
            R"("operation": "tick", "ns": 167.0})"
            "\n");
}

}  // namespace
}  // namespace nearfield::bench
