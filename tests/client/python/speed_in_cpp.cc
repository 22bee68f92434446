// The C++ half of speed.py, which describes the tasks. It does the one that each line of its input
// names, and prints the seconds that took and a digest of the answer.
//
//   speed_in_cpp HOST:PORT WORLD FILE ENTITIES FRAMES RADIUS

#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "nearfield/client.h"

namespace {

template <typename T>
std::vector<T> Read(std::istream& file, size_t count) {
  std::vector<T> values(count);
  file.read(reinterpret_cast<char*>(values.data()),
            static_cast<std::streamsize>(count * sizeof(T)));
  return values;
}

absl::Status Stream(nearfield::Writer& writer, std::span<const uint64_t> ids,
                    std::span<const double> frames) {
  absl::Status status;
  for (const size_t count = ids.size(); !frames.empty(); frames = frames.subspan(2 * count)) {
    status.Update(
        writer.Move({.ids = ids, .x = frames.first(count), .y = frames.subspan(count, count)}));
  }
  status.Update(writer.Flush());
  return status;
}

uint64_t DigestOf(const nearfield::Neighborhoods& all) {
  uint64_t digest = 0;
  for (const nearfield::Neighborhood around : all) {
    const uint64_t subject = around.subject().id().integer();
    for (const nearfield::Neighbor other : around) {
      digest += (subject + 1) * other.entity.id().integer();
    }
  }
  return digest;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 7) return 2;
  const nearfield::World world = nearfield::Client(argv[1]).OpenWorld(argv[2]).value();
  std::ifstream file(argv[3], std::ios::binary);
  const auto ids = Read<uint64_t>(file, std::stoul(argv[4]));
  const auto frames = Read<double>(file, 2 * ids.size() * std::stoul(argv[5]));
  const double radius = std::stod(argv[6]);
  nearfield::Writer writer = world.OpenWriter();

  for (std::string task; std::getline(std::cin, task);) {
    absl::StatusOr<nearfield::Neighborhoods> answer = nearfield::Neighborhoods();
    absl::Status status;
    const auto start = std::chrono::steady_clock::now();
    if (task == "moves") {
      status = Stream(writer, ids, frames);
    } else {
      const bool more = task != "neighbors";
      answer = world.Neighbors({.radius = radius, .columns = {.position = more, .offset = more}});
      status = answer.status();
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (!status.ok()) {
      std::cerr << status << '\n';
      return 1;
    }
    std::cout << taken.count() << ' ' << DigestOf(*answer) << std::endl;
  }
}
