"""Delimited text as people save it, read whole by `input` and row by row by `rows`."""
import csv
import gzip
import io
import json
import random
import re
import resource
import shlex

from support import TslTest

CLEAN = "name,x,n\nJosé,1.5,3\nAnn,-2.25,40\n"
TABLE = {"name": ["José", "Ann"], "x": [1.5, -2.25], "n": [3, 40]}

SAME_TABLE = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned": "name     x   n\nJosé   1.5   3  \n Ann -2.25  40\n",
    "decimal commas": "name;x;n\nJosé;1,5;3\nAnn;-2,25;40\n",
    "decimal commas among spaces": "name x n\nJosé 1,5 3\nAnn -2,25 40\n",
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "every cell quoted": '"name","x","n"\n"José","1.5","3"\n"Ann", "-2.25" ,"40"',
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "a delimiter ends every row": CLEAN.replace("\n", ",\n"),
    "a delimiter ends every row but the header": "name,x,n\nJosé,1.5,3,\nAnn,-2.25,40,\n",
    "blank rows": "\n \nname,x,n\n,,\nJosé,1.5,3\n\nAnn,-2.25,40\n,,\n\n",
    "comments": '# made by, "a script\n#\n' + CLEAN,
    "Markdown": "| name | x | n |\n|:--|---:|---|\n| José | 1.5 | 3 |\n| Ann | -2.25 | 40 |\n",
    "ruled": " name | x | n\n------+---+---\n José | 1.5 | 3\n Ann | -2.25 | 40\n",
    "boxed": "+---+---+---+\n|name|x|n|\n+---+---+---+\n|José|1.5|3|\n|Ann|-2.25|40|\n+---+---+---+\n",
    "no-break spaces around numbers": "name,x,n\nJosé,1.5\u00a0,3\nAnn,-2.25,\u00a040\n",
    "UTF-16LE": ("\ufeff" + CLEAN).encode("utf-16-le"),
    "UTF-16BE": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip in two members": gzip.compress(CLEAN[:13].encode()) + gzip.compress(CLEAN[13:].encode()),
}

TITLED = {
    "title": "Results for May\n\n" + CLEAN,
    "title with a comma": "Results, May\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "export details": "Exported,2024-05-01\nRows,2\nBy,Bo\n\n" + CLEAN,
    "group names": "who,what,\n" + CLEAN,
    "title wider than the table": "Results for the month of May\n" + CLEAN.replace(",", " "),
    "title as wide as the table": "Results for May\n\n" + CLEAN.replace(",", " "),
}

