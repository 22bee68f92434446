#include "tests/bench/workload.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace nearfield::bench {
namespace {

constexpr double kAreaPerEntity = 1000;
constexpr double kRadius = 100;
constexpr double kLongestStep = 5;
constexpr size_t kEntitiesPerHotspot = 2000;
constexpr double kHotspotSigma = 150;

using Random = std::mt19937_64;

Frame Uniform(size_t entities, Random& random) {
  std::uniform_real_distribution<double> coordinate(0, std::sqrt(kAreaPerEntity * entities));
  Frame frame;
  for (size_t i = 0; i < entities; ++i) {
    frame.ids.push_back(random());
    frame.x.push_back(coordinate(random));
    frame.y.push_back(coordinate(random));
  }
  return frame;
}

Frame Shuffled(const Frame& frame, Random& random) {
  std::vector<size_t> rows(frame.ids.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::shuffle(rows.begin(), rows.end(), random);
  Frame shuffled;
  for (const size_t row : rows) {
    shuffled.ids.push_back(frame.ids[row]);
    shuffled.x.push_back(frame.x[row]);
    shuffled.y.push_back(frame.y[row]);
  }
  return shuffled;
}

Frame Stepped(const Frame& frame, Random& random) {
  std::uniform_real_distribution<double> step(-kLongestStep, kLongestStep);
  Frame next = Shuffled(frame, random);
  for (double& x : next.x) x += step(random);
  for (double& y : next.y) y += step(random);
  return next;
}

Workload SetInMotion(std::string name, const Frame& points, Random& random) {
  Workload workload{.name = std::move(name), .radius = kRadius};
  workload.start = Shuffled(points, random);
  workload.warm_up = Stepped(workload.start, random);
  workload.tick = Stepped(workload.warm_up, random);
  workload.centers = Shuffled(workload.tick, random);
  return workload;
}

}  // namespace

Workload MakeSwarm(size_t entities) {
  Random random;
  return SetInMotion("swarm", Uniform(entities, random), random);
}

Workload MakeCrowds(size_t entities) {
  Random random;
  const Frame uniform = Uniform(entities, random);
  const size_t hotspots = std::max<size_t>(1, entities / kEntitiesPerHotspot);
  std::normal_distribution<double> offset(0, kHotspotSigma);
  Frame points = uniform;
  for (size_t i = entities / 10; i < entities; ++i) {
    points.x[i] = uniform.x[i % hotspots] + offset(random);
    points.y[i] = uniform.y[i % hotspots] + offset(random);
  }
  return SetInMotion("crowds", points, random);
}

}  // namespace nearfield::bench
