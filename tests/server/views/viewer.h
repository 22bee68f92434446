// The views of one stream, whose rounds run on the test's own thread.

#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "server/views/view_set.h"
#include "tests/server/world/test_world.h"

namespace nearfield::server {

struct Events {
  Names entered, left, moved, crossed;
  bool gap = false;
};

class Viewer {
 public:
  explicit Viewer(const TestWorld& world, MemoryQuota& memory = MemoryQuota::Unlimited())
      : views(*world.get(), {.position = true}, 1000, 1 << 30, memory) {}

  // By view.
  std::map<uint64_t, Events> Round() {
    std::map<uint64_t, Events> all;
    for (ViewSet::Round round(views); !round.done();) {
      WorkBudget budget = WorkBudget::Slice();
      round.Advance(budget, [&](const ViewDiff& diff) {
        Events& events = all[diff.view];
        events = {.left = NamesOf(diff.left), .crossed = NamesOf(diff.crossed), .gap = diff.gap};
        for (const Row row : diff.entered) events.entered.emplace_back(diff.members->ids[row]);
        for (const Row row : diff.moved) events.moved.emplace_back(diff.members->ids[row]);
        return true;
      });
    }
    return all;
  }

  ViewSet views;
};

}  // namespace nearfield::server
