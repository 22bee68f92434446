// Answers that break the wire contract, which the real server never sends. Each test starts from a
// sound chunk and damages it in one way at a time.

#include "client/cpp/src/reading/assemblers.h"

#include <string>
#include <vector>

#include "client/cpp/src/decode.h"
#include "google/protobuf/text_format.h"
#include "tests/client/cpp/expectations.h"

namespace nearfield::test {
namespace {

using google::protobuf::TextFormat;

// The status of an answer whose chunks are given in Protobuf's text format. Where a chunk gives a
// field twice, a single value is replaced and a column is extended.
template <typename Assembler>
absl::Status Assemble(Assembler assembler, const std::vector<std::string>& chunks) {
  for (const std::string& text : chunks) {
    typename Assembler::Response chunk;
    EXPECT_TRUE(TextFormat::MergeFromString("incarnation: 1 " + text, &chunk)) << text;
    if (absl::Status status = assembler.Add(chunk); !status.ok()) return status;
  }
  return assembler.Finish().status();
}

auto Malformed() { return Fails(Code::kInternal, "malformed"); }

TEST(Assemblers, RefuseADamagedScan) {
  const internal::ScanAssembler scan(v1::ScanRequest{});
  const std::string sound = "total_entities: 2 entities { ids: [1, 2] x: [0, 0] y: [0, 0] } ";
  EXPECT_OK(Assemble(scan, {sound}));
  for (const char* damage : {"total_entities: 3", "entities { y: 0 }", "entities { tags: 0 }",
                             "entities { data: 'abc' }", "entities { max_x: [0, 0] }",
                             "entities { data: 'a' data_lengths: [1, 1] }", "entities { z: 0 }",
                             "entities { radius: 1 }", "entities { owners: 'a' }",
                             "entities { fields { name: 'hp' } }"}) {
    EXPECT_THAT(Assemble(scan, {sound + damage}), Malformed()) << damage;
  }
  EXPECT_THAT(Assemble(scan, {}), Malformed());
  EXPECT_THAT(Assemble(scan, {sound, "total_entities: 3 entities { ids: 3 }"}), Malformed());
}

TEST(Assemblers, FillInWhatAChunkLeavesOut) {
  Entities table;
  for (const char* text :
       {"ids: 1 x: 1 y: 1 z: 1", "ids: 2 x: 2 y: 2 z: 2 radius: 9", "",
        "ids: 3 x: 3 y: 3 z: 3 max_x: 4 max_y: 5 max_z: 6", "ids: 4 x: 4 y: 4 z: 4"}) {
    v1::Entities chunk;
    ASSERT_TRUE(TextFormat::ParseFromString(text, &chunk));
    ASSERT_OK(internal::AppendRows(chunk, table));
  }
  EXPECT_THAT(table.radius, testing::ElementsAre(0, 9, 0, 0));
  EXPECT_THAT(table.max_z, testing::ElementsAre(1, 2, 6, 4));
}

TEST(Assemblers, RefuseChunksThatDifferInFieldsOrAxes) {
  const internal::ScanAssembler scan(v1::ScanRequest{});
  const auto chunk = [](const std::string& columns) {
    return "total_entities: 2 entities { ids: 1 x: 0 y: 0 " + columns + " }";
  };
  const std::string sound = chunk("z: 0 fields { name: 'hp' values: 1 }");
  EXPECT_OK(Assemble(scan, {sound, sound}));
  for (const char* other :
       {"z: 0", "z: 0 fields { name: 'mana' values: 1 }", "fields { name: 'hp' values: 1 }"}) {
    EXPECT_THAT(Assemble(scan, {sound, chunk(other)}), Malformed()) << other;
    EXPECT_THAT(Assemble(scan, {chunk(other), sound}), Malformed()) << other;
  }
}

TEST(Assemblers, RefuseDamagedAnswers) {
  const internal::QueryBatchAssembler queries(
      Must(internal::QueryRequests(std::vector<Circle>(2), {})));
  const std::string first = "counts: 1 continues: true entities { ids: 7 }";
  const std::string last = "counts: [1, 0] entities { ids: 8 } ";
  EXPECT_OK(Assemble(queries, {first, last}));
  for (const char* damage :
       {"first_query: 1", "counts: 0", "continues: true", "entities { ids: 9 }", "distance: 0"}) {
    EXPECT_THAT(Assemble(queries, {first, last + damage}), Malformed()) << damage;
  }
  EXPECT_THAT(Assemble(queries, {first}), Malformed());
  EXPECT_THAT(Assemble(queries, {first, last + "incarnation: 2"}),
              Fails(Code::kAborted, "cleared"));
}

TEST(Assemblers, RefuseDamagedNeighbors) {
  const internal::NeighborsAssembler neighbors(v1::NeighborsRequest{});
  const std::string sound =
      "total_entities: 2 total_subjects: 1 entities { ids: [7, 8] } subjects: 0 counts: 1 ";
  EXPECT_OK(Assemble(neighbors, {sound + "neighbors: 1"}));
  for (const char* ending : {"", "neighbors: 2", "neighbors: [1, 1]", "neighbors: 1 counts: 0",
                             "neighbors: 1 total_subjects: 2", "neighbors: 1 dx: 0"}) {
    EXPECT_THAT(Assemble(neighbors, {sound + ending}), Malformed()) << ending;
  }
}

TEST(Assemblers, RefuseADamagedGet) {
  const internal::GetAssembler get(Must(internal::GetRequests({7, 8}, {})));
  EXPECT_OK(Assemble(get, {"entities { ids: 7 } missing: 1"}));
  EXPECT_THAT(Assemble(get, {"entities { ids: 7 } missing: 2"}), Malformed());
  EXPECT_THAT(Assemble(get, {"entities { ids: 7 }"}), Malformed());
}

}  // namespace
}  // namespace nearfield::test
