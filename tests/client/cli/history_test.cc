// Frames, moments and copies, and recordings of worlds as they change.

#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "nearfield/client.h"
#include "nlohmann/json.hpp"
#include "tests/client/cli/cli_fixture.h"
#include "tests/client/cpp/expectations.h"
#include "tests/support/tcp_proxy.h"

namespace nearfield::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const std::string kHeader =
    "frame,entities_in_frame,id,x,y,min_x,min_y,max_x,max_y,tags,data,ttl,radius,lifetime,"
    "outline\n";

// A frame in which entity 1 is alone at (x, 0).
std::string Alone(int frame, int x) { return absl::StrCat(frame, ",1,1,", x, ",0,,,,,,,,,,\n"); }
std::string Empty(int frame) { return absl::StrCat(frame, ",0,,,,,,,,,,,,,\n"); }

class History : public Cli {
 protected:
  World Named(const std::string& name) { return Client(server().address()).world(name); }
  nlohmann::json Shown(const std::string& world) const {
    return nlohmann::json::parse(Ok("world show --format json " + world));
  }

  Writer Join(const std::string& world, const std::string& name = "west") {
    Writer worker = Named(world).OpenWriter({.name = name, .worker = true});
    Must(worker.AwaitTick());
    return worker;
  }

  static void Step(Writer& worker, int x) {
    ASSERT_OK(worker.Put(1, {static_cast<double>(x), 0}));
    Must(worker.Commit());
  }

  // Returns once it has printed `text`.
  std::unique_ptr<ChildProcess> Record(const std::string& words, const std::string& text = "\n") {
    auto recorder = std::make_unique<ChildProcess>(CommandFor("record " + words));
    Await(*recorder, text);
    return recorder;
  }

  static void Await(const ChildProcess& recorder, const std::string& text) {
    ASSERT_TRUE(Eventually([&] { return absl::StrContains(recorder.out(), text); }))
        << recorder.err();
  }

  static void ExpectEnd(ChildProcess& recorder, const std::string& frames,
                        const std::string& error = "") {
    const Finished end = recorder.Wait();
    EXPECT_EQ(end.exit_code, error.empty() ? 0 : 1) << end.err;
    EXPECT_THAT(end.err, HasSubstr(error));
    EXPECT_EQ(end.out, kHeader + frames);
  }
};

TEST_F(History, EveryReadTakesAMoment) {
  Ok("world create w --history 3600");
  Ok("put w 1 0,0 --frame 1");
  Ok("put w 2 0,0 --frame 1");
  Ok("put w 1 10,0 --frame 2");
  Ok("remove w 2 --frame 3");
  EXPECT_THAT(Ok("get w 1 --format csv --at 1,2,0.25"), HasSubstr("\n1,2.5,0,"));
  EXPECT_THAT(Ids("query w --circle 0,0,1 --at 1"), ElementsAre("1", "2"));
  EXPECT_THAT(Ids("export w --at 2"), ElementsAre("1", "2"));
  EXPECT_THAT(Ids("neighbors w --radius 1 --at 1"), ElementsAre("1", "2"));
  EXPECT_THAT(Ids("overlaps w --at 1"), ElementsAre("1", "2"));
  EXPECT_THAT(Ids("overlaps w --at 2"), IsEmpty());
  EXPECT_THAT(Ids("export w --ago 0"), ElementsAre("1"));
  EXPECT_THAT(Refused("export w --at 4"), HasSubstr("3"));
  Refused("export w --ago 9999");

  nlohmann::json shown = Shown("w");
  EXPECT_EQ(shown["history"], 3600);
  EXPECT_EQ(shown["oldest_frame"], 1);
  EXPECT_EQ(shown["newest_frame"], 3);
  EXPECT_GT(shown["history_kept"], 0);
}

