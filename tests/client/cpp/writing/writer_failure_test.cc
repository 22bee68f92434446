// What a Writer does with bad rows, a full buffer, and a world or server that goes away.

#include <cmath>
#include <future>
#include <stop_token>
#include <string>
#include <vector>

#include "tests/client/cpp/served_world.h"

namespace nearfield::test {
namespace {

using WriterFailures = ServedWorld;

auto Bad(const char* words) { return Fails(Code::kInvalidArgument, words); }

// Puts entities until the writer refuses, and returns why.
absl::Status PutUntilRefused(Writer& writer) {
  for (uint64_t id = 0;; ++id) {
    if (absl::Status status = writer.Put(id % 10'000, {0, 0}); !status.ok()) return status;
  }
}

TEST_F(WriterFailures, ABadRowIsRefusedAndTheStreamGoesOn) {
  Writer writer = world_.OpenWriter();
  EXPECT_THAT(writer.Put(1, {NAN, 0}), Bad("row 0: x is NaN"));
  EXPECT_THAT(writer.Put(1, {0, -2e15}), Bad("y is -2e+15"));
  EXPECT_THAT(writer.Move(1, Box({0, 0}, {INFINITY, 0})), Bad("max_x is inf"));
  EXPECT_THAT(writer.Put(1, Box({0, 1}, {0, 0})), Bad("max_y"));
  EXPECT_THAT(writer.Set(1, {.data = std::string(4097, 'x')}), Bad("4097 bytes"));
  for (const double ttl : {-1.0, 2e9, std::nan("")}) {
    EXPECT_THAT(writer.Set(1, {.ttl_seconds = ttl}), Bad("ttl_seconds"));
  }
  EXPECT_THAT(writer.Remove("bob"), Bad("has integer ids, but got \"bob\""));

  EXPECT_OK(writer.Put(UINT64_MAX, Box({-1e15, -1e15}, {1e15, 1e15}),
                       {.data = std::string(4096, 'x'), .ttl_seconds = 1e9}));
  EXPECT_OK(writer.Close());
  EXPECT_EQ(IdsIn(world_), Ids{UINT64_MAX});
}

TEST_F(WriterFailures, WhatAWorldCannotHoldIsRefusedBeforeItIsSent) {
  const World torus = Must(client_.CreateWorld(
      "torus", {.bounds = Box({0, 0}, {9, 9}), .wrap = true, .id_type = IdType::kString}));
  Writer writer = torus.OpenWriter();
  EXPECT_THAT(writer.Put("a", Box({0, 0}, {1, 1})), Bad("only points"));
  EXPECT_THAT(writer.Put(7, {0, 0}), Bad("string ids"));
  EXPECT_THAT(writer.Put("", {0, 0}), Bad("empty"));
  EXPECT_THAT(writer.Put(std::string(129, 'a'), {0, 0}), Bad("128 bytes"));
  // A stray continuation, a cut, an overlong form, a surrogate, and one past the last code point.
  for (const char* id : {"\x80", "\xe2\x82", "\xc1\xbf", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    EXPECT_THAT(writer.Put(id, {0, 0}), Bad("UTF-8"));
  }

  const Ids good = {std::string(128, 'a'), "é€\xf4\x8f\xbf\xbf"};
  for (const Id& id : good) EXPECT_OK(writer.Put(id, Box({1, 1}, {1, 1})));
  EXPECT_OK(writer.Close());
  EXPECT_EQ(IdsIn(torus), good);
}

TEST_F(WriterFailures, TheGoodRowsAroundBadOnesAreTaken) {
  const std::vector<uint64_t> ids = {0, 1, 2, 3, 4};
  const std::vector<double> x = {0, NAN, 2, 3, NAN};
  const std::vector<double> y = {0, 1, 2, 3, 4};
  const std::vector<uint32_t> lengths = {1, 2, 0, 3, 1};
  Writer writer = world_.OpenWriter();
  EXPECT_THAT(writer.Put({.ids = ids, .x = x, .y = y, .data = "abbddde", .data_lengths = lengths}),
              Bad("row 1: x is NaN (the first of 2 bad rows)"));
  ASSERT_OK(writer.Flush());
  EXPECT_THAT(Contents(world_), testing::ElementsAre(Record{0, {{0, 0}, {0, 0}}, 0, "a"},
                                                     Record{2, {{2, 2}, {2, 2}}, 0, ""},
                                                     Record{3, {{3, 3}, {3, 3}}, 0, "ddd"}));
}

TEST_F(WriterFailures, ColumnsThatDoNotFitAreRefusedWhole) {
  const std::vector<uint64_t> ids = {1, 2};
  const std::vector<uint64_t> tags = {1};
  const std::vector<double> one = {0};
  const std::vector<double> two = {0, 0};
  const std::vector<uint32_t> lengths = {1, 1};
  Writer writer = world_.OpenWriter();
  EXPECT_THAT(writer.Put({.ids = ids, .x = one, .y = one}), Bad("x has 1"));
  EXPECT_THAT(writer.Put({.x = two, .y = two}), Bad("ids has 0"));
  EXPECT_THAT(writer.Put({.ids = ids, .x = two}), Bad("y has 0"));
  EXPECT_THAT(writer.Put({.ids = ids, .max_x = two, .max_y = two}), Bad("max_x"));
  EXPECT_THAT(writer.Put({.ids = ids, .x = two, .y = two, .max_x = two}), Bad("max_y"));
  EXPECT_THAT(writer.Put({.ids = ids, .x = two, .y = two, .tags = tags}), Bad("tags"));
  EXPECT_THAT(writer.Put({.ids = ids, .ttl_seconds = one}), Bad("ttl_seconds"));
  EXPECT_THAT(writer.Put({.ids = ids, .data = "abc"}), Bad("give data_lengths"));
  EXPECT_THAT(writer.Put({.ids = ids, .data = "abc", .data_lengths = lengths}), Bad("adds up"));
  EXPECT_THAT(writer.Put({.ids = ids, .data_lengths = lengths}), Bad("needs data"));
  EXPECT_THAT(writer.RemoveAll({1, "bob"}), Bad("mixed"));
  EXPECT_OK(writer.Put(EntityColumns{}));
  EXPECT_OK(writer.Close());
  EXPECT_EQ(IdsIn(world_), Ids{});
}

TEST_F(WriterFailures, AnOptionBesideItsReplacementIsRefused) {
  const std::vector<uint64_t> priorities = {1};
  EXPECT_THAT(world_.OpenWriter().RemoveAll({1}, {.priority = 2, .priorities = priorities}),
              Bad("priority or priorities"));
  EXPECT_THAT(world_.Query(kEverywhere, {.filter = {.any_tags = 1}, .filters = {{.no_tags = 2}}}),
              Bad("filter or filters"));
}

TEST_F(WriterFailures, AFullBufferRefusesIfAskedToAndLosesNothing) {
  Writer writer = world_.OpenWriter({.max_buffered_bytes = 50'000, .when_full = WhenFull::kRefuse});
  server_.Pause();
  size_t taken = 0;
  while (writer.Put(taken, {0, 0}).ok()) ASSERT_LT(++taken, 50'000 / 24);
  EXPECT_THAT(writer.Put(taken, {0, 0}), Fails(Code::kResourceExhausted, "max_buffered_bytes"));
  EXPECT_GE(writer.progress().buffered_bytes, 50'000);

  server_.Resume();
  ASSERT_OK(writer.Flush());
  EXPECT_EQ(IdsIn(world_).size(), taken);
  EXPECT_OK(writer.Put(taken, {0, 0}));
}

TEST_F(WriterFailures, AFullBufferBlocksUntilCanceled) {
  Writer writer = world_.OpenWriter({.max_buffered_bytes = 50'000});
  server_.Pause();
  auto blocked = std::async(std::launch::async, [&] { return PutUntilRefused(writer); });
  EXPECT_TRUE(Eventually([&] { return writer.progress().buffered_bytes >= 50'000; }));
  EXPECT_EQ(blocked.wait_for(std::chrono::milliseconds(50)), std::future_status::timeout);
  EXPECT_LT(writer.progress().buffered_bytes, 51'000);
  writer.Cancel();
  EXPECT_THAT(blocked.get(), Fails(Code::kCancelled));
}

TEST_F(WriterFailures, AFlushThatGivesUpLeavesTheChangesOnTheirWay) {
  Writer writer = world_.OpenWriter();
  server_.Pause();
  ASSERT_OK(writer.Put(1, {0, 0}));
  EXPECT_THAT(writer.Flush({.timeout = absl::Milliseconds(10)}), Fails(Code::kDeadlineExceeded));
  std::stop_source source;
  auto flush =
      std::async(std::launch::async, [&] { return writer.Flush({.stop = source.get_token()}); });
  source.request_stop();
  EXPECT_THAT(flush.get(), Fails(Code::kCancelled));

  server_.Resume();
  ASSERT_OK(writer.Flush({.timeout = absl::InfiniteDuration()}));
  EXPECT_EQ(IdsIn(world_), Ids{1});
}

TEST_F(WriterFailures, AClosedWriterTakesNothing) {
  Writer writer = world_.OpenWriter();
  ASSERT_OK(writer.Close());
  EXPECT_THAT(writer.Put(1, {0, 0}), Fails(Code::kFailedPrecondition, "closed"));
  EXPECT_FALSE(MustPutAgain(writer.status()));
  EXPECT_OK(writer.Close());

  writer = world_.OpenWriter();
  server_.Pause();
  ASSERT_OK(writer.Put(1, {0, 0}));
  EXPECT_THAT(writer.Close({.timeout = absl::Milliseconds(10)}), Fails(Code::kDeadlineExceeded));
  EXPECT_THAT(writer.Flush(), Fails(Code::kDeadlineExceeded));
}

TEST_F(WriterFailures, ClearingTheWorldSaysToPutEverythingAgain) {
  Writer busy = world_.OpenWriter();
  Writer idle = world_.OpenWriter();
  ASSERT_OK(busy.Flush());
  ASSERT_OK(idle.Flush());
  auto writing = std::async(std::launch::async, [&] { return PutUntilRefused(busy); });
  EXPECT_TRUE(Eventually([&] { return busy.progress().applied > 2; }));

  EXPECT_OK(world_.Clear().status());
  EXPECT_PRED1(MustPutAgain, writing.get());
  EXPECT_TRUE(Eventually([&] { return MustPutAgain(idle.status()); })) << idle.status();
  EXPECT_EQ(IdsIn(world_), Ids{});

  EXPECT_PRED1(MustPutAgain,
               world_.OpenWriter({.incarnation = idle.progress().incarnation}).Flush());
  EXPECT_OK(world_.OpenWriter().Flush());
}

TEST_F(WriterFailures, DroppingTheWorldBreaksItsWriters) {
  Writer writer = world_.OpenWriter();
  ASSERT_OK(writer.Flush());
  auto writing = std::async(std::launch::async, [&] { return PutUntilRefused(writer); });
  EXPECT_OK(world_.Drop());
  const World successor = Must(client_.CreateWorld("arena"));
  EXPECT_THAT(writing.get(), Fails(Code::kNotFound, "arena"));
  EXPECT_EQ(IdsIn(successor), Ids{});
}

TEST_F(WriterFailures, TheServersRefusalBreaksTheStreamAndSaysWhy) {
  server_.Pause();
  Writer uninformed = client_.world("arena").OpenWriter();
  ASSERT_OK(uninformed.Put("bob", {0, 0}));
  server_.Resume();
  EXPECT_THAT(uninformed.Flush(), Bad("integer ids"));
  EXPECT_THAT(uninformed.Put(1, {0, 0}), Bad("integer ids"));
}

TEST_F(WriterFailures, GivingUpOnADeadServerWakesThoseWhoWait) {
  Writer writer = world_.OpenWriter(
      {.max_buffered_bytes = 50'000, .reconnect_timeout = absl::Milliseconds(50)});
  ASSERT_OK(writer.Flush());
  server_.Pause();
  auto blocked = std::async(std::launch::async, [&] { return PutUntilRefused(writer); });
  EXPECT_TRUE(Eventually([&] { return writer.progress().buffered_bytes >= 50'000; }));
  auto flush = std::async(std::launch::async, [&] { return writer.Flush(); });

  server_.Kill();
  EXPECT_THAT(blocked.get(), Fails(Code::kUnavailable));
  EXPECT_THAT(flush.get(), Fails(Code::kUnavailable));
  EXPECT_THAT(writer.Close(), Fails(Code::kUnavailable));
  EXPECT_GT(writer.EndBatch(), writer.progress().applied);
}

}  // namespace
}  // namespace nearfield::test
