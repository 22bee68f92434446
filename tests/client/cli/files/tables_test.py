"""Delimited text, as people and their programs save it."""

from command_line import FilesTest, area, box, place, point

TWO = [point(1, 1.5, -2), point(2, 1234.5, 4)]


class Layout(FilesTest):
    def test_any_separator_is_found(self):
        self.assertAllGive(TWO, [
            "id;x;y\n1;1.5;-2\n2;1234.5;4\n",
            "id|x|y\n1|1.5|-2\n2|1234.5|4\n",
            "  id    x \t y\n   1  1.5  -2  \n   2 1234.5 4\n",
            '"id" "name" "x" "y"\n1 "New York, NY" 1.5 -2\n2 "" 1234.5 4\n',
            "# id x y\n1 1.5 -2\n# a remark\n2 1234.5 4\n",
            "name, full;id;x;y\nSmith, Bob, Jr;1;1.5;-2\na,b;2;1234.5;4\n",
            "\tx\ty\tid\n0\t1.5\t-2\t1\n1\t1234.5\t4\t2\n",
            "sep=:\nid:x:y\n1:1.5:-2\n2:1234.5:4\n",
            '"sep=;"\r\nid;x;y\r\n1;1.5;-2\r\n2;1234.5;4\r\n',
        ])
        self.assertAllGive(TWO, ["id~x~y\n1~1.5~-2\n2~1234.5~4\n"], "--separator", "~")

    def test_spaces_and_tabs_may_mix(self):
        self.assertAllGive(TWO, ['id x y\t\n"1"\t1.5 -2\t\r\n\t2 1234.5\t\t"4" '])
        self.assertEqual(self.imported('x y data\n1\t2 "a\t b"\n'),
                         [point(1, 1, 2, data="a\t b")])

    def test_a_long_line_is_one_line_wherever_its_end_falls(self):
        file = "x,y,note\r\n" + "".join(f"1,2,{'n' * size}\r\n" for size in range(4080, 4100))
        self.assertEqual(len(self.imported(file + f'1,2,"{"n," * 200_000}"')), 21)
        self.assertRefused({file + "1,?,": "line 22, column 2"})

    def test_what_surrounds_the_table_is_passed_over(self):
        table = "id,x,y\n1,1.5,-2\n2,1234.5,4\n"
        self.assertAllGive(TWO, [
            "Towns by lat and lon\n\n" + table,
            "Report,,\nExported,2024-01-02,\nRows,2,\n,,\n" + table,
            '"Big" towns; all\tof them\n' + table,
            ",position,position\n" + table,
            "[Export]\n" + table,
            "```csv\n" + table + "```\n",
            "# made by hand\n" + table + "# the end\n\x1a",
            "id,x,y\n1,1.5,-2\n\ufeffid,x,y\n2,1234.5,4\n",
        ])

    def test_a_comment_that_lists_the_columns_is_not_the_header(self):
        self.assertAllGive([place(7, 4, 52)], ["# Columns: id, lat, lon\nid,lat,lon\n7,52,4\n"])

    def test_the_plainest_tables_need_no_flag_either(self):
        self.assertAllGive([point(1, 1, 2)], [
            "x|y\n1|2\n",
            "x y\n1 2\n",
            "x,y\n1,2\nx,y\n",
            "sep=,\nx,y\n1,2\n",
            "Towns of the world\nx,y\n1,2\n",
            "Report,,\n\nname,x,y\na,1,2\n",
        ])
        self.assertAllGive([point(1, 1.5, 2)], ["x\ty\n1,5\t2\n", "x;y\n1,5;2,0\n"])
        self.assertAllGive([], ["x,y".encode("utf-16")])

    def test_the_summary_says_what_was_worked_out(self):
        said = self.ok("import", self.new_name(), "-", file="Title\n\nLon;Lat\n1,5;2\n")
        self.assertIn('y from "Lat", starting at line 3, with decimal commas)', said)

    def test_entities_above_the_header_are_no_title(self):
        file = "a,b\n7,8\nx,y\n1,2\n"
        self.assertRefused({file: "line 2 looks like an entity, but the header is on line 3"})
        self.assertEqual(self.imported(file, "--skip-lines", "2"), [point(1, 1, 2)])

    def test_with_no_header_the_separator_is_the_one_that_gives_numbers(self):
        self.assertAllGive(TWO, [
            "1,1.5,-2\n2,1234.5,4\n",
            "1,0;1,5;-2,0\n2,0;1234,5;4,0\n",
            "1\t1,5\t-2\n2\t1234,5\t4\n",
            "1.000e+00 1.500e+00 -2.000e+00\n2.000e+00 1.2345e+03 4.000e+00\n",
            "Walks on campus\n\n1\t1.5\t-2\n2\t1234.5\t4\n",
            "# id x y\n1 1.5 -2\n2 1234.5 4\n",
        ], "--columns", "id,x,y")
        self.assertEqual(self.imported("7;1,5;2,5\n", "--columns", "id,x,y"), [point(7, 1.5, 2.5)])
        self.assertEqual(self.imported("{3F25},1,2\n", "--columns", "id,x,y"),
                         [point("{3F25}", 1, 2)])

    def test_rarer_names_count_only_when_needed(self):
        self.assertAllGive([point(1, 1, 2)], [
            "POINT_X,POINT_Y,x,y,west\n8,9,1,2,7\n",
            "x\u00a0,y\u00a0\n1,2\n",
        ])
        self.assertAllGive([area(1, 1, 2, 3, 4)], ["North,South,East,West\n4,2,3,1\n"])
        self.assertAllGive([box(1, 1, 2, 3, 4)], ["x,y,r,t\n1,2,3,4\n"],
                           "--min-x", "x", "--min-y", "y", "--max-x", "r", "--max-y", "t")
        self.assertEqual(self.imported("step,id,x,y\n2,7,1,1\n1,8,0,0\n", command="replay"),
                         [point(7, 1, 1)])

    def test_ids_stay_as_written(self):
        ids = ["#1", "+7", "007", "1,0", "1.23457E+18", "18446744073709551616", "1e5", "a b"]
        file = "id,x,y\n" + "".join(f'"{id}",0.5,0\n' for id in ids)
        self.assertEqual([entity["id"] for entity in self.imported(file)], ids)
        self.assertEqual(self.imported("id,x,y\n7.0,1,2\n", "--ids", "string")[0]["id"], "7.0")
        self.assertEqual(self.imported("id;x;y\n1.000;1,5;2\n")[0]["id"], "1.000")
        self.assertRefused({"id,x,y\n007,1,2\n": 'line 2, column 1 ("id")'}, "--ids", "int")


