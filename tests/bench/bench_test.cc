#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/bench/reports/chart.h"
#include "tests/bench/reports/report.h"
#include "tests/bench/reports/targets.h"
#include "tests/bench/suites/index_suite.h"
#include "tests/bench/systems/contenders.h"
#include "tests/bench/systems/system.h"
#include "tests/bench/systems/systems.h"
#include "tests/bench/workload.h"

namespace nearfield::bench {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

enum class Fault { kNone, kNeighbors, kQuery, kRemove };

// Compares every pair. Relies on each Move giving all the entities, as the suite's do.
class BruteForce final : public LiveSystem {
 public:
  explicit BruteForce(Fault fault) : fault_(fault) {}

  void Insert(Columns entities) override { Move(entities); }
  void FindNeighbors(const Survey& survey) override { survey_ = survey; }
  void Query(Columns /*centers*/, Reach reach) override { survey_.reach = reach; }

  void Move(Columns entities) override {
    all_ = entities;
    if (all_.max_x.empty()) all_ = {all_.ids, all_.x, all_.y, all_.x, all_.y};
  }

  void Remove(std::span<const uint64_t> /*ids*/) override {
    if (fault_ != Fault::kRemove) all_ = {};
  }

  void ReadNeighbors(Digest& digest) const override {
    for (size_t i = 0; i < all_.size(); ++i) {
      const uint64_t subject = all_.ids[i];
      if (!survey_.Includes(subject)) continue;
      Scan((all_.x[i] + all_.max_x[i]) / 2, (all_.y[i] + all_.max_y[i]) / 2, [&](uint64_t found) {
        if (found != subject || fault_ == Fault::kNeighbors) digest.Add(subject, found);
      });
    }
  }

  void ReadMatches(Columns centers, Digest& digest) const override {
    for (size_t i = 0; i < centers.size(); ++i) {
      Scan(centers.x[i], centers.y[i], [&](uint64_t found) {
        digest.Add(centers.ids[i], fault_ == Fault::kQuery ? centers.ids[i] : found);
      });
    }
  }

 private:
  void Scan(double x, double y, const auto& on_match) const {
    const Reach& reach = survey_.reach;
    for (size_t i = 0; i < all_.size(); ++i) {
      const double dx = std::max({all_.x[i] - x, 0.0, x - all_.max_x[i]});
      const double dy = std::max({all_.y[i] - y, 0.0, y - all_.max_y[i]});
      if (reach.shape == Shape::kCircle ? std::sqrt(dx * dx + dy * dy) <= reach.radius
                                        : std::max(dx, dy) <= reach.radius) {
        on_match(all_.ids[i]);
      }
    }
  }