TEST_F(History, WhatCannotWorkSaysWhy) {
  Ok("world create w");
  for (const char* line : {"put w 1 0,0 --frame 1", "get w 1 --at 1", "record w"})
    EXPECT_THAT(Refused(line), HasSubstr("history"));
  for (const char* at : {"1.5", "-1", "1,2", "1,2,x", "9007199254740993"})
    EXPECT_THAT(Misused({"get", "w", "1", "--at", at}), HasSubstr("7,8,0.25"));
  EXPECT_THAT(Misused("get w 1 --ago nan"), HasSubstr("0 or more"));
  EXPECT_THAT(Misused("get w 1 --at 1 --ago 1"), HasSubstr("excludes"));
  EXPECT_THAT(Misused("get w 1 --at 1 --tick 1"), HasSubstr("excludes"));
  EXPECT_THAT(Misused("remove w 1 --frame 0.5"), HasSubstr("2^53"));
  EXPECT_THAT(Misused("record w --format geojson"), HasSubstr("csv, tsv or jsonl"));
}

TEST_F(History, ACopyGoesItsOwnWay) {
  Ok("import w -", "id,x,y\n1,0,0\n");
  EXPECT_EQ(Ok("world copy w fork"), "copied world \"w\" to \"fork\"\n");
  Ok("put fork 2 0,0");
  EXPECT_THAT(Refused("world copy w fork"), HasSubstr("already"));
  EXPECT_THAT(Ids("export fork"), ElementsAre("1", "2"));
  EXPECT_THAT(Ids("export w"), ElementsAre("1"));
}

TEST_F(History, AnInterruptedRecordingHasEveryTickSoFar) {
  Ok("world create w --stepped 1");
  const auto recorder = Record("w");
  Writer worker = Join("w");
  Must(worker.Commit());
  recorder->Signal(SIGSTOP);
  std::string frames = Empty(1);
  for (int tick = 2; tick <= 20; ++tick) {
    Step(worker, tick);
    frames += Alone(tick, tick);
  }
  recorder->Signal(SIGINT);
  recorder->Signal(SIGCONT);
  ExpectEnd(*recorder, frames);
  EXPECT_EQ(Ok("record w --until 20"), kHeader + Alone(20, 20));
  EXPECT_THAT(Refused("record w --until 19"), HasSubstr("already at tick 20"));
}

TEST_F(History, ARecordingStaysWholeWhenItsWorldGoes) {
  Ok("world create w --stepped 1");
  Writer worker = Join("w");
  Step(worker, 7);
  const auto recorder = Record("w", Alone(1, 7));
  Ok("world drop w");
  ExpectEnd(*recorder, Alone(1, 7), "the recording ends with tick 1: ");
}

TEST_F(History, AfterACutARecordingCatchesUpOrNamesTheGap) {
  for (const std::string world : {"kept", "plain"}) {
    Ok("world create --stepped 1 " + world + (world == "kept" ? " --history 3600" : ""));
    Writer worker = Join(world);
    Step(worker, 1);
    TcpProxy proxy(server().address());
    const auto recorder = Record(world + " --until 4 --server " + proxy.address(), Alone(1, 1));
    recorder->Signal(SIGSTOP);
    proxy.Block();
    for (int tick = 2; tick <= 4; ++tick) Step(worker, tick);
    proxy.Unblock();
    recorder->Signal(SIGCONT);
    if (world == "plain") {
      ExpectEnd(*recorder, Alone(1, 1), "ticks 2 to 3 were missed");
    } else {
      ExpectEnd(*recorder, Alone(1, 1) + Alone(2, 2) + Alone(3, 3) + Alone(4, 4));
    }
  }
}

TEST_F(History, ALiveWorldIsRecordedFromItsFirstStampToItsNewest) {
  Ok("world create w --history 3600");
  const auto recorder = Record("w");
  Ok("put w 1 5,0 --frame 5");
  Ok("remove w 1 --frame 7");
  Ok("put w 1 8,0 --frame 8");
  Await(*recorder, Empty(7));
  recorder->Signal(SIGTERM);
  ExpectEnd(*recorder, Alone(5, 5) + Alone(6, 5) + Empty(7) + Alone(8, 8));

  Ok("world create again --history 3600");
  Ok("replay again -", recorder->out());
  for (const std::string frame : {"5", "6", "7", "8"})
    EXPECT_EQ(Ok("export again --at " + frame), Ok("export w --at " + frame));
}