VALUES = {
    "": [],
    "# nothing\n": [],
    "7": [7],
    "1\n2.5\n-inf\n": [1.0, 2.5, float("-inf")],
    "1 2 3\n": [[1, 2, 3]],
    "1,2\n3,4.5\n": [[1.0, 2.0], [3.0, 4.5]],
    "1,5;2,5\n3,5;4\n": [[1.5, 2.5], [3.5, 4.0]],
    "1,,3\n4,5,6\n": [[1.0, None, 3.0], [4.0, 5.0, 6.0]],
    "Report,\n,\n1,2\n3,4\n": [[1, 2], [3, 4]],
    "1,5 2,5\n3,5 4\n4,5 5,5\n": [[1.5, 2.5], [3.5, 4.0], [4.5, 5.5]],
    "-265,83;a;b\n-1815,11;c;d\n": [[-265.83, -1815.11], ["a", "c"], ["b", "d"]],
    "Sales, May\nPrice, USD\tn\n17,74\t6\n18,5\t7\n": {"Price, USD": [17.74, 18.5], "n": [6, 7]},
    "id,tags\n1,2;3\n4,5;6\n7,8;9\n": {"id": [1, 4, 7], "tags": ["2;3", "5;6", "8;9"]},
    "|2|3\n|5|6\n": [[None, 2.0, 3.0], [None, 5.0, 6.0]],
    "#,name\n1,Ann\n2,Bo\n": {"#": [1, 2], "name": ["Ann", "Bo"]},
    "# x,y\n1,2\n": [[1, 2]],
    "#ff0000,1\n#00ff00,2\n": [["#ff0000", "#00ff00"], [1, 2]],
    "a;b\n#NV;#WERT!\n#¡DIV/0!;1,5\n": {"a": [None, None], "b": [None, 1.5]},
    "#nvidia-smi\n1\n2\n": [1, 2],
    "a,1\nb,2\n": [["a", "b"], [1, 2]],
    "a\nb\na\n": ["a", "b", "a"],
    "New York\nOslo\nSan Luis Obispo\n": ["New York", "Oslo", "San Luis Obispo"],
    "one\ntwo, three\nfour\nfive\n": ["one", "two, three", "four", "five"],
    "mean loss\n1\n2\n": {"mean loss": [1, 2]},
    "a,b\n": {"a": [], "b": []},
    "a,b\nx,y\n": {"a": ["x"], "b": ["y"]},
    ",a,b\nx,y,z\n": {"column_1": ["x"], "a": ["y"], "b": ["z"]},
    ",x,x,x_2,x\n0,1,2,3,4\n": {"column_1": [0], "x": [1], "x_2": [2], "x_2_2": [3], "x_3": [4]},
    "when,v\n2024-01-15 10:00,1\n2024-01-16 11:00,2\n": {"when": ["2024-01-15 10:00", "2024-01-16 11:00"], "v": [1, 2]},
    "ok\ntrue\nFALSE\n": {"ok": [True, False]},
    "a,b\n1,NA\nn/a,NULL\n#DIV/0!,nan\n#N/A,2\n": {"a": [1.0, None, None, None], "b": [None, None, None, 2.0]},
    "a,b\nNA,1\nx,2\n": {"a": ["NA", "x"], "b": [1, 2]},
    "x,y\n1,2\n# note\n3,4\n": {"x": [1, 3], "y": [2, 4]},
    "colour,n\n#fff,1\nred,2\n": {"colour": ["#fff", "red"], "n": [1, 2]},
    "zip,month\n02134,01\n90210,12\n": {"zip": ["02134", "90210"], "month": [1, 12]},
    "02134,1\n90210,2\n": [["02134", "90210"], [1, 2]],
    "a\n9007199254740993\n-9223372036854775808\n": {"a": [9007199254740993, -(2**63)]},
    'k,v\na,"1,234.5"\nb,"2,000"\n': {"k": ["a", "b"], "v": [1234.5, 2000.0]},
    'k,v\na,"1,234"\nb,7\n': {"k": ["a", "b"], "v": [1234, 7]},
    "k;v\na;1.234,5\nb;1.000\nc;1,234\n": {"k": ["a", "b", "c"], "v": [1234.5, 1000.0, 1.234]},
    "k;v\na;1\u00a0234,5\nb;0,125\n": {"k": ["a", "b"], "v": [1234.5, 0.125]},
    "k;v\na;1\u2019234.5\n": {"k": ["a"], "v": [1234.5]},
    "k;v\na;1.234\nb;2.500\n": {"k": ["a", "b"], "v": [1.234, 2.5]},
    "k;v\na;1.5\nb;1,5\n": {"k": ["a", "b"], "v": ["1.5", "1,5"]},
    "k v\na 1,5\nb 2,25\n": {"k": ["a", "b"], "v": [1.5, 2.25]},
    "host n\n192.168.100.200 1\n": {"host": ["192.168.100.200"], "n": [1]},
    's,n\n"a,""b""",1\n"c\r\nd",2\n" e ",3\n5" nail,4\n"Big" Al,5\n': {
        "s": ['a,"b"', "c\r\nd", " e ", '5" nail', '"Big" Al'],
        "n": [1, 2, 3, 4, 5],
    },
    'a,b,c\n5" x,"y\nz",6" w\n': {"a": ['5" x'], "b": ["y\nz"], "c": ['6" w']},
    """x,label\n1,'-1'\n2,"'+1, +2'"\n3,'-'\n4,'1'\n""": {"x": [1, 2, 3, 4], "label": ["'-1'", "'+1, +2'", "'-'", "'1'"]},
    "[Sun Dec 04 04:47:44 2005] [notice] ok\n[Sun Dec 04 04:47:45 2005] [error] no child\n": [
        "[Sun Dec 04 04:47:44 2005] [notice] ok",
        "[Sun Dec 04 04:47:45 2005] [error] no child",
    ],
    "[2024-01-01 10:00:00,123] up\n[2024-01-01 10:00:01,456] down\n": ["[2024-01-01 10:00:00,123] up", "[2024-01-01 10:00:01,456] down"],
    "[INFO] a, b\n[WARN] c, d\n": ["[INFO] a, b", "[WARN] c, d"],
    "[    0.000000] Linux 6\n[    0.100000] 2 CPUs up\n": ["[    0.000000] Linux 6", "[    0.100000] 2 CPUs up"],
    "[7][INFO] up": ["[7][INFO] up"],
    "[1, 2024] up\n[2, 2024] down\n": ["[1, 2024] up", "[2, 2024] down"],
    " [bo's app[7]] up\n [bo's app[7]] down\n": ["[bo's app[7]] up", "[bo's app[7]] down"],
    "[main]\nkey=1\n": ["[main]", "key=1"],
    "[12:00] 1.5\n[12:01] 2.5\n": [["[12:00]", "[12:01]"], [1.5, 2.5]],
    "[1] 0.5\n[2] 0.25\n": [["[1]", "[2]"], [0.5, 0.25]],
    "[id],[x]\n1,2\n": {"[id]": [1], "[x]": [2]},
    "s,n\n'=1+1,1\n''-x,2\n'tis,3\n": {"s": ["=1+1", "'-x", "'tis"], "n": [1, 2, 3]},
}

