#include "tests/bench/suites/views_suite.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/bench/workload.h"

namespace nearfield::bench {
namespace {

using ::testing::HasSubstr;

// The suite fails if a view differs from its query.
TEST(ViewsSuite, RunsEveryScene) {
  const absl::StatusOr<ViewsReport> report =
      RunViewsSuite(MakeWorkload("swarm", 4000), absl::Milliseconds(100));
  ASSERT_TRUE(report.ok()) << report.status();
  const std::string table = FormatTable(*report);
  EXPECT_THAT(table, HasSubstr("4000 moving, 200 players over 2 connections"));
  EXPECT_THAT(table, HasSubstr("an idle world with 400 views"));
  EXPECT_THAT(FormatJson(*report), HasSubstr(R"("scene": "200 connections with one view each")"));
}

}  // namespace
}  // namespace nearfield::bench