TEST_F(History, ALiveRecordingFailsRatherThanGoWrong) {
  for (const auto& [harm, error] : {std::pair("put w 2 0,0 --frame 1", "taken as finished"),
                                    std::pair("world clear w", "cleared")}) {
    Ok("world create w --history 3600");
    Ok("put w 1 1,0 --frame 1");
    const auto recorder = Record("w");
    Ok("put w 1 2,0 --frame 2");
    Await(*recorder, Alone(1, 1));
    Ok(harm);
    ExpectEnd(*recorder, Alone(1, 1), error);
    Ok("world drop w");
  }

  Ok("world create w --history 0.05");
  Ok("put w 1 1,0 --frame 1");
  const auto recorder = Record("w");
  recorder->Signal(SIGSTOP);
  uint64_t frame = 1;
  ASSERT_TRUE(Eventually([&] {
    Must(Named("w").Update(Batch().SetFrame(++frame).Put(1, {0, 0})));
    return Shown("w")["oldest_frame"] > 2;
  }));
  recorder->Signal(SIGCONT);
  ExpectEnd(*recorder, "", "frame 1 has gone");
}

TEST_F(History, EachTickOfEveryKindOfWorldReplaysToItsChecksum) {
  const Polygon triangle = Polygon::FromRing({{0, 0}, {4, 0}, {0, 3}});
  for (const std::string space : {"", "--3d", "--earth"}) {
    const bool volume = space == "--3d";
    const auto at = [&](double x) { return volume ? Point{x, 0.1, -x} : Point{x, 0.1}; };
    Ok("world create w --ids string --fields hp,frame --history 3600 --stepped 1 " + space);
    Writer worker = Join("w");
    std::vector<uint64_t> checksums;
    const auto commit = [&] { checksums.push_back(Must(worker.Commit()).tick.checksum); };
    commit();
    std::vector<std::pair<std::string, std::unique_ptr<ChildProcess>>> recorders;
    for (const std::string format : {"csv", "tsv", "jsonl"})
      recorders.emplace_back(format, Record("w --until 5 --format " + format, "string"));
    ASSERT_OK(worker.Put("7", at(1),
                         {.tags = 5,
                          .data = "\xff=",
                          .ttl_seconds = 1e6,
                          .own = true,
                          .radius = 2,
                          .lifetime_seconds = 1e6,
                          .fields = {{"hp", -0.5}, {"frame", 3}}}));
    ASSERT_OK(worker.Put("8", Box(at(0), volume ? Point{1, 1, 1} : Point{1, 1})));
    ASSERT_OK(volume ? absl::OkStatus() : worker.Put("9", triangle, {.data = "a,\"b\""}));
    commit();
    ASSERT_OK(worker.Remove("7"));
    for (const char* id : {"7", "8", "9"}) ASSERT_OK(worker.Put(id, at(2)));
    commit();
    ASSERT_OK(worker.RemoveAll({"7", "8", "9"}));
    commit();
    ASSERT_OK(worker.Put("7", at(3)));
    commit();

    const std::string second = Ok("export w --at 2");
    const std::string third = Ok("export w --at 3");
    WorldSettings settings = Must(Named("w").Show()).settings;
    settings.workers = 3;
    const auto checksum = [&] {
      return Must(Named("again").Show()).stepping.value_or(Stepping()).published.checksum;
    };
    for (const auto& [format, recorder] : recorders) {
      SCOPED_TRACE(absl::StrCat(space, " ", format));
      const std::string file = recorder->Wait().out;
      Must(Client(server().address()).CreateWorld("again", settings));
      EXPECT_THAT(Ok("replay again -", file),
                  HasSubstr("as frames with --absent remove, up to tick 5"));
      EXPECT_EQ(checksum(), checksums.back());
      EXPECT_EQ(Ok("export again --at 2"), second);
      EXPECT_EQ(Ok("export again --at 3"), third);
      for (const uint64_t tick : {1, 4})
        EXPECT_THAT(Must(Named("again").Scan({.at = Moment::At(tick)})), IsEmpty());
      Ok("replay again - --until 2", file);
      EXPECT_EQ(checksum(), checksums[1]);

      // Even a recording of nothing gives a new world its space, ids and fields.
      const size_t lines = format == "jsonl" ? 0 : file.find('\n') + 1;
      Ok("replay new -", file.substr(0, file.find('\n', lines) + 1));
      EXPECT_EQ(Must(Named("new").Show()).settings, (WorldSettings{.id_type = IdType::kString,
                                                                   .space = settings.space,
                                                                   .fields = settings.fields}));
      for (const char* world : {"again", "new"}) ASSERT_OK(Named(world).Drop());
    }
    ASSERT_OK(worker.Close());
    ASSERT_OK(Named("w").Drop());
  }
}