class Numbers(FilesTest):
    def test_either_decimal_mark_and_any_thousands(self):
        self.assertAllGive(TWO, [
            "id;x;y\n1;1,5;-2\n2;1234,5;4\n",
            "id;x;y\n1;1,500;-2,000\n2;1.234,5;4\n",
            "id;x;y\n1;1,5;\u22122\n2;1\u00a0234,5;4\n",
            "id;x;y\n1;1.500;-2\n2;1'234.5;4\n",
            'id,x,y\n1,"1,5",-2\n2,"1,2345e3",4\n',
            'id,x,y\n1,1.5,-2\n2,"1,234.5",4\n',
        ])

    def test_what_could_be_thousands_is_never_guessed_at(self):
        self.assertRefused({
            "x;y\n1,234;5\n":
                '"1,234" is 1.234 with --decimal comma, and 1234 with --decimal point',
            "x;y\n1.234;5\n":
                '"1.234" is 1.234 with --decimal point, and 1234 with --decimal comma',
            "x;y\n1.234;5,5\n": "--decimal",
            'x,y\n"1,234",5.5\n': "--decimal",
            "x;y\n47.123.456;5\n": "if it means 47123456, give --decimal comma",
            "x;y\n1.5;2.5\n3,5;4\n": 'line 3, column 1 ("x"): "3,5" has a comma',
        })
        self.assertRefused({"x;y\n7;8\n1,234;5\n": "--decimal"}, "--skip-bad-rows")
        file = "x;y\n1,234;5.678\n"
        self.assertEqual(self.imported(file, "--decimal", "comma"), [point(1, 1.234, 5678)])
        self.assertEqual(self.imported(file, "--decimal", "point"), [point(1, 1234, 5.678)])

    def test_a_point_is_for_decimals_unless_there_are_semicolons(self):
        self.assertAllGive([point(1, 1.234, 5.678)], ["x,y\n1.234,5.678\n", "x\ty\n1.234\t5.678\n"])

    def test_a_mark_that_changes_far_down_the_file_is_found(self):
        self.assertRefused({"x\ty\n" + "1.234\t5.678\n" * 30_000 + "1,5\t2\n": "line 30002"})

    def test_a_stated_mark_allows_only_true_thousands(self):
        self.assertRefused({f"x;y\n{number};1\n": "line 2, column 1" for number in
                            ["1.5", "0.123", "1234.567", "1.23.456", "1,2,3", "1,234.5", "1 2"]},
                           "--decimal", "comma")


