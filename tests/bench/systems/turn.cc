#include "tests/bench/systems/turn.h"

#include <cstddef>
#include <string>

#include "absl/strings/str_format.h"
#include "tests/bench/timing.h"

namespace nearfield::bench {
namespace {

// Queries are timed in runs whose answers stay in cache, as a lone query's answer would.
constexpr size_t kQueriesPerRun = 100;

// The share of the queries that is also asked to warm up, and after everything is removed.
constexpr size_t kOneQueryIn = 8;

Frame Without(uint64_t bits, const Frame& frame) {
  return frame.Where([&](size_t row) { return (frame.ids[row] & bits) == 0; });
}

// What a turn asks, and digests that are ready for the answers.
struct Questions {
  Questions(const Workload& workload, Turn& turn)
      : subjects(Without(workload.skipped_bits, workload.centers)),
        centers(workload.centers.Where([&](size_t row) { return row < workload.queries; })),
        survey{workload.reach(), workload.skipped_bits} {
    turn.neighbors.sample_bits = SampleBits(subjects.size());
    turn.matches.sample_bits = SampleBits(centers.size());
    if (turn.sampled) {
      const double all = subjects.size();
      survey.skipped_bits |= turn.neighbors.sample_bits;
      subjects = Without(survey.skipped_bits, subjects);
      centers = Without(turn.matches.sample_bits, centers);
      if (subjects.size() > 0) share_surveyed = subjects.size() / all;
    }
    survey.subjects = subjects.ids;
  }

  Columns few_centers() const { return centers.columns().First(centers.size() / kOneQueryIn + 1); }

  Frame subjects;
  Frame centers;
  Survey survey;
  double share_surveyed = 1;
};

// Ticks reuse the memory and the tuning of those before, so the first is not typical.
void WarmUp(System& system, const Workload& workload, const Questions& questions) {
  if (workload.has_ticks()) {
    system.Move(workload.warm_up.columns());
    system.FindNeighbors(questions.survey);
  }
  Digest unread;
  TimeQueries(system, questions.few_centers(), workload.reach(), unread);
}

}  // namespace

double TimeQueries(System& system, Columns centers, Reach reach, Digest& matches) {
  double ns = 0;
  for (const Columns& run : centers.InBatchesOf(kQueriesPerRun)) {
    ns += Nanoseconds([&] { system.Query(run, reach); });
    system.ReadMatches(run, matches);
  }
  return ns / centers.size();
}

Turn TakeTurn(System& system, const Workload& workload, const TurnOptions& options) {
  const auto per_entity = [&](const auto& work) { return Nanoseconds(work) / workload.size(); };
  auto* const live = dynamic_cast<LiveSystem*>(&system);
  Turn turn{.sampled = options.sampled};
  const Questions questions(workload, turn);

  const double insert = per_entity([&] { system.Insert(workload.start.columns()); });
  WarmUp(system, workload, questions);
  turn.tuning = system.Settle();

  if (workload.has_ticks()) {
    double move = 0;
    double neighbors = 0;
    for (size_t step = 1; step <= options.ticks; ++step) {
      move += per_entity([&] { system.Move(workload.FrameOf(step).columns()); }) / options.ticks;
      neighbors += per_entity([&] { system.FindNeighbors(questions.survey); }) / options.ticks;
    }
    system.ReadNeighbors(turn.neighbors);
    if (live != nullptr) turn.ns["move"] = move;
    turn.ns["neighbors"] = neighbors / questions.share_surveyed;
    turn.ns["tick"] = move + turn.ns["neighbors"];
  }
  turn.ns["query"] =
      TimeQueries(system, questions.centers.columns(), workload.reach(), turn.matches);
  turn.mean_matches = static_cast<double>(turn.matches.all.pairs) / questions.centers.size();

  if (live != nullptr) {
    turn.ns["insert"] = insert;
    turn.ns["remove"] = per_entity([&] { live->Remove(workload.centers.ids); });
    TimeQueries(system, questions.few_centers(), workload.reach(), turn.matches_after_removal);
  }
  return turn;
}

std::string Disagreement(const Turn& turn, const Turn& expected) {
  const auto compare = [&](const char* what, const Digest& got, const Digest& wanted) {
    const auto part = turn.sampled || expected.sampled ? &Digest::sample : &Digest::all;
    if (got.*part == wanted.*part) return std::string();
    return absl::StrFormat("its %s differ (%d found, against %d)", what, (got.*part).pairs,
                           (wanted.*part).pairs);
  };
  for (const std::string& difference :
       {compare("neighbors", turn.neighbors, expected.neighbors),
        compare("query answers", turn.matches, expected.matches),
        compare("answers after removing everything", turn.matches_after_removal, {})}) {
    if (!difference.empty()) return difference;
  }
  return "";
}

}  // namespace nearfield::bench