TEST_F(History, AReplayTakesOverAWorldWhoseWorkersAreAway) {
  Ok("world create w --stepped 2");
  Writer west = Join("w");
  Writer east = Join("w", "east");
  ASSERT_OK(west.Put(1, {9, 9}, {.tags = 1, .own = true}));
  ASSERT_OK(west.Put(2, {9, 9}, {.own = true}));
  ASSERT_OK(west.EndTick());
  Must(east.Commit());
  Must(west.AwaitTick());
  const std::string file = kHeader + Alone(2, 5);
  EXPECT_THAT(Refused("replay w -", file), HasSubstr("has workers, \"east\", \"west\""));

  Ok("world copy w fork");
  EXPECT_THAT(Ok("replay fork -", file), HasSubstr("up to tick 2, in place of 2 entities"));
  EXPECT_THAT(Ok("export fork"), EndsWith("ttl\n1,5,0,,,,,,,\n"));
  EXPECT_EQ(Shown("fork")["workers"], 2);
  EXPECT_EQ(Shown("fork")["vacancies"], 2);

  // A commit that is still waiting for its tick stays out of the replay's.
  ASSERT_OK(west.Remove(1));
  ASSERT_OK(west.EndTick());
  ASSERT_TRUE(
      Eventually([&] { return Shown("w")["waiting_for"] == nlohmann::json::array({"east"}); }));
  west.Cancel();
  east.Cancel();
  ASSERT_TRUE(
      Eventually([&] { return !absl::StrContains(Shown("w").dump(), "connected\":true"); }));
  Ok("replay w -", file);
  EXPECT_EQ(Shown("w")["checksum"], Shown("fork")["checksum"]);
}

TEST_F(History, AnyFileReplaysAsTicksAndLeavesOtherEntitiesAlone) {
  Ok("world create w --stepped 2");
  Ok("put w 9 0,0");
  const std::string file = "frame,id,x,y\n0.5,1,0,0\n7,2,0,0\n";
  EXPECT_THAT(Ok("replay w -", file), HasSubstr("up to tick 2"));
  EXPECT_THAT(Ids("export w"), ElementsAre("2", "9"));

  ChildProcess slow(CommandFor("replay w - --rate 0.001", file));
  Ok("get w 1 --tick 3");
  slow.Signal(SIGINT);
  EXPECT_THAT(slow.Wait().err, HasSubstr("interrupted after 1 frame"));
  EXPECT_EQ(Shown("w")["vacancies"], 2);
}

TEST_F(History, FramesThatAreNotWholeNumbersAreNotStamped) {
  Ok("world create w --history 3600");
  for (const std::string frame : {"2.5", "-1", "1e16", "2024-01-31"})
    Ok("replay w -", "frame,id,x,y\n" + frame + ",1,0,0\n");
  EXPECT_EQ(Shown("w")["newest_frame"], 0);
}

TEST_F(History, ARecordingIsFramesThoughItLooksLikeTracks) {
  std::string file = kHeader;
  for (int frame = 1; frame <= 20; ++frame)
    absl::StrAppend(&file, frame, ",1,", frame % 2, ",0,0,,,,,,,,,,\n");
  EXPECT_THAT(Ok("replay w -", file), HasSubstr("1 entity in frame 20, as frames"));
}

TEST_F(History, ARecordingThatWasCutOffIsRefused) {
  const std::string file = kHeader + Alone(1, 1) + "2,2,1,5,0,,,,,,,,,,\n";
  EXPECT_THAT(Refused("replay w -", file),
              AllOf(HasSubstr("frame 2 has only 1 of its 2 entities"), HasSubstr("--until")));
  EXPECT_THAT(Refused("replay w -", kHeader + "1,0,1,5,0,,,,,,,,,,\n"), HasSubstr("has an id"));
  EXPECT_THAT(Ids("world list"), IsEmpty());
  Ok("replay w - --until 1", file);
  Ok("replay w - --ignore entities_in_frame", file);
}

}  // namespace
}  // namespace nearfield::test
