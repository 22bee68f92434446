#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <string>

#include "tests/client/cli/cli_fixture.h"

namespace nearfield::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;

class Import : public Cli {
 protected:
  // The entities that `file` gives a new world, as exported rows without the header.
  std::string Imported(const std::string& file, const std::string& flags = "") {
    Ok("import w - " + flags, file);
    const std::string exported = Ok("export w");
    Ok("world drop w");
    return exported.substr(exported.find('\n') + 1);
  }
};

TEST_F(Import, SaysHowItUnderstoodTheFile) {
  EXPECT_EQ(Ok("import w -", "name,lat,lng\nOslo,59.9,10.7\nLima,-12,-77\n"),
            "created world \"w\" with integer ids, on the Earth\n"
            "imported 2 entities (id from the row number, x from \"lng\", y from \"lat\"; "
            "passed over \"name\")\n");
  EXPECT_THAT(Ids("query w --circle -77,-12,0"), ElementsAre("2"));
}

TEST_F(Import, ReadsOneTableHoweverItWasSaved) {
  for (const char* file : {
           "id,x,y\n1,1.5,-2\n2,30,4\n",
           "id,x,y\r\n1,1.5,-2\r\n2,30,4",
           "id,x,y\r1,1.5,-2\r2,30,4\r",
           "\xEF\xBB\xBFid,x,y\n1,1.5,-2\n2,30,4\n",
           "id\tnote\tx\ty\n1\t5\" nail, bent\t1.5\t-2\n2\t\t30\t4\n",
           "\n\nid,x,y\n\n1,1.5,-2\n,,\n2,30,4\n\n",
           "ID , X (m) , Y (m)\n 1 , 1.5 , -2\n 2 , +30 , 4\n",
           "\"id\",\"x\",\"y\"\n\"1\",\"1.5\",\"-2\"\n\"2\",\"30\",\"4\"\n",
           "y,note,x,id\n-2,\"a, \"\"b\"\"\nc\",1.5,1\n4,caf\xE9,30,2\n",
           "id,x,y,,\n1,1.5,-2,,\n2,30,4\n",
           "id,x,y\n1.0,15e-1,-2.0\n2.000e+00,3E1,4.\n",
           "Longitude,Latitude\n1.5,-2\n30,4\n",
       }) {
    EXPECT_EQ(Imported(file), "1,1.5,-2,,,,,,,\n2,30,4,,,,,,,\n") << file;
  }
}

TEST_F(Import, FlagsChooseAndPassOverColumns) {
  EXPECT_EQ(Imported("n,a,b,x,kind,note,life\n5,1,2,9,0x3,hi,900\n",
                     "--id n --x a --y b --tags kind --data note --ttl life"),
            "5,1,2,,,,,3,hi,900\n");
  EXPECT_EQ(Imported("id,x,y,tags\nq,1,2,cafe\n", "--ignore id,tags"), "1,1,2,,,,,,,\n");
  EXPECT_EQ(Imported("7,skip,1,2\n", "--columns id,,y,x"), "7,2,1,,,,,,,\n");
}

TEST_F(Import, ReadsBoxes) {
  EXPECT_EQ(Imported("xmin,ymin,xmax,ymax\n1,2,3,4\n"), "1,,,1,2,3,4,,,\n");
}

TEST_F(Import, OneIdThatIsNoIntegerMakesThemAllStringsAsWritten) {
  EXPECT_THAT(Ok("import w -", "id,x,y\n7,0,0\n007,0,0\n7.0,0,0\n"),
              HasSubstr("with string ids, such as \"007\""));
  EXPECT_THAT(Ids("export w"), ElementsAre("007", "7", "7.0"));
}

TEST_F(Import, AddsToAWorldThatExistsAndKeepsColumnsThatTheFileLacks) {
  Ok("world create w --ids string");
  Ok("put w 1 0,0 --tags 4");
  Ok("put w other 0,0");
  EXPECT_EQ(Ok("import w -", "x,y\n5,6\n"), "imported 1 entity (id from the row number, x, y)\n");
  EXPECT_THAT(Ok("export w"), EndsWith("\n'1,5,6,,,,,4,,\nother,0,0,,,,,,,\n"));
}

TEST_F(Import, WarnsOfRepeatedIdsAndKeepsTheLast) {
  const Finished run = Run("import w -", "id,x,y\n1,0,0\n2,0,0\n1,5,5\n");
  EXPECT_EQ(run.exit_code, 0);
  EXPECT_THAT(run.out, HasSubstr("imported 2 entities"));
  EXPECT_THAT(run.err, HasSubstr("1 row repeats an earlier id"));
  EXPECT_THAT(Ids("query w --circle 5,5,0"), ElementsAre("1"));
}

TEST_F(Import, AFileLargerThanAnyOneRequestArrivesWhole) {
  std::string file = "id,x,y,min_x,min_y,max_x,max_y,tags,data,ttl\n";
  for (int i = 0; i < 5000; ++i) {
    file += std::to_string(i) + ",1,2,,,,,," + std::string(4096, 'a' + i % 26) + ",\n";
  }
  Ok("import w -", file);
  EXPECT_TRUE(Ok("export w") == file);
}

TEST_F(Import, ShowsAProgressBarOnATerminalAndErasesIt) {
  const int screen = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  ASSERT_EQ(unlockpt(screen), 0);
  const int terminal = open(ptsname(screen), O_RDWR | O_NOCTTY | O_CLOEXEC);
  Command command = InShell(R"(TERM=xterm "$@" 2>&3)", "import w -", "x,y\n1,2\n");
  command.descriptor_3 = terminal;
  EXPECT_THAT(RunProgram(command).out, HasSubstr("imported 1 entity"));
  close(terminal);

  std::string shown;
  std::array<char, 1024> block{};
  for (ssize_t size = 0; (size = read(screen, block.data(), block.size())) > 0;) {
    shown.append(block.data(), size);
  }
  close(screen);
  EXPECT_THAT(shown, AllOf(HasSubstr("\rimporting [###"), HasSubstr("100%"), EndsWith("\r\x1b[K")));
}

}  // namespace
}  // namespace nearfield::test