  const Fault fault_;
  Columns all_;
  Survey survey_{};
};

Contender BruteForceWith(Fault fault, TurnOptions options = {}) {
  return {"brute-force", "all pairs", [=](const Workload& workload) {
            BruteForce system(fault);
            return TakeTurn(system, workload, options);
          }};
}

void ExpectAllMatchBruteForce(const Workload& workload) {
  const Turn expected = BruteForceWith(Fault::kNone).take_turn(workload);
  EXPECT_GT(expected.matches.all.pairs, 0);
  for (const Contender& contender : ContendersFor(workload, AllSystems())) {
    EXPECT_EQ(Disagreement(contender.take_turn(workload), expected), "")
        << contender.system << " (" << contender.settings << ") on " << workload.name;
  }
}

std::string ErrorBesideNearfield(const Contender& contender) {
  const Workload swarm = MakeWorkload("swarm", 1100);
  try {
    RunIndexSuite({swarm, {ContendersFor(swarm, {"nearfield"}).front(), contender}});
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "";
}

TEST(Bench, EverySystemMatchesBruteForceOnEveryWorkload) {
  for (const std::string& name : WorkloadNames()) ExpectAllMatchBruteForce(MakeWorkload(name, 600));
  ExpectAllMatchBruteForce(MakeWorkload("crowds", 1));
}

TEST(Bench, EverySystemIncludesTheEdgeAndNothingBeyond) {
  const Frame frame = {
      .ids = {1, 2, 3, 4}, .x = {0, 3, -5, 0}, .y = {0, 4, 0, -std::nextafter(5.0, 6.0)}};
  ExpectAllMatchBruteForce({"edge", 5, frame, frame, frame, frame, Shape::kCircle});
  ExpectAllMatchBruteForce({"edge", 5, frame, frame, frame, frame, Shape::kSquare});
}

TEST(Bench, AWrongAnswerFailsTheRunEvenOnASample) {
  for (const bool sampled : {false, true}) {
    const auto error_with = [&](Fault fault) {
      return ErrorBesideNearfield(BruteForceWith(fault, {.sampled = sampled}));
    };
    EXPECT_EQ(error_with(Fault::kNone), "");
    EXPECT_THAT(error_with(Fault::kNeighbors), ContainsRegex("brute-force .* neighbors differ"));
    EXPECT_THAT(error_with(Fault::kQuery), ContainsRegex("brute-force .* query answers differ"));
    EXPECT_THAT(error_with(Fault::kRemove), ContainsRegex("brute-force .* after removing"));
  }
}

TEST(Bench, NearfieldFitsItsCellsToTheQueriesBeforeItIsTimed) {
  Workload workload = MakeWorkload("register", 5000);
  const auto cell_size_for = [&](double radius) {
    workload.radius = radius;
    const std::string tuning = TakeTurn(*MakeNearfield(), workload).tuning;
    return std::stod(tuning.substr(tuning.rfind(' ')));
  };
  EXPECT_GT(cell_size_for(1000), 1.5 * cell_size_for(10));
}

TEST(Bench, RatiosAreAgainstThePeerNamedAndTargetsOnlyWhereTheyApply) {
  Report report = {.workload = "swarm",
                   .entities = 100'000,
                   .measurements = {{"nearfield", "", "move", 100},
                                    {"map-grid", "", "move", 150},
                                    {"boost-updated", "", "move", 2000},
                                    {"nearfield", "", "tick", 100},
                                    {"nearfield-fixed", "", "tick", 80},
                                    {"boost-updated", "", "tick", 3000},
                                    {"nanoflann", "", "tick", 800}}};
  const std::string table = FormatTable(Judge(report));
  EXPECT_THAT(table, ContainsRegex("move, against Boost updated +20.0x +>= 25x +MISSED"));
  EXPECT_THAT(table, ContainsRegex("tick, against the best peer +8.00x +>= 7x +holds"));
  EXPECT_THAT(table, ContainsRegex("against the best fixed cells +1.25x +<= 1.15x +MISSED"));
  report.entities = 10'000;
  EXPECT_THAT(FormatTable(Judge(report)), Not(HasSubstr(">=")));
}

TEST(Bench, BarsAreInProportionToTimes) {
  const std::vector<Report> reports = {
      {"swarm", 100'000, 31, {{"nearfield", "", "tick", 100}, {"nanoflann", "", "tick", 900}}}};
  const std::string svg = DrawChart(reports);
  EXPECT_THAT(svg, ContainsRegex(R"(class="ours"[^>]* width="20.0")"));
  EXPECT_THAT(svg, ContainsRegex(R"(class="peer"[^>]* width="180.0")"));
  EXPECT_THAT(svg, HasSubstr("900 ns, 9.0×"));
}

TEST(Bench, JsonIsOneObjectALine) {
  EXPECT_EQ(FormatJson(Report{"swarm", 100'000, 31, {{"nearfield", "defaults", "tick", 167}}}),
            R"({"workload": "swarm", "entities": 100000, "system": "nearfield", )"
            R"("operation": "tick", "ns": 167.0})"
            "\n");
}

}  // namespace
}  // namespace nearfield::bench
