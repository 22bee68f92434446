"""Files that import and replay must refuse, by naming the cause and before changing anything."""

import bz2
import gzip
import lzma

from command_line import FilesTest, point


class BadFiles(FilesTest):
    def test_a_bad_value_is_named_by_line_and_column(self):
        self.assertRefused({
            "x,y\n1,2\nnan,2\n3,4\n": 'line 3, column 1 ("x"): "nan" is not a finite number',
            "x,y\n1,2 m\n": 'line 2, column 2 ("y"): "2 m" is not',
            "x,y\n1,\n": 'line 2, column 2 ("y"): the cell is empty',
            "x,y\n1,2\n#N/A,#N/A\n": 'line 3, column 1 ("x"): "#N/A" is not',
            "x,y\n1,2e15\n": 'line 2, column 2 ("y"): "2e15" is out of range',
            "id,x,y\n,1,2\n": 'line 2, column 1 ("id"): the id is empty',
            "id,x,y\n" + "a" * 129 + ",1,2\n": "has 129 bytes",
            b"id,x,y\ncaf\xe9,1,2\n": r'line 2, column 1 ("id"): "caf\xe9" is not UTF-8',
            "x,y,tags\n1,2,cafe\n": 'line 2, column 3 ("tags"): "cafe" is not a 64-bit mask',
            "x,y,data\n1,2," + "a" * 4097: "the data has 4097 bytes",
            "x,y,data\n1,2,base64:!\n": "is not valid base64",
            "x,y,ttl\n1,2,-1\n": 'line 2, column 3 ("ttl"): "-1" is out of range',
            "minx,miny,maxx,maxy\n0,5,1,4\n": 'line 2, column 4 ("maxy"): "4" is below',
            "x,y,minx,miny,maxx,maxy\n1,1,0,0,2,2\n": "both a point and a box",
        })

    def test_lines_are_counted_as_an_editor_counts_them(self):
        self.assertRefused({'\r\nnote,x,y\r\n"a\r\nb",1,2\r\n\r\nc,1,?\r\n': "line 6, column 3",
                            "sep=;\rTitle\rx;y\r1;?\r": "line 4, column 2"})

    def test_a_row_of_the_wrong_shape_is_never_guessed_at(self):
        self.assertRefused({
            "x,y\n1,5,2,5\n": "line 2, column 3: the row has 4 cells",
            "id,x,y,z\n1,2,3\n": 'line 2, column 4 ("z"): the row ends after 3 cells',
            'note,x,y\n"a,1,2\nb,3,4\n': "line 2, column 1: a quote is never closed",
            'note,x,y\n"a"b,1,2\n': "line 2, column 1: text follows the closing quote",
            '"note,x,y\na,1,2\n': "line 1, column 1: a quote is never closed",
        })
        self.assertRefused({"7\n1,2\n": "line 1", '"a"b,1\n1,2\n': "line 1"}, "--columns", "x,y")

    def test_a_missing_or_ambiguous_column_names_the_flag_that_settles_it(self):
        self.assertRefused({
            "a,y\n1,2\n": 'no x among the columns "a", "y"; name it with --x',
            "Title\nBreite;Länge\n1,5;2,5\n": 'among the columns "Breite", "Länge"',
            "1,2\n3,4\n": "--columns",
            "x~y\n1~2\n": "--separator",
            "x,lon,y\n1,2,3\n": 'both "x" and "lon" could be the x column; choose with --x',
        })
        self.assertRefused({"x,y\n1,2\n": 'no "east" among the columns'}, "--x", "east")
        self.assertRefused({"x,y\n1,2\n": 'line 1, column 1 ("x"): "x" looks like a header',
                            "1,2\nx,y\n": "leave out --columns",
                            '{"x": 1, "y": 2}': "leave out --columns"}, "--columns", "x,y")
        self.assertRefused({"x,y\n1,2\n": "--frame", "t,step,x,y\n1,1,1,2\n": "--frame"},
                           command="replay")

    def test_a_spreadsheets_units_and_totals_are_no_entities(self):
        self.assertRefused({
            "x,y\nm,m\n1,2\n": "line 2, column 1: the row has no numbers",
            "name,x,y\na,1.25,2\nb,3,4\nTotal,4.3,6\n": 'line 4, column 1: the row "Total" adds up',
        })
        self.assertEqual(len(self.imported("name,x,y\na,1,1\nb,2,2\nc,3,3\nTotal,4,4\n")), 4)

    def test_another_kind_of_file_is_called_what_it_is(self):
        self.assertRefused({
            "": "empty",
            "\ufeff \r\n\n": "empty",
            gzip.compress(b"x,y\n1,2\n"): "zcat",
            b"PK\x03\x04\x14\x00": "workbook",
            '<?xml version="1.0"?><kml/>': "XML",
            '{"type": "Topology", "objects": {}}': "TopoJSON",
            '{"type": "FeatureCollection"}': 'no x and y among the columns "type"',
        })
        table = b"x,y\n1,2\n"
        self.assertRefused({gzip.compress(table): "(gzip compressed data)",
                            bz2.compress(table): "(bzip2 compressed data)",
                            lzma.compress(table): "(XZ compressed data)"})
        for path, cause in {"/no/such.csv": "/no/such.csv: No such file",
                            "/": "Is a directory"}.items():
            self.assertRefused({"": cause}, path=path)

    def test_a_world_that_exists_is_unchanged_however_late_the_bad_row(self):
        world = self.new_name()
        self.ok("world", "create", world, "--bounds", "0,0,10,10", "--wrap")
        file = "frame,id,minx,miny,maxx,maxy\n" + "".join(f"1,{i},1,1,1,1\n" for i in range(20_000))
        for command in ["import", "replay"]:
            for last, cause in {"2,bob,1,1,1,1": "line 20002, column 2.*--ids string",
                                "2,1,1,1,2,2": "line 20002.*only points"}.items():
                run = self.nearfield(command, world, "-", file=file + last)
                self.assertEqual((run.returncode, run.stdout, run.stderr.count("\n")), (1, "", 1))
                self.assertRegex(run.stderr, cause)
        self.assertIn("other type", self.nearfield("import", world, "-", "--ids", "string").stderr)
        self.assertEqual(self.entities(world), [])


