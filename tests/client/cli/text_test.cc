// Users' bytes stay mere text wherever they are printed, and survive export and import.

#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <random>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "nlohmann/json.hpp"
#include "tests/client/cli/cli_fixture.h"

namespace nearfield::test {
namespace {

using ::nlohmann::json;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

class Text : public Cli {
 protected:
  Text() { Ok("world create w --ids string"); }
};

TEST_F(Text, ControlCharactersNeverReachATerminal) {
  const std::string hostile = "a\x1b[2J\r\n\x07\u009b\xE2\x80\xAEz";
  Ok({"put", "w", hostile, "0,0", "--data", hostile});
  Ok("put w plain 0,0");
  std::string printed = Refused({"query", "w", "--around", hostile + "?", "--radius", "1"}) +
                        Refused({"world", "show", hostile}) + Refused({"import", "w", hostile}) +
                        Misused({hostile, "w"});
  for (const std::string format : {"table", "json", "csv", "ids"}) {
    printed += Ok("export w --format " + format) + Ok("neighbors w --radius 1 --format " + format);
  }
  for (const char* raw : {"\x1b", "\r", "\x07", "\u009b", "\xE2\x80\xAE"}) {
    EXPECT_THAT(printed, Not(HasSubstr(raw)));
  }
  EXPECT_THAT(Ids("export w"), ElementsAre(R"(a\x1b[2J\r\n\x07\xc2\x9b\xe2\x80\xaez)", "plain"));
}

TEST_F(Text, JsonReadsBackAsTheSameText) {
  const std::string text = "\"\\/\n\t\x01\x7f é\u2028😀";
  Ok({"put", "w", text, "0,0", "--data", text});
  Ok({"put", "w", "bytes", "0,0", "--data", "\xff\xfe"});
  const json entities = json::parse(Ok("export w --format json")).at("entities");
  EXPECT_EQ(entities.at(0).at("id"), text);
  EXPECT_EQ(entities.at(0).at("data"), text);
  EXPECT_EQ(entities.at(1).at("data_base64"), "//4=");
  const json neighbors = json::parse(Ok("neighbors w --k 1 --format json")).at("neighbors");
  EXPECT_EQ(neighbors.at("bytes").at(0), text);
  EXPECT_EQ(neighbors.at(text).at(0), "bytes");
}

TEST_F(Text, NoCellIsAFormula) {
  Ok({"put", "w", "=1+1", "-1,0", "--data", "@SUM(A1)"});
  Ok({"put", "w", "a;=2", "0,0", "--data", " -3"});
  Ok({"put", "w", "b", "0,0", "--data", "\t=4"});
  EXPECT_THAT(Ok("export w"), EndsWith("\n'=1+1,-1,0,,,,,,'@SUM(A1),\n"
                                       "\"a;=2\",0,0,,,,,,' -3,\n"
                                       "b,0,0,,,,,,base64:CT00,\n"));
  EXPECT_THAT(Ok("neighbors w --k 1 --format csv"), HasSubstr("\n'=1+1,\"a;=2\"\n"));
}

TEST_F(Text, StringIdsThatLookLikeIntegersComeBackAsStrings) {
  Ok("put w 10 0,0");
  Ok("put w 9 0,0");
  Ok("import copy -", Ok("export w"));
  EXPECT_THAT(Ids("export copy"), ElementsAre("10", "9"));
}

TEST_F(Text, AnExportedEntityIsNeverTakenForARowOfTotals) {
  Ok("put w a 1,1");
  Ok("put w b 2,2");
  Ok("put w total 3,3");
  Ok("import copy -", Ok("export w"));
  EXPECT_THAT(Ids("export copy"), ElementsAre("a", "b", "total"));
}

std::string AwkwardText(std::mt19937_64& random) {
  constexpr std::array kPieces = {"'", "\"", ",", ";",  " ", "\t",      "\n", "\r",   "\\",    "=",
                                  "-", "7",  "0", ".0", "a", "base64:", "é",  "\x1b", "\uFEFF"};
  std::string text;
  for (auto count = 1 + random() % 4; count > 0; --count)
    text += kPieces[random() % kPieces.size()];
  return text;
}

double AnyCoordinate(std::mt19937_64& random) {
  const double fraction = std::uniform_real_distribution<double>(-1, 1)(random);
  return std::ldexp(fraction, 48 - static_cast<int>(random() % (random() % 8 == 0 ? 1120 : 70)));
}

// The world is filled through base64 and 17 digits, and read through JSON, so that neither side of
// the comparison depends on the way that export spells its cells.
TEST_F(Text, ExportThenImportGivesExactlyTheSameEntities) {
  std::mt19937_64 random(1);
  std::map<std::string, json> entities;
  std::string file = "id,x,y,min_x,min_y,max_x,max_y,tags,data,ttl\n";
  while (entities.size() < 3000) {
    const std::string id = AwkwardText(random);
    if (entities.contains(id)) continue;
    const double x = AnyCoordinate(random);
    const double y = AnyCoordinate(random);
    const uint64_t tags = random() | 1;
    const double ttl = 1000 + static_cast<double>(random() % 1000) / 7;
    json& entity = entities[id] = {{"id", id}, {"tags", absl::StrCat(tags)}, {"ttl", ttl}};
    absl::StrAppend(&file, "base64:", absl::Base64Escape(id));
    if (random() % 4 == 0) {
      entity.update({{"min_x", x}, {"min_y", y}, {"max_x", x + 1}, {"max_y", y}});
      absl::StrAppendFormat(&file, ",,,%.17g,%.17g,%.17g,%.17g", x, y, x + 1, y);
    } else {
      entity.update({{"x", x}, {"y", y}});
      absl::StrAppendFormat(&file, ",%.17g,%.17g,,,,", x, y);
    }
    std::string data = AwkwardText(random);
    if (random() % 4 == 0) {
      entity["data_base64"] = absl::Base64Escape(data.append("\0\xff", 2));
    } else {
      entity["data"] = data;
    }
    absl::StrAppendFormat(&file, ",%d,base64:%s,%.17g\n", tags, absl::Base64Escape(data), ttl);
  }
  Ok("import w -", file);
  Ok("import copy -", Ok("export w"));

  const json copy = json::parse(Ok("export copy --format json")).at("entities");
  ASSERT_EQ(copy.size(), entities.size());
  size_t row = 0;
  for (const auto& [id, entity] : entities) ASSERT_EQ(copy.at(row++), entity);
}

}  // namespace
}  // namespace nearfield::test
