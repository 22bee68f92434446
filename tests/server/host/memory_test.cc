#include "server/host/memory.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace nearfield::server {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

class ControlGroups : public testing::Test {
 protected:
  ~ControlGroups() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream(root_ / path) << text << "\n";
  }

  const std::filesystem::path root_ = testing::TempDir() + "groups-" + std::to_string(getpid());
};

TEST_F(ControlGroups, TheLeastLimitOnTheWayUpCounts) {
  const size_t machine = AvailableMemory(root_);
  Write("proc/self/cgroup", "0::/pod/server");
  Write("sys/fs/cgroup/pod/server/memory.max", "max");
  EXPECT_EQ(AvailableMemory(root_), machine);
  Write("sys/fs/cgroup/pod/memory.max", "2097152");
  EXPECT_EQ(AvailableMemory(root_), 2 * kMiB);
  Write("sys/fs/cgroup/pod/server/memory.max", "3145728");
  EXPECT_EQ(AvailableMemory(root_), 2 * kMiB);
}

TEST_F(ControlGroups, AContainerSeesItsOwnAtTheTop) {
  Write("proc/self/cgroup", "5:cpu:/elsewhere\n4:memory:/docker/1f3a\n0::/");
  Write("sys/fs/cgroup/memory/memory.limit_in_bytes", "2097152");
  EXPECT_EQ(AvailableMemory(root_), 2 * kMiB);
  Write("sys/fs/cgroup/memory.max", "1048576");
  EXPECT_EQ(AvailableMemory(root_), kMiB);
}

TEST(MemoryQuota, LargeChargesLeaveTheReserveToSmallOnes) {
  MemoryQuota quota({"things", "--max-things", 8 * kMiB, kMiB});
  Charge large(quota);
  EXPECT_TRUE(large.Resize(7 * kMiB).ok());
  EXPECT_THAT(large.Resize(7 * kMiB + 1).ToString(), testing::HasSubstr("--max-things"));
  EXPECT_TRUE(Charge(quota).Resize(1000).ok());
  EXPECT_EQ(quota.used(), 7 * kMiB);

  quota.Squeeze(kMiB);
  EXPECT_TRUE(large.Resize(2 * kMiB).ok());
  EXPECT_THAT(large.Resize(3 * kMiB).ToString(), testing::HasSubstr("--max-memory"));
  EXPECT_TRUE(Charge(quota).Resize(1000).ok());
}

TEST(MemoryQuota, AChargeNeedsRoomInTheParentToo) {
  MemoryQuota all({"things", "--max-things", 4 * kMiB});
  MemoryQuota part({"parts", "--max-parts", 3 * kMiB, 0, &all});
  Charge other(all);
  Charge charge(part);
  EXPECT_THAT(charge.Resize(4 * kMiB).ToString(), testing::HasSubstr("--max-parts"));
  EXPECT_TRUE(other.Resize(2 * kMiB).ok());
  EXPECT_EQ(part.room(), 2 * kMiB);
  EXPECT_THAT(charge.Resize(3 * kMiB).ToString(), testing::HasSubstr("--max-things"));
  EXPECT_EQ(part.used(), 0);

  charge.Impose(5 * kMiB);
  EXPECT_EQ(all.used(), 7 * kMiB);
  charge.Release();
  EXPECT_EQ(all.used(), 2 * kMiB);
}

}  // namespace
}  // namespace nearfield::server
