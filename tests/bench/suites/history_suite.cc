#include "tests/bench/suites/history_suite.h"

#include <malloc.h>

#include <array>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "tests/bench/driven_world.h"
#include "tests/bench/reports/targets.h"
#include "tests/bench/timing.h"
#include "tests/bench/workload.h"

namespace nearfield::bench {
namespace {

constexpr uint64_t kFramesKept = 60;
constexpr uint64_t kFramesBack = 6;
constexpr double kFraction = 0.375;

server::Put PutAt(const Frame& frame) {
  server::Put put = {{frame.ids}};
  put.numbers[server::kX] = std::span(frame.x);
  put.numbers[server::kY] = std::span(frame.y);
  return put;
}

size_t HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

// A swarm of which one in `one_in` moves, back and forth between two frames.
class Match {
 public:
  Match(const Workload& swarm, uint64_t one_in) : swarm_(swarm) {
    for (size_t step = 0; step < 2; ++step) {
      const Frame& all = swarm.FrameOf(step);
      moves_[step] = all.Where([&](size_t row) { return all.ids[row] % one_in == 0; });
    }
    plain_.Apply(PutAt(swarm.start));
    remembering_.Apply(PutAt(swarm.start));
    for (DrivenWorld* world : {&plain_, &remembering_}) {
      Ask(*world, swarm.queries, nullptr);
      world->Settle();
    }
    for (size_t step = 0; step < 2; ++step) plain_.Apply(PutAt(moves_[step]));
    const size_t before = HeapBytes();
    while (frame_ < 2 * kFramesKept) PlayFrame();
    bytes_ = static_cast<double>(HeapBytes()) - static_cast<double>(before);
  }

  double bytes_for_a_move() const {
    return bytes_ / static_cast<double>(kFramesKept * std::max<size_t>(moves_[0].size(), 1));
  }

  // The times of a frame's moves, without history and with it.
  std::array<double, 2> PlayFrame() {
    const server::Put put = PutAt(moves_[++frame_ % 2]);
    return {Nanoseconds([&] { plain_.Apply(put); }), Nanoseconds([&] {
              remembering_.EndFrame(absl::Seconds(1) / kFramesKept);
              remembering_.Apply(put, frame_);
            })};
  }

  // The times of the same queries now and between two frames. Nobody has asked about those yet.
  std::array<double, 2> AskBoth(size_t queries) {
    const server::Moment then = {frame_ - kFramesBack, frame_ - kFramesBack + 1, kFraction};
    const double now = Ask(remembering_, queries, nullptr);
    const double past = Ask(remembering_, queries, &then);
    if (!std::exchange(checked_, true)) Verify(queries, then.frame);
    return {now, past};
  }

 private:
  double Ask(DrivenWorld& world, size_t queries, const server::Moment* moment) {
    const Frame& centers = swarm_.centers;
    digest_ = 0;
    double ns = 0;
    const server::Reading reading = world->Read();
    for (size_t first = 0; first < queries; first += 100) {
      found_.Truncate(0);
      ns += Nanoseconds([&] {
        std::optional<server::Past> past;
        if (moment != nullptr) past = world->ReadPast(reading, world.Now());
        for (size_t i = first; i < std::min(queries, first + 100); ++i) {
          const size_t row = i % centers.size();
          const server::Query query = {
              server::Circle{{centers.x[row], centers.y[row]}, swarm_.radius}};
          server::WorkBudget budget = server::WorkBudget::Slice();
          past ? Check(past->Search(*moment, query, {}, DrivenWorld::kNoLimit, budget, found_)
                           .status())
               : void(Search(reading, query, {}, found_));
        }
      });
      digest_ =
          std::accumulate(found_.ids.integers.begin(), found_.ids.integers.end(), 3 * digest_);
    }
    return ns;
  }

  void Verify(size_t queries, uint64_t frame) {
    const uint64_t got = digest_;
    const Frame& to = moves_[(frame + 1) % 2];
    absl::flat_hash_map<uint64_t, size_t> rows;
    for (size_t row = 0; row < to.size(); ++row) rows[to.ids[row]] = row;
    Frame between = moves_[frame % 2];
    for (size_t row = 0; row < between.size(); ++row) {
      between.x[row] += (to.x[rows[between.ids[row]]] - between.x[row]) * kFraction;
      between.y[row] += (to.y[rows[between.ids[row]]] - between.y[row]) * kFraction;
    }
    DrivenWorld referee;
    referee.Apply(PutAt(swarm_.start));
    referee.Apply(PutAt(between));
    Ask(referee, queries, nullptr);
    if (got != digest_) throw std::runtime_error("the answers between two frames are wrong");
  }

  const Workload& swarm_;
  std::array<Frame, 2> moves_;
  DrivenWorld plain_;
  DrivenWorld remembering_{DrivenWorld::Make({.history_seconds = 1})};
  uint64_t frame_ = 0;
  double bytes_ = 0;
  server::EntityTable found_;
  uint64_t digest_ = 0;
  bool checked_ = false;
};

// The medians of each of the two times, which are summed over some frames.
std::array<double, 2> MediansOver(int frames, const auto& play) {
  std::array<std::vector<double>, 2> times;
  for (int round = 0; round < kRounds; ++round) {
    for (auto& list : times) list.push_back(0);
    for (int frame = 0; frame < frames; ++frame) {
      const std::array<double, 2> ns = play();
      for (size_t side = 0; side < 2; ++side) times[side].back() += ns[side] / frames;
    }
  }
  return {Median(times[0]), Median(times[1])};
}

}  // namespace

Findings RunHistorySuite(size_t entities) {
  const Workload swarm = MakeWorkload("swarm", entities);
  Findings findings;
  for (const uint64_t one_in : {1, 10}) {
    const std::string name = one_in == 1 ? "history: " : "history, a tenth moving: ";
    const auto if_usual = [&](Target target) {
      return one_in == 1 && entities == kTargetEntities ? std::optional(target) : std::nullopt;
    };
    Match match(swarm, one_in);
    const auto [without, with] = MediansOver(20, [&] { return match.PlayFrame(); });
    const double moves = static_cast<double>(entities) / static_cast<double>(one_in);
    findings.push_back({name + "moves, against a world without", 100 * without / with, "%",
                        if_usual(AtLeast(70)),
                        absl::StrFormat("%.0f ns against %.0f ns", with / moves, without / moves)});
    findings.push_back(
        {name + "memory for each move kept", match.bytes_for_a_move(), "B", if_usual(AtMost(32))});
    for (const size_t queries : {entities, entities / 100 + 1, size_t{1}}) {
      const auto [now, past] = MediansOver(2, [&] {
        match.PlayFrame();
        return match.AskBoth(queries);
      });
      const auto count = static_cast<double>(queries);
      findings.push_back(
          {absl::StrFormat("%sa query 100 ms ago against now, at %d a frame", name, queries),
           past / now, "x", queries == entities ? if_usual(AtMost(3)) : std::nullopt,
           absl::StrFormat("%.0f ns against %.0f ns", past / count, now / count)});
    }
  }
  return findings;
}

}  // namespace nearfield::bench