class Encodings(FilesTest):
    TEXT = "id,x,y,data\r\nZürich,1,2,€5\r\n"
    ENTITIES = [point("Zürich", 1, 2, data="€5")]

    def test_a_byte_order_mark_settles_the_encoding(self):
        files = [("\ufeff" + self.TEXT).encode(encoding)
                 for encoding in ["utf-8", "utf-8-sig", "utf-16le", "utf-16be", "utf-32le",
                                  "utf-32be"]]
        self.assertAllGive(self.ENTITIES, files)
        self.assertAllGive(self.ENTITIES, files[:3], "--encoding", "windows-1251")

    def test_without_one_the_error_names_the_flag_that_does(self):
        for encoding in ["windows-1252", "utf-16le", "utf-16be"]:
            self.assertRefused({self.TEXT.encode(encoding): "--encoding " + encoding})
            self.assertAllGive(self.ENTITIES, [self.TEXT.encode(encoding)], "--encoding", encoding)
        self.assertAllGive([point("表", 1, 2)], ["id,x,y\n表,1,2".encode("cp932")],
                           "--encoding", "cp932")
        self.assertEqual(self.nearfield("import", "w", "-", "--encoding", "klingon").returncode, 2)

    def test_code_pages_are_read_as_windows_and_dos_save_them(self):
        for encoding, id in ("cp949", "뷁똠\\"), ("cp950", "碁€"), ("cp437", "µ"):
            file = f"id,x,y\r\n{id},1,2\r\n\x1a".encode(encoding)
            self.assertAllGive([point(id, 1, 2)], [file], "--encoding", encoding)

    def test_a_control_byte_does_not_make_a_header_binary(self):
        self.assertAllGive([point(1, 1, 2)], ["id,x,y,no\x07te\n1,1,2,n\n"])
        self.assertRefused({"version https://git-lfs.github.com/spec/v1\n": "git lfs pull"})

    def test_characters_survive_the_edges_of_blocks(self):
        ids = sorted(f"{number}{'😀' * 20}" for number in range(4000))
        file = "id,x,y\n" + "".join(f"{id},0,0\n" for id in ids)
        self.assertEqual([entity["id"] for entity in self.imported(file.encode("utf-16"))], ids)

    def test_damaged_text_is_named_by_line(self):
        good = "x,y\n1,2\n3,45".encode("utf-16")
        self.assertRefused({good[:-1]: "line 3: the text is not valid UTF-16LE",
                            good + b"\x00\xd8a\x00": "line 3"}, "--skip-bad-rows")
