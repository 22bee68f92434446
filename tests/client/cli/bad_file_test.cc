// Files that import and replay must refuse, by naming the cause and before changing anything.

#include <string>
#include <utility>
#include <vector>

#include "tests/client/cli/cli_fixture.h"

namespace nearfield::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class BadFile : public Cli {
 protected:
  // Pairs of a file and part of its error.
  void ExpectRefused(const std::vector<std::pair<std::string, std::string>>& cases,
                     const std::string& command = "import w -") {
    for (const auto& [file, cause] : cases) {
      EXPECT_THAT(Refused(command, file), HasSubstr(cause)) << file;
    }
    EXPECT_THAT(Ids("world list"), IsEmpty());
  }
};

TEST_F(BadFile, ABadValueIsNamedByLineAndColumn) {
  ExpectRefused({
      {"x,y\n1,2\nnan,2\n3,4\n", R"(line 3, column 1 ("x"): "nan" is not a finite number)"},
      {"x,y\n1,2 m\n", R"(line 2, column 2 ("y"): "2 m" is not)"},
      {"x,y\n1,\n", R"(line 2, column 2 ("y"): the cell is empty)"},
      {"x,y\n1,2e15\n", R"(line 2, column 2 ("y"): "2e15" is out of range)"},
      {"x\ty\n1,5\t2\n", R"(line 2, column 1 ("x"): "1,5" has a comma)"},
      {"x,y\n1,2\nx,y\n", R"(line 3, column 1 ("x"): "x" looks like a header)"},
      {"id,x,y\n,1,2\n", R"(line 2, column 1 ("id"): the id is empty)"},
      {"id,x,y\n" + std::string(129, 'a') + ",1,2\n", "has 129 bytes"},
      {"id,x,y\ncaf\xE9,1,2\n", R"(line 2, column 1 ("id"): "caf\xe9" is not UTF-8)"},
      {"x,y,tags\n1,2,cafe\n", R"(line 2, column 3 ("tags"): "cafe" is not a 64-bit mask)"},
      {"x,y,data\n1,2," + std::string(4097, 'a'), "the data has 4097 bytes"},
      {"x,y,data\n1,2,base64:!\n", "is not valid base64"},
      {"x,y,ttl\n1,2,-1\n", R"(line 2, column 3 ("ttl"): "-1" is out of range)"},
      {"minx,miny,maxx,maxy\n0,5,1,4\n", R"(line 2, column 4 ("maxy"): "4" is below)"},
      {"x,y,minx,miny,maxx,maxy\n1,1,0,0,2,2\n", "both a point and a box"},
  });
}

TEST_F(BadFile, LinesAreCountedAsAnEditorCountsThem) {
  ExpectRefused({{"\r\nnote,x,y\r\n\"a\r\nb\",1,2\r\n\r\nc,1,?\r\n", "line 6, column 3"}});
}

TEST_F(BadFile, ARowOfTheWrongShapeIsNeverGuessedAt) {
  ExpectRefused({
      {"x,y\n1,5,2,5\n", "line 2, column 3: the row has 4 cells"},
      {"id,x,y,z\n1,2,3\n", R"(line 2, column 4 ("z"): the row ends after 3 cells)"},
      {"note,x,y\n\"a,1,2\nb,3,4\n", "line 2, column 1: a quote is never closed"},
      {"note,x,y\n\"a\"b,1,2\n", "line 2, column 1: text follows the closing quote"},
  });
}

TEST_F(BadFile, AMissingOrAmbiguousColumnNamesTheFlagThatSettlesIt) {
  ExpectRefused({
      {"a,y\n1,2\n", R"(no x among the columns "a", "y"; name it with --x)"},
      {"1,2\n3,4\n", "--columns"},
      {"x,lon,y\n1,2,3\n", R"(both "x" and "lon" could be the x column; choose with --x)"},
  });
  ExpectRefused({{"x,y\n1,2\n", R"(no "east" among the columns)"}}, "import w - --x east");
  ExpectRefused({{"x,y\n1,2\n", "leave out --columns"}}, "import w - --columns x,y");
  ExpectRefused({{"x,y\n1,2\n", "--frame"}}, "replay w -");
}

TEST_F(BadFile, ASpreadsheetsTitleAndTotalsAreNoEntities) {
  ExpectRefused({
      {"Report,,\n\nname,x,y\na,1,2\n", "the header is on line 3"},
      {"sep=,\nx,y\n1,2\n", "the header is on line 2"},
      {"name,x,y\na,1.25,2\nb,3,4\nTotal,4.3,6\n", R"(line 4, column 1: the row "Total" adds up)"},
  });
  EXPECT_THAT(Ok("import w -", "name,x,y\na,1,1\nb,2,2\nc,3,3\nTotal,4,4\n"),
              HasSubstr("imported 4 entities"));
}

TEST_F(BadFile, AnotherKindOfFileIsCalledWhatItIs) {
  ExpectRefused({
      {"", "empty"},
      {"x;y\n1,5;2,5\n", "semicolons"},
      {"x|y\n1|2\n", "bars"},
      {"x y\n1 2\n", "no comma or tab"},
      {"Towns of the world\nx,y\n1,2\n", "title"},
      {std::string("\xFF\xFEx\0,\0y\0", 8), "UTF-16"},
      {R"({"type": "FeatureCollection"})", "JSON"},
  });
  ExpectRefused({{"", "/no/such.csv: No such file"}}, "import w /no/such.csv");
  ExpectRefused({{"", "Is a directory"}}, "import w /");
}

TEST_F(BadFile, AWorldThatExistsIsUnchangedHoweverLateTheBadRow) {
  Ok("world create w --bounds 0,0,10,10 --wrap");
  std::string file = "frame,id,minx,miny,maxx,maxy\n";
  for (int i = 0; i < 20'000; ++i) file += "1," + std::to_string(i) + ",1,1,1,1\n";
  for (const char* command : {"import w -", "replay w -"}) {
    EXPECT_THAT(Refused(command, file + "2,bob,1,1,1,1\n"),
                AllOf(HasSubstr("line 20002, column 2"), HasSubstr("--ids string")));
    EXPECT_THAT(Refused(command, file + "2,1,1,1,2,2\n"),
                AllOf(HasSubstr("line 20002"), HasSubstr("only points")));
  }
  EXPECT_THAT(Ids("export w"), IsEmpty());
}

}  // namespace
}  // namespace nearfield::test
