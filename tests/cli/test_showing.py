"""Values as people see them: literals, format specs and the pretty format."""
import itertools
import json
import unicodedata

from terminal import TerminalTest


def width(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)


class Literals(TerminalTest):
    def test_a_literal_reads_back(self):
        literal = r'{a: [[1, -2], [3, 4]], "b c": (1.5,), θ: ("\"\\\n\x1b\xff\u{202e}é", none, f32, true), "": (), e: [[], []]}'
        self.assertEqual(self.output("-e", f"print({literal})"), literal + "\n")

    def test_print_elides_only_on_a_terminal(self):
        self.assertEqual(self.output("-e", "print(range(1000))"), f"{list(range(1000))}\n")
        self.assertEqual(self.screen("-e", "print(range(1000))"), ["[0, 1, 2, ..., 997, 998, 999]"])

    def test_format_specs_are_pythons(self):
        starts = ["", "12", "<9", "*^+11", "=+9", "012", " #", "+010,", "014_", "é>7"]
        cases = [(value, start + end) for values, ends in [
            ([0, 42, -1234567], ["", "d", ".2f", "e", ".0%"]),
            ([0.0, -0.0, 0.5, -1234.5678, 99.96, 1e-7, 120.0, float("inf"), float("nan")],
             ["f", ".0f", ".3E", ".3g", "G", ".1%", ".3", ".1", ".10"]),
        ] for value, start, end in itertools.product(values, starts, ends)]
        cases += [(255, spec) for spec in ["x", "#X", "#012_b", "#o", "c"]] + [(1e16, ">8"), (0.1, "+"), (1234.5, ",")]
        cases += [("añb", spec) for spec in ["6", ">6", "-^6s", ".2", "06"]]
        holes = ",\n".join(f'f"{{({repr(v)}):{spec}}}"' for v, spec in cases)
        self.write("a.tsl", f"[{holes}]")
        for (value, spec), got in zip(cases, json.loads(self.output("-o", "json", "a.tsl")), strict=True):
            self.assertEqual(got, format(value, spec), (value, spec))

    def test_a_spec_applies_to_each_element(self):
        self.assertEqual(self.value('f"{[1, 2.5]:.2f} {(1 + 2j, true):.1f} {none:>5} {-0.001:z.1f}"'),
                         "[1.00, 2.50] (1.0+2.0j, 1.0)  none 0.0")

    def test_wrong_specs(self):
        for hole, message in [("1.5:d", "for integers"), ("'a':.2f", "for numbers"), ("1:.2", "no precision"),
                              ("1:5q", "not a format spec"), ("1:99999999999", "more than"), ("exp:5", "function")]:
            result = self.tsl("-e", f'f"{{{hole}}}"')
            self.assertIn(result.status, (1, 3))
            self.assertIn(message, result.err)


class Pretty(TerminalTest):
    def test_a_matrix_is_aligned_at_the_point(self):
        self.assertEqual(self.screen("-e", "tensor([[1.5, -20], [100.25, nan]])"),
                         ["f32[2, 2]",
                          "0 │    1.5   -20.0",
                          "1 │  100.25  nan"])

    def test_a_table(self):
        self.assertEqual(self.screen("-e", '{name: ["日本", "Ann"], n: [3, 40]}'),
                         ["table of 2 rows and 2 columns",
                          "  │  name    n",
                          "  │  str   i64",
                          "0 │  日本    3",
                          "1 │  Ann    40"])

    def test_a_tree_shows_shapes(self):
        self.assertEqual(self.screen("-e", "{a: (zeros([99]), ones([2]), 1, 2, 3), b: {w: zeros([9, 9])}, c: 'x'}"),
                         ["{", "  a: (", "    f32[99]", "    [1.0, 1.0]  f32[2]", "    1", "    2", "    3", "  )",
                          "  b: {", "    w: f32[9, 9]", "  }", '  c: "x"', "}"])

    def test_a_model_s_shapes_are_listed_by_key(self):
        lines = self.screen("-e", 'record(map(to_tuple(range(50)), i => (f"h.{i}.w", [i, 2])))')
        self.assertEqual(lines[1:-1], [f'  "h.{i}.w": [{i}, 2]  weak i64[2]' for i in range(50)])

    def test_everything_fits(self):
        programs = ["randn([1000, 1000])", "randn([100000])", "randn([9, 9, 30, 30])", "broadcast_to(1j / 3, [1000000, 1000000])",
                    'record(map(to_tuple(range(99)), i => (f"column {i}", range(500) / 7)))', "zeros([1000000000, 0])",
                    '{a: fill([99], text.join(fill([99], "語"))), b: range(99)}', 'fill([3, 50], text.join(fill([99], "x")))']
        for program, columns in itertools.product(programs, [56, 80, 200]):
            lines = self.screen("-e", program, columns=columns)
            self.assertLessEqual(max(map(width, lines)), columns, (program, lines))
            self.assertLess(len(lines), 24, program)

    def test_rounding_is_announced(self):
        self.assertEqual(self.screen("-e", "fill([1, 6], 1 / 3)"), ["weak f64[1, 6], rounded to 6 digits", "0 │" + "  0.333333" * 6])

    def test_colour_needs_a_terminal_and_consent(self):
        def coloured(**env):
            terminal = self.terminal("-e", "eye(2)", env=env)
            terminal.finish()
            return b"\x1b" in terminal.raw

        self.assertEqual([coloured(), coloured(NO_COLOR=""), coloured(NO_COLOR="1"), coloured(TERM="dumb")], [True, True, False, False])
        self.assertNotIn("\x1b", self.output("-o", "pretty", "-e", "eye(2)"))

    def test_text_from_a_file_cannot_command_the_terminal(self):
        self.write("t.csv", 'a\x1b[1m,n\n"\x1b]0;x\x07\u009b",1\n')
        for program in ["input", "input[0]", "keys(input)", "(input, input)", "rows", "values(input)[0][0]"]:
            terminal = self.terminal("-e", program, "t.csv", env={"NO_COLOR": "1"})
            self.assertEqual(terminal.finish(), 0)
            self.assertNotRegex(terminal.raw.decode(), "[\x1b\x07\u009b]")
            self.assertIn(b"\\x1b", terminal.raw)
