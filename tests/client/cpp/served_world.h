// A test fixture: a server of its own, with one empty world.

#pragma once

#include <vector>

#include "gtest/gtest.h"
#include "nearfield/client.h"
#include "tests/client/cpp/expectations.h"
#include "tests/client/cpp/model_world.h"
#include "tests/support/server_process.h"

namespace nearfield::test {

inline constexpr Circle kEverywhere{{0, 0}, 1e300};

// All that a world holds, in id order.
inline std::vector<Record> Contents(const World& world) {
  return Records(Must(world.Scan({.order = Order::kId})));
}

inline Ids IdsIn(const World& world) { return Must(world.Scan({.order = Order::kId})).ids; }

class ServedWorld : public testing::Test {
 protected:
  ServerProcess server_;
  Client client_{server_.address()};
  World world_ = Must(client_.CreateWorld("arena"));
};

}  // namespace nearfield::test
