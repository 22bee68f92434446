// What Client::GetCluster says of a cluster.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace nearfield {

struct NodeInfo {
  // HOST:PORT.
  std::string address;
  uint64_t world_count = 0;
  // It is stopping: it hands its worlds over, and gets no new ones.
  bool draining = false;
  // Why it cannot use PostgreSQL, or empty if it can.
  std::string store_error;
};

struct ClusterInfo {
  // In address order.
  std::vector<NodeInfo> nodes;
  // How many worlds have lost their node, and wait for another.
  uint64_t unplaced_world_count = 0;
};

}  // namespace nearfield
