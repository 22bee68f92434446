// Views as a stock gRPC client sees them, and the library against rounds that break the contract.

#include <grpcpp/create_channel.h>

#include <string>

#include "client/cpp/src/views/view_copies.h"
#include "google/protobuf/text_format.h"
#include "nearfield/v1/service.grpc.pb.h"
#include "tests/client/cpp/served_world.h"

namespace nearfield::test {
namespace {

using testing::ElementsAre;

template <typename Message>
Message Parse(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

class Watch : public ServedWorld {
 protected:
  auto Open(const std::string& request) {
    context_.set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(2));
    return stub_.Watch(&context_, Parse<v1::WatchRequest>(request));
  }

  v1::NearfieldService::Stub stub_{
      grpc::CreateChannel(server_.address(), grpc::InsecureChannelCredentials())};
  grpc::ClientContext context_;
};

TEST_F(Watch, SendsASnapshotAndThenDifferencesUntilTheWorldIsDropped) {
  Must(world_.Update(Batch().Put(1, {3, 4}).Put(2, {3, 4.001})));
  const auto reader =
      Open(R"(world: "arena" views { id: 7 circle { radius: 5 } } views { id: 8 })");
  v1::ViewsResponse round;
  ASSERT_TRUE(reader->Read(&round));
  EXPECT_THAT(round.views(), ElementsAre(7));
  EXPECT_THAT(round.entered().ids(), ElementsAre(1));
  EXPECT_THAT(round.synced(), ElementsAre(7));
  ASSERT_EQ(round.refused_size(), 1);
  EXPECT_EQ(round.refused(0).view(), 8);
  EXPECT_TRUE(round.ends_round());

  Must(world_.Update(Batch().Move(1, {-1, 2})));
  ASSERT_TRUE(reader->Read(&round));
  EXPECT_EQ(round.round(), 2);
  EXPECT_THAT(round.moved().x(), ElementsAre(-1));
  Must(world_.Update(Batch().Remove(1)));
  ASSERT_TRUE(reader->Read(&round));
  EXPECT_THAT(round.left().ids(), ElementsAre(1));
  EXPECT_THAT(round.gone(), ElementsAre(true));

  ASSERT_OK(world_.Drop());
  EXPECT_FALSE(reader->Read(&round));
  EXPECT_EQ(reader->Finish().error_code(), grpc::NOT_FOUND);
}

TEST_F(Watch, CutsALargeSnapshotIntoChunksUnderOneMebibyte) {
  const ModelWorld model = RandomModel({.size = 5000, .max_data = 4096});
  ASSERT_OK(model.PutInto(world_));
  const auto reader =
      Open(R"(world: "arena" options { columns { data: true } } views { circle { radius: inf } })");
  Ids entered;
  for (v1::ViewsResponse chunk; !chunk.ends_round();) {
    ASSERT_TRUE(reader->Read(&chunk));
    EXPECT_LT(chunk.ByteSizeLong(), 1 << 20);
    for (const uint64_t id : chunk.entered().ids()) entered.push_back(id);
  }
  EXPECT_EQ(entered, IdsIn(world_));
  context_.TryCancel();
}

TEST_F(Watch, RefusesRoundsOnRequest) {
  const grpc::Status status = Open(R"(world: "arena" options { on_request: true })")->Finish();
  EXPECT_EQ(status.error_code(), grpc::INVALID_ARGUMENT);
  EXPECT_THAT(status.error_message(), testing::HasSubstr("StreamViews"));
}

TEST(MalformedRounds, AreRefused) {
  const auto counts = [](int leaves, int enters, int moves) {
    return "views: 0 leave_counts: " + std::to_string(leaves) +
           " enter_counts: " + std::to_string(enters) + " move_counts: " + std::to_string(moves);
  };
  // Applies `text` to a view that holds entity 5.
  const auto apply = [&](const std::string& text) {
    internal::ViewCopies copies({.tags = true});
    absl::Status status;
    for (const std::string& round : {counts(0, 1, 0) + " entered { ids: 5 }", text}) {
      internal::WireRound wire;
      status.Update(wire.Append(Parse<v1::ViewsResponse>(round)));
      if (status.ok()) status = copies.Apply(wire);
    }
    return status;
  };
  EXPECT_OK(apply(counts(0, 0, 1) + " moved { ids: 5 } tags_rows: 0 tags: 1"));
  for (const std::string& round : {
           std::string("views: 0"),
           std::string("crossed_views: 0 crossed { ids: 6 }"),
           std::string("crossed_views: 0 crossed_counts: 2 crossed { ids: 6 }"),
           counts(0, 2, 0) + " entered { ids: 6 }",
           counts(0, 1, 0) + " entered { ids: 5 }",
           counts(0, 2, 0) + " entered { ids: [7, 6] }",
           counts(0, 1, 0) + " entered { string_ids: 'a' }",
           counts(1, 0, 0) + " left { ids: 5 }",
           counts(1, 0, 0) + " left { ids: 6 } gone: true",
           counts(0, 0, 1) + " moved { ids: 6 }",
           counts(0, 0, 1) + " moved { ids: 5 } tags_rows: 1 tags: 1",
           counts(0, 0, 1) + " moved { ids: 5 } data_rows: 0",
       }) {
    EXPECT_THAT(apply(round), Fails(Code::kInternal, "malformed")) << round;
  }
}

}  // namespace
}  // namespace nearfield::test
