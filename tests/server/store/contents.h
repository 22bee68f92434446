// Bytes for a store to keep, and a way to see all that it has kept.

#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "server/limits/checks.h"
#include "server/store/logs.h"
#include "server/store/store.h"

namespace nearfield::server {

using Records = std::vector<std::string>;
using Contents = std::map<std::string, Records>;

inline std::string Noise(size_t size, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

inline absl::StatusOr<Logs> ReadLogs(Store& store, const std::string& world, Records& records) {
  return Logs::Read(
      store, world, [](std::string_view) { return absl::OkStatus(); },
      [&](LogId, std::string_view record) {
        records.emplace_back(record);
        return absl::OkStatus();
      });
}

inline absl::StatusOr<Records> ReadRecords(Store& store, const std::string& world) {
  Records records;
  NEARFIELD_TRY(ReadLogs(store, world, records).status());
  return records;
}

inline WorldWrite Adding(Logs logs, const Records& records, uint64_t epoch) {
  for (const std::string& record : records) logs.Append(kPositionLog, record);
  logs.Commit("state");
  WorldWrite write = logs.TakeWrite(SIZE_MAX);
  write.epoch = epoch;
  return write;
}

// With no records, it drops the world.
inline WorldWrite Replacing(const std::string& world, const Records& records, uint64_t epoch = 0) {
  if (records.empty()) return {.world = world, .replace = true, .epoch = epoch};
  return Adding(Logs(world), records, epoch);
}

// To what `store` has at present.
inline WorldWrite Appending(Store& store, const std::string& world, const Records& records,
                            uint64_t epoch = 0) {
  Records earlier;
  return Adding(ReadLogs(store, world, earlier).value(), records, epoch);
}

inline Contents ReadAll(Store& store) {
  Contents contents;
  const std::vector<std::string> worlds = store.Worlds().value();
  for (const std::string& world : worlds) contents[world] = ReadRecords(store, world).value();
  return contents;
}

}  // namespace nearfield::server