class Skipping(FilesTest):
    def skipping(self, file):
        world = self.new_name()
        run = self.nearfield("import", world, "-", "--skip-bad-rows", file=file)
        self.assertEqual(run.returncode, 0, run.stderr)
        return run, self.entities(world)

    def test_bad_rows_are_named_and_keep_their_numbers(self):
        file = 'x,y\n1,2\nn/a,2\n"3"4,5\n6\n7,8\n'
        self.assertRefused({file: "--skip-bad-rows"})
        run, entities = self.skipping(file)
        self.assertEqual(entities, [point(1, 1, 2), point(5, 7, 8)])
        self.assertIn("imported 2 entities and skipped 3 bad rows", run.stdout)
        self.assertRegex(run.stderr, "^.*line 3, column 1.*\n.*line 4, column 1.*\n.*line 5.*\n$")

    def test_the_row_with_the_rarer_decimal_mark_is_the_bad_one(self):
        _, entities = self.skipping('x,y\n"1,5",2\n1.25,2\n2.25,2\n')
        self.assertEqual(entities, [point(2, 1.25, 2), point(3, 2.25, 2)])

    def test_a_skipped_rows_id_does_not_decide_the_type_of_ids(self):
        self.assertIn("integer ids", self.skipping("id,x,y\n1,2,3\nnote,,\n")[0].stdout)

    def test_only_the_first_few_are_named(self):
        run, _ = self.skipping("x,y\n1,2\n" + "?,?\n" * 100)
        self.assertEqual(run.stderr.count("\n"), 21)
        self.assertIn("skipped 80 more", run.stderr)

    def test_a_broken_line_of_json_costs_only_itself(self):
        _, entities = self.skipping('{"x": 1, y}\n{"x": 2, "y": 0}\n{"x": 3, "y":\n'
                                    '{"x": 4, "y": 0}\n[1, 2] oops\n{"x": 5, "y": 0')
        self.assertEqual(entities, [point(2, 2, 0), point(4, 4, 0)])

    def test_what_would_lose_good_rows_cannot_be_skipped(self):
        self.assertRefused({
            'n,x,y\na,1,2\n"b,3,4\nc,5,6\n': "never closed",
            'n,x,y\na,1,2\n"b,3,4\n"c",5,6\n': "text follows",
            '[{"x": 1, "y": 2}, {"x": oops}, {"x": 3, "y": 4}]': "line 1, column 26",
            '[{"x": oops}, {"x": 3, "y": 4},\n{"x": 5, "y": 6}]': "line 1, column 8",
            '{"entities": [{"x": oops}, {"x": 3, "y": 4},\n{"x": 5, "y": 6}]}': "line 1, column 21",
            "x,y\n1,2\n" + "," * 100_001 + "\n3,4\n": "line 3, column 1: the row is too long",
            "x,y\n1,a\n2,b\n": "no row is good; line 2",
        }, "--skip-bad-rows")
