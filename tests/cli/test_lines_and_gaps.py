"""`-f lines`, `--na`, `-o markdown` and `-o jsonl`."""
import support


class LinesTest(support.TslTest):
    def test_lines_are_untouched(self):
        lines = ["# title", ' "a", b ', "", "'=1", "007", "{"]
        for program in ("input", "collect(rows)", 'collect(dataset.lines("-"))'):
            self.assertEqual(self.value(program, "-f", "lines", stdin="\r\n".join(lines)), lines)

    def test_no_lines_are_an_empty_vector_of_text(self):
        self.assertEqual(self.value("(shape(input), dtype(input))", "-f", "lines"), [[0], "str"])

    def test_lines_have_an_encoding_and_come_from_several_files(self):
        self.write("a", b"top\ncaf\xc3\xa9\n\xe9\n")
        self.write("b", "top\né".encode("utf-16"))
        self.assertEqual(self.value("input", "-f", "lines", "--skip", "1", "a", "b"), ["cafÃ©", "é", "é"])
        self.assertEqual(self.value('load("b", format="lines")'), ["top", "é"])

    def test_a_dash_is_standard_input_once(self):
        self.assertEqual(self.value('collect(dataset.lines("-"))', stdin="a,b\n\n1\n"), ["a,b", "", "1"])
        self.assert_fails(self.tsl("-e", 'x = input; collect(dataset.lines("-"))', stdin="1"), 1, "already read")


class GapsTest(support.TslTest):
    def test_a_spelling_is_a_gap_in_every_column_but_not_in_the_header(self):
        table = '?,x\n?,1\na?, ? \nNA,NA\nb,"?"\n'
        for program in ("input", "collect(rows)"):
            self.assertEqual(self.value(program, "--na", "?", stdin=table),
                             {"?": ["", "a?", "NA", "b"], "x": [1, None, None, None]})

    def test_a_number_is_a_gap_however_it_is_written(self):
        self.write("t", "x\n-999\n-999.00\n-99\n")
        self.assertEqual(self.value('load("t", na="-999")!.x'), [None, None, -99])

    def test_a_gap_is_no_header_and_no_comment(self):
        self.assertEqual(self.value("input", "--na", "#", stdin="#,1\n2,3\n"), [[None, 1], [2, 3]])

    def test_gaps_are_written_so(self):
        table = '{s: ["", "-"], x: [nan, 1]}'
        self.assertEqual(self.output("-o", "csv", "--na", "-", "-e", table), "s,x\n-,-\n'-,1.0\n")
        self.assertEqual(self.output("-o", "csv", "--na", "", "-e", table), "s,x\n,\"\"\n'-,1.0\n")
        self.assertEqual(self.output("--na", "NA", "-e", f"dataset.slices({table})"), "s\tx\nNA\tNA\n-\t1.0\n")
        self.assertEqual(self.output("-o", "json", "--na", "NA", "-e", "[nan]"), "[null]\n")
        self.output("-e", 'save("t.csv", {x: [nan], y: [2]}, na="n,a")')
        self.assertEqual((self.folder / "t.csv").read_text(), 'x,y\n"n,a",2\n')

    def test_a_long_spelling_is_refused(self):
        self.assert_fails(self.tsl("--na", "x" * 64, "-e", "1"), 2, "at most 63 bytes")


class WritingTest(support.TslTest):
    def test_markdown_has_a_header_and_aligns_numbers(self):
        expected = "| name | x |\n| --- | ---: |\n| Ann | 1 |\n| Bo | 2 |\n"
        for program in ("input", "rows", '({name: "Ann", x: 1}, {name: "Bo", x: 2})'):
            self.assertEqual(self.output("-o", "markdown", "-e", program, stdin="name,x\nAnn,1\nBo,2\n"), expected)
        self.assertEqual(self.value('save("t.md", input); load("t.md")', stdin=expected),
                         {"name": ["Ann", "Bo"], "x": [1, 2]})

    def test_markdown_without_names_has_an_empty_header(self):
        for program in ("[[1, 2], [3, 4]]", "dataset.of([[1, 2], [3, 4]])"):
            self.assertEqual(self.output("-o", "markdown", "-e", program),
                             "|  |  |\n| ---: | ---: |\n| 1 | 2 |\n| 3 | 4 |\n")
        self.assert_fails(self.tsl("-o", "markdown", "-e", "dataset.of(([1], [2, 3]))"), 1, "does not fit")
        self.assert_fails(self.tsl("-o", "markdown", "-e", "ones([1, 1, 1])"), 1, "markdown holds rows and columns")

    def test_text_in_markdown_stays_text(self):
        cells = {
            r'"a|b\\"': r"a\|b\\",
            r'"a\r\nb\nc"': "a<br>b<br>c",
            '"<b>&amp;"': "&lt;b&gt;&amp;amp;",
            '"![x](y) *a* `b` ~c~ $d$"': r"!\[x\](y) \*a\* \`b\` \~c\~ \$d\$",
            '"_a_ petal_length é"': r"\_a\_ petal_length é",
            r'"\u{1b}[0m"': r"&#27;\[0m",
        }
        lines = self.output("-o", "markdown", "-e", '{"a|b": [' + ", ".join(cells) + "]}").splitlines()
        self.assertEqual(lines, [r"| a\|b |", "| --- |", *(f"| {cell} |" for cell in cells.values())])

    def test_json_lines_has_a_line_for_each_row(self):
        values = '{s: ["a", ""], v: [[1, 2], [3, nan]]}', "[[1], [2]]", '({a: none}, "x")', "{a: 1}", "dataset.range(2)"
        program = "; ".join(f"emit({value})" for value in values)
        self.assertEqual(self.output("-o", "jsonl", "-e", program).splitlines(), [
            '{"s":"a","v":[1.0,2.0]}', '{"s":"","v":[3.0,null]}', "[1]", "[2]", '{"a":null}', '"x"', '{"a":1}', "0", "1"])
        self.assertEqual(self.value('save("t.ndjson", {x: [1]}); load("t.ndjson")'), {"x": [1]})