ERRORS = {
    "a,b\n1,2\n3,4\n5\n6,7\n": ["line 4", "1 cell"],
    "a,b\n1,2,3\n": ["line 2", "3 cells"],
    "1,2\n3,4,5\n6,7,8\n": ["line 2"],
    "1\n2\n3,4\n": ["line 3", "--decimal-comma"],
    'a,b\n"x\ny",1\n2\n': ["line 4"],
    'a,b\n1,2\n"x,3\n4,5\n': ["line 3", "--no-quote"],
    "k;v\na;1,234\nb;2,500\n": ["line 2", '"v"', "1,234", "--decimal-comma", "--decimal-point"],
    "a;b\n1,5;4.000\n": ["4.000", "--decimal-comma"],
}


class Delimited(TslTest):
    def read(self, text, *options, program="input"):
        return json.loads(self.output("-o", "json", *options, "-e", program, stdin=text))

    def assert_same(self, got, expected):
        """Unlike ==, this tells 1 from 1.0."""
        self.assertEqual(json.dumps(got), json.dumps(expected))

    def test_ways_of_saving_one_table(self):
        for name, text in SAME_TABLE.items():
            for program in ("input", "collect(rows)"):
                with self.subTest(name, program=program):
                    result = self.tsl("-o", "json", "-e", program, stdin=text)
                    self.assertEqual(result.err, "")
                    self.assert_same(json.loads(result.out), TABLE)

    def test_titles_are_skipped_with_a_warning(self):
        for name, text in TITLED.items():
            with self.subTest(name):
                result = self.tsl("-o", "json", "-e", "input", stdin=text)
                self.assert_fails(result, 0, "warning", "title")
                self.assert_same(json.loads(result.out), TABLE)

    def test_values(self):
        for text, expected in VALUES.items():
            with self.subTest(text):
                self.assert_same(self.read(text), expected)

    def test_errors(self):
        for text, mentions in ERRORS.items():
            for program in ("input", "count(rows)"):
                with self.subTest(text, program=program):
                    self.assert_fails(self.tsl("-e", program, stdin=text), 1, "standard input", *mentions)

    def test_text_used_as_numbers_shows_the_cell_at_fault(self):
        for cells, culprit in {"10 1O 3": "1O", "NA #DIV/0! 1,5 1O": "1O", "1.5 1,5": "1,5"}.items():
            text = "k;v;n\n" + "".join(f"a;{cell};1\n" for cell in cells.split())
            self.assert_fails(self.tsl("-e", "mean(input.v)", stdin=text), 1, f'"{culprit}"')

    def test_other_warnings(self):
        for text, mention in {"1\n\n2\n": "line 2 is blank", "k,v\na,1\nTotal,1\n": "total"}.items():
            for program in ("len(input)", "count(rows)"):
                result = self.tsl("-e", program, stdin=text)
                self.assert_fails(result, 0, "warning", mention)
                self.assertEqual(result.out, "2\n")
        self.assert_fails(self.tsl("-e", "input", stdin="99999999999999999999\n"), 0, "warning", "--text 1")
        self.assert_fails(self.tsl("-e", "input", stdin="x\n1,5\n2,25\n"), 0, "warning", "--decimal-comma")
        self.assertEqual(self.tsl("-e", "input", stdin="\nx\n\n1\n2\n\n").err, "")

    def test_a_header_that_may_have_been_missed_gets_a_warning_and_can_be_asked_for(self):
        for text, table in {
            ",0,1\n0,1.5,2\n": {"column_1": [0], "0": [1.5], "1": [2]},
            "0,1\n1.5,2.5\n": {"0": [1.5], "1": [2.5]},
            "land,2019,2020\nFR,1,2\n": {"land": ["FR"], "2019": [1], "2020": [2]},
            "state,2022\nAL,-29.5\nAK,14\n": {"state": ["AL", "AK"], "2022": [-29.5, 14]},
            "land,2020,1990\nFR,67,58\n": {"land": ["FR"], "2020": [67], "1990": [58]},
            "shop,202403\nA,17\n": {"shop": ["A"], "202403": [17]},
            "kind,true,false\nA,3,4\n": {"kind": ["A"], "true": [3], "false": [4]},
            "2022\n1.5\n": {"2022": [1.5]},
            "dose,10,50\nA,0.5,0.7\nB,0.1,0.2\n": {"dose": ["A", "B"], "10": [0.5, 0.1], "50": [0.7, 0.2]},
            "#id\tx\n1\t2\n": {"id": [1], "x": [2]},
        }.items():
            for program in ("input", "collect(rows)"):
                with self.subTest(text, program=program):
                    self.assert_fails(self.tsl("-e", program, stdin=text), 0, "line 1", "--header")
                    self.assertEqual(self.read(text, "--header", program=program), table)
        self.assert_same(self.read("# x y\n1 2\n", "--header"), {"x": [1], "y": [2]})
        for text in ("0,1\n2,3\n", "0 1\n0.5 1.6\n", "# x,y\n1,2\n", ",2,3\n4,5,6\n"):
            self.assertEqual(self.tsl("-e", "input", stdin=text).err, "")

    def warnings(self, text, *options):
        """What reading says, which must be the same whole and row by row."""
        whole, by_row = (self.tsl(*options, "-e", program, stdin=text) for program in ("_ = input", "_ = count(rows)!"))
        self.assertEqual((whole.status, by_row.status, by_row.err.replace("dataset.rows", "load")), (0, 0, whole.err))
        return whole.err

    def test_a_header_that_may_be_values_gets_a_warning(self):
        for text, cause in {
            "Ann,Oslo\nBo,Rome\nCy,Oslo\n": "line 3 is like it",
            "2024-01-15,up\n2024-01-16,down\n": "line 2 is like it",
            "1,2,?\n3,4,5\n": "it has numbers",
            "5.1,3.5,unknown\n4.9,3.0,1.4\n": "it has numbers",
        }.items():
            with self.subTest(text):
                self.assertRegex(self.warnings(text), f"line 1 was taken for the header, though {cause}.*--no-header")
                self.assertEqual(self.warnings(text, "--no-header") + self.warnings(text, "--header"), "")

    def test_a_comment_that_fits_the_table_gets_a_warning_and_can_be_kept(self):
        for text, (line, first_column) in {
            "rank,name\n#1,a\n#2,b\n3,c\n": (2, ["#1", "#2", "3"]),
            "x,y\n1,2\n# 3,4\n": (3, ["1", "# 3"]),
            "#fff,1\nred,2\nblue,3\n": (1, ["#fff", "red", "blue"]),
            "#tag\nword\nother\n": (1, ["#tag", "word", "other"]),
            "5\n#6\n7\n": (2, ["5", "#6", "7"]),
            "#name,city\nAnn,Oslo\nBo,Rome\n": (1, ["Ann", "Bo"]),
        }.items():
            with self.subTest(text):
                self.assertRegex(self.warnings(text), f"^[^\n]*line {line} starts with #.*--no-comments[^\n]*\n$")
                self.write("t", text)
                table = self.value('load("t", comments=false)')
                columns = list(table.values()) if isinstance(table, dict) else table
                self.assertEqual(columns[0] if isinstance(columns[0], list) else columns, first_column)
        self.assertIn("line 2 starts with #", self.warnings("# colours\n#fff,1\n#000,2\n"))
        self.assertIn("line 100002 starts with #", self.warnings("x,y\n" + "1,2\n# note\n" * 50000 + "#3,4\n"))

    def test_an_empty_row_between_others_gets_a_warning_and_can_be_kept(self):
        for delimiter in ",;\t":
            text = "a,b\n1,2\n\n,\n3,4\n".replace(",", delimiter)
            self.assertRegex(self.warnings(text), "line 4 is an empty row.*NA")
        for cell in "NA", '""':
            self.assert_same(self.read(f"a,b\n1,2\n{cell},\n3,4\n"), {"a": [1.0, None, 3.0], "b": [2.0, None, 4.0]})

    def test_the_warning_of_a_title_gives_both_choices(self):
        text = "Results,,\n" + CLEAN
        self.assertRegex(self.warnings(text), "--skip 1 .*--no-header")
        self.assertEqual(self.warnings(text, "--skip", "1"), "")
        self.assertEqual(self.read(text, "--no-header")[0][0], "Results")

    def test_rounded_integers_get_a_warning(self):
        for text, column in {
            "id,n\n7,1\n18446744073709551617,2\n": "id",
            "9007199254740993,0.5\n": "1",
            "9007199254740993,1\n2,0.5\n": "1",
            "id\n9007199254740993\nNA\n": "id",
            "id\n9007199254740993\n1.5\n": "id",
            "id\n9007199254740993\n" + "1\n" * 50000 + "1.5\n": "id",
            "id\n9007199254740993.0\n12.0\n": "id",
            "id;n\n-9223372036854775807.00;1\n": "id",
        }.items():
            with self.subTest(text[:50]):
                self.assertRegex(self.warnings(text), f"^[^\n]*column 1 is f64, which rounds.*--text {column} [^\n]*\n$")
                self.assertEqual(self.warnings(text, "--text", column), "")

    def test_a_repeated_header_gets_a_warning(self):
        for text, line in {
            "a,b\n1,2\na,b\n3,4\n": 3,
            "\ufeffa,b\n1,2\n\ufeffa,b\n3,4\n": 3,
            "a,b\n" + "1,2\n" * 500 + "a,b\n3,4\na,b\n": 502,
        }.items():
            self.assertRegex(self.warnings(text), f"^[^\n]*header repeats on line {line},.*as arguments[^\n]*\n$")
        self.assertIn("header repeats on line 3", self.warnings(",b\n0,2\n,b\n0,4\n", "--header"))
        for program, status in ("len(input)", 0), ("count(rows)", 1):
            result = self.tsl("-e", program, stdin="a,b\n" + "1,2\n" * 50000 + "a,b\n3,4\n")
            self.assert_fails(result, status, "header repeats on line 50002")

    def test_the_advice_for_lines_that_were_split_keeps_them_whole(self):
        for text, expected in {
            "amount\n1,234.50\n2,345.10\n": {"amount": [1234.5, 2345.1]},
            "amount\n1,234.50\n2,345.10\n99\n": {"amount": [1234.5, 2345.1, 99.0]},
            "99.5\n1,234.50\n": [99.5, 1234.5],
            "x\n1,5\n2,25\n": {"x": [1.5, 2.25]},
            "Report\nAnn,3\nBo,4\n": ["Report", "Ann,3", "Bo,4"],
            "Report\nMay\na;b\n1;2\n3;4\n": ["Report", "May", "a;b", "1;2", "3;4"],
        }.items():
            with self.subTest(text):
                advice = re.search(r"--decimal-comma|--delimiter '.'", self.tsl("-e", "input", stdin=text).err)
                assert advice
                options = shlex.split(advice[0])
                self.assertEqual(self.warnings(text, *options), "")
                self.assert_same(self.read(text, *options), expected)

    def test_ordinary_files_are_quiet(self):
        for text in (
            "Ann,1990\nBo,1985\n",
            "2019,1.5\n2020,2.5\n",
            "".join(f"{n}\n" for n in range(2100, 5000)),
            "a,1,2\nb,2,3\nc,4.5,5.5\n",
            "id,0,1\n7,0.5,0.25\n",
            "0,1,label\n0.5,0.25,1\n",
            "2019,2020,total\n1,2,3\n",
            "name,city\nAnn,Oslo\nBo,Oslo\n",
            "# Source: Oslo, Norway\nname,city\nAnn,Oslo\n",
            "#!/bin/sh\n## notes\n#note\n# lr 0.1\n1 2\n# x y\n#x y\n3 4\n",
            "x,y\n1,2\n# see a, b\n#x,y\n#note,\n3,4\n",
            "id,n\n9007199254740993,0.5\n",
            "x\n1e18\n1.2345678901234567e+20\n1000000000000000000.000000\n9007199254740992.0\n1.5\n",
        ):
            with self.subTest(text[:50]):
                self.assertEqual(self.warnings(text), "")

    def test_columns_are_kept_as_text_by_number(self):
        self.write("t.csv", "a,b\n1,2\n")
        self.assertEqual(self.value('load("t.csv", text=2)'), {"a": [1], "b": ["2"]})
        for columns in ("[1, 2]", '("a", 2)'):
            self.assertEqual(self.value(f'load("t.csv", text={columns})'), {"a": ["1"], "b": ["2"]})

    def test_options(self):
        for options, text, expected in [
            (["--decimal-comma"], "k;v\na;1,234\n", {"k": ["a"], "v": [1.234]}),
            (["--decimal-point"], "k;v\na;1,234\n", {"k": ["a"], "v": [1234]}),
            (["--decimal-comma"], "1,5\n2,5\n", [1.5, 2.5]),
            (["--decimal-comma"], 'k,v\na,"1,5"\n', {"k": ["a"], "v": [1.5]}),
            (["--header"], "2020,2021\n1,2\n", {"2020": [1], "2021": [2]}),
            (["--no-header"], "a,b\nc,d\n", [["a", "c"], ["b", "d"]]),
            (["-d", ":"], "1:2\n3:4\n", [[1, 2], [3, 4]]),
            (["-d", "\\t"], "a b\t1\n", [["a b"], [1]]),
            (["--skip", "2"], "[log]\n1,2,3\n4\n5\n", [4, 5]),
            (["--no-quote"], 's,n\n"a,1\n', {"s": ['"a'], "n": [1]}),
            (["--text", "id", "--text", "2"], "id,a,b\n1,2,3\n", {"id": ["1"], "a": ["2"], "b": [3]}),
            (["-f", "csv"], "a b\nc d\n", ["a b", "c d"]),
        ]:
            with self.subTest(options):
                self.assert_same(self.read(text, *options), expected)
        self.assert_fails(self.tsl("--text", "nope", "-e", "input", stdin=CLEAN), 1, '"nope"')

    def test_options_of_load(self):
        self.write("t", "junk\n1;2,500\n3;4,250\n")
        program = 'load("t", skip=1, header=false, delimiter=";", decimal=",", text="1")'
        self.assert_same(self.value(program), [["1", "3"], [2.5, 4.25]])

    def test_a_column_is_judged_on_all_its_rows(self):
        count = 60000
        body = "".join(f"{i};{i}.50;{i};1.000;{i};\n" for i in range(count))
        text = "float;text;big;comma;gap;\n" + body + "0.5;x;9007199254740993;0,5;;note\n"
        self.write("late.csv", text)
        expected = [
            {"float": 1.0, "text": "1.50", "big": 1, "comma": 1000.0, "gap": 1.0, "column_6": ""},
            {"float": 0.5, "text": "x", "big": 9007199254740993, "comma": 0.5, "gap": None, "column_6": "note"},
        ]
        self.assert_same(self.value("(input[1], input[-1])", "late.csv"), expected)
        self.assert_same(self.read(text, program="(input[1], input[-1])"), expected)

    def test_a_large_file_with_line_breaks_in_cells(self):
        generator = random.Random(1)
        pieces = ["word", "\n", "\r\n", '"', ",", "é", "1,2,3\n", "x" * 300]
        rows = [
            [i, "a" + "".join(generator.choices(pieces, k=generator.randrange(12))) + "z", generator.gauss(0, 1)]
            for i in range(30000)
        ]
        rows[20000][1] = "long\n" * 200000 + "cell"
        text = io.StringIO()
        csv.writer(text).writerows([["id", "text", "x"], *rows])
        self.write("big.csv", text.getvalue())
        expected = dict(zip(["id", "text", "x"], map(list, zip(*rows))))
        for threads in (1, 3):
            self.assertTrue(self.read(b"", "--threads", threads, program='load("big.csv")') == expected)
        self.assertTrue(self.read(text.getvalue()) == expected, "through a pipe")
        self.assertTrue(self.read(text.getvalue(), program="rows |> prefetch |> collect") == expected)
        lines = text.getvalue().count("\n")
        self.assert_fails(self.tsl("-e", "input", stdin=text.getvalue() + "1,2\n"), 1, f"line {lines + 1} ")

    def test_line_numbers_far_into_a_file(self):
        for end in ("\n", "\r\n", "\r"):
            text = f"1,2{end}{end}" * 100000 + "3"
            self.assert_fails(self.tsl("-e", "input", stdin=text), 1, "line 200001 ")
            self.assertEqual(self.read(text + ",4", program="sum(input, axis=0)"), [100003, 200004])

    def test_memory_is_within_twice_the_result(self):
        text = "-123.456789012345,0.000123456789012\n" * 600000
        self.assertEqual(self.read(text, "--max-memory", "19M", "--threads", 2, program="shape(input)"), [600000, 2])

    def test_a_pipe_needs_no_temporary_folder(self):
        self.assertEqual(self.value("sum(input)", stdin="1000000\n" * 700000, env={"TMPDIR": "missing"}), 7 * 10**11)

    def test_a_pipe_outgrows_the_room_in_the_temporary_folder(self):
        def five_megabytes():
            resource.setrlimit(resource.RLIMIT_FSIZE, (5 << 20, 5 << 20))

        numbers = "".join(f"{i}\n" for i in range(10**6))
        self.assertIs(self.value("equal(input, range(10 ** 6))", stdin=numbers, preexec_fn=five_megabytes), True)

    def test_what_is_written_is_read_back(self):
        texts = ["a,b", " pad ", 'q"r', "=1+1", "'=x", "-", "two\nlines", "", "#hash", "[x", "a b", "x;y", "é", "\tt"]
        texts += ["-5'", "-5''", "'-5'", "''-5'", "-'", "@bo said 'hi'", "=a,b'", "'", "''"]
        for value in (texts, {"s": texts}, {"=s": texts, "t": texts}, {"n": list(range(len(texts))), "s": texts}):
            for format in ("csv", "tsv"):
                with self.subTest(value=value, format=format):
                    written = self.output("-o", format, "--set", "t=" + json.dumps(value), "-e", "t")
                    header = ["--header"] * (value == {"s": texts})
                    self.assertEqual(self.read(written, "-f", format, *header), value)


