// Bytes for a store to keep, and a way to see all that it has kept.

#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "server/store/store.h"

namespace nearfield::server {

using Contents = std::map<std::string, std::vector<std::string>>;

inline std::string Noise(size_t size, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

inline Contents ReadAll(Store& store) {
  Contents contents;
  const std::vector<std::string> worlds = store.Worlds().value();
  for (const std::string& world : worlds) contents[world] = store.Read(world).value();
  return contents;
}

}  // namespace nearfield::server