class Encodings(TslTest):
    """Each text is read whole and as a stream, from a file and from a pipe."""

    def readings(self, data, *options, programs=("input", "collect(rows)", "collect(prefetch(rows))")):
        self.write("t", data)
        for program in programs:
            yield self.tsl("-o", "json", *options, "-e", program, "t")
            yield self.tsl("-o", "json", *options, "-e", program, stdin=data)

    def assert_read(self, result, expected, *warning):
        """With `warning`, there is one, which has those texts and names the option."""
        self.assert_fails(result, 0, *warning)
        self.assertEqual((result.err.count("\n"), result.err.count("--encoding")), (1, 1) if warning else (0, 0), result.err)
        self.assertTrue(json.loads(result.out) == expected, result.out[-200:])

    def test_a_named_encoding(self):
        table = {"слово": ["мир", "да"], "n": [1, 2]}
        for name in ("cp1251", "KOI8-R", "utf-8", "utf-16", "utf-16be", "utf-32", "shift_jis", "iso-2022-jp"):
            for text in ("слово,n\r\nмир,1\r\nда,2", '{"слово": "мир", "n": 1}\n{"слово": "да", "n": 2}\n'):
                with self.subTest(name, text=text):
                    for result in self.readings(text.encode(name), "--encoding", name, programs=("input", "collect(rows)")):
                        self.assert_read(result, table)

    def test_every_function_that_reads_text_takes_an_encoding(self):
        self.write("t", "\ufeffé,n\n€,1\n".encode("utf-16-le"))
        self.write("t.gz", gzip.compress("é,n\n€,1\n".encode("iso8859-15")))
        for arguments in ('"t", encoding="utf-16le"', '"t.gz", encoding="latin9"'):
            self.assertEqual(self.value(f"load({arguments})"), {"é": ["€"], "n": [1]})
            self.assertEqual(self.value(f"collect(dataset.rows({arguments}))"), {"é": ["€"], "n": [1]})
            self.assertEqual(self.value(f"collect(dataset.lines({arguments}))"), ["é,n", "€,1"])
        self.assertEqual(self.value('read_text("t", encoding="utf-16le")'), "é,n\n€,1\n")
        self.assertEqual(self.value('text.bytes(read_text("t")!)[:3]'), [0xFF, 0xFE, 0xE9])
        self.assertEqual(self.value("t.n", "--encoding", "utf-16", "--load", "t=t"), [1])

    def test_an_unknown_name(self):
        for name in ("klingon", "", "utf-8//IGNORE", "-", "a" * 100):
            self.assert_fails(self.tsl("--encoding", name, "-e", "1"), 2, "--encoding: there is no encoding", "iconv -l")
        for function in ("load", "read_text", "dataset.rows", "dataset.lines"):
            self.assert_fails(self.tsl("-e", f'{function}("t", encoding="klingon")'), 1, 'no encoding "klingon"')
            self.assert_fails(self.tsl("-e", f'{function}("t", encoding=8)'), 1, "`encoding` must be a string")

    def test_bytes_that_a_named_encoding_lacks_are_an_error_with_their_place(self):
        for name, data, message in [
            ("utf-8", b"a\r\n" * 70000 + b"caf\xe9\n", "line 70001 is not valid utf-8, from the byte 0xe9 at offset 210003"),
            ("cp1252", b"a\rb\x81", "line 2 is not valid cp1252, from the byte 0x81 at offset 3"),
            ("utf-16le", b"a\0\n\0b", "its utf-16le text is cut short at offset 4"),
        ]:
            for result in self.readings(data, "--encoding", name):
                self.assert_fails(result, 1, message)
        self.write("t", b"x\ny\n\xe9\n")
        self.assert_fails(self.tsl("-e", 'load("t", skip=1, encoding="ascii")'), 1, "t: line 3 is not valid ascii")

    def test_text_that_is_not_utf8_is_windows_1252(self):
        text = "café;n\n€;1\u00a0234,5\n’;#¡REF!\n".encode("cp1252") + b"\x81\x8d\x8f\x90\x9d;2\n"
        for result in self.readings(text, "--text", "café"):
            self.assert_read(result, {"café": ["€", "’", "\x81\x8d\x8f\x90\x9d"], "n": [1234.5, None, 2]}, "line 1", "Windows-1252")
        for result in self.readings(b'x\n{"s": "a"}\n{"s": "\xe9"}\n', "--skip", "1"):
            self.assert_read(result, {"s": ["a", "é"]}, "line 3")
        self.assert_read(self.tsl("-o", "json", "-e", 'collect(dataset.lines("t"))![2:]'), ['{"s": "é"}'], "line 3")
        self.assertEqual(self.value(r'''text.parse_json('"\xe9"')'''), "é")

    def test_one_encoding_serves_the_whole_text(self):
        for result in self.readings("é\n".encode() + b"\xe9\n"):
            self.assert_read(result, ["Ã©", "é"], "line 2", "all the text")

    def test_a_late_byte_after_ascii(self):
        for line, last, expected in (b"a\n", b"\xe9\n", "é"), (b'{"s": "a"}\n', b'{"s": "\xe9"}\n', {"s": "é"}):
            for result in self.readings(line * 200000 + last, programs=("input[-1]", "collect(rows)![-1]")):
                self.assert_read(result, expected, "line 200001", "all the text")

    def test_a_late_byte_after_utf8(self):
        data = "é\n".encode() + b"a\n" * 400000 + b"\xe9\n" + "ü\n".encode()
        for result in self.readings(data, programs=["input[[0, -2, -1]]"]):
            self.assert_read(result, ["Ã©", "é", "Ã¼"], "line 400002", "all the text")
        for result in self.readings(data, programs=["collect(rows)![[0, -2, -1]]"]):
            self.assert_read(result, ["é", "é", "ü"], "line 400002", "stray byte")

    def test_a_byte_order_mark_decides(self):
        for result in self.readings("\ufeffé\n".encode() + b"\xe9\n" + "ü\n".encode()):
            self.assert_read(result, ["é", "é", "ü"], "line 2", "stray byte")
        for result in self.readings("\ufeff\ud83da\n😀\n\ude00\n\ud83d".encode("utf-16-be", "surrogatepass")):
            self.assert_read(result, ["\ufffda", "😀", "\ufffd", "\ufffd"])
        for name in ("utf-32", "utf-16-le"):
            self.assert_fails(self.tsl("-e", "input", stdin=CLEAN.encode(name)), 1, "--encoding")

    def test_unmarked_utf16_with_curly_quotes_names_the_option(self):
        text = "name,remark\n" + "Ann,plain words\n" * 3 + "Bob,“quoted”\n"
        self.assert_fails(self.tsl("-e", "input", stdin=text.encode("utf-16-le")), 1, "UTF-16", "--encoding")

    def test_a_file_that_is_read_again_does_not_repeat_its_warning(self):
        self.write("a", b"caf\xe9\n")
        self.write("b", b"caf\xe9\n")
        program = 'for _ in range(3) { _ = count(dataset.rows(["a", "b"]) |> prefetch(2))! }'
        self.assertEqual([line[:10] for line in self.tsl("-e", program).err.splitlines()], ["warning: a", "warning: b"])
        self.assertEqual(self.tsl("-i", stdin='load("a")\nload("a")\n').err.count("warning: a"), 2)

    def test_a_stream_is_detected_from_as_much_text_as_a_whole_table(self):
        for word in (b"cafe", "café".encode(), b"caf\xe9"):
            rows = [word + b" " * 120 + b",1\n"] * 1000
            rows[900] = b"a,x\n"
            self.write("t", b"".join(rows))
            self.assertEqual(self.value("count(rows)", "--no-header", "t"), 1000)
