"""Plots, in characters and as SVG."""
import base64
import re
from xml.etree import ElementTree

from terminal import TerminalTest

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = ["[]", "[5]", "[nan, nan]", "[1, nan, inf, 2, 3]", "[7, 7, 7]", "[-1.7e308, 1.7e308]", "[0, 5e-324]",
           "[1e15, 1e15 + 1]", "[0.1, 0.1 + 1e-17]", "[true, false]"]
EVERY_KIND = ["plot.line(y{})", "plot.line(y, y{})", "plot.scatter(y, y, group=y{})", "plot.hist(y{})", "plot.bar(y, y{})",
              "plot.hist({{a: y, b: y}}{})"]


class Characters(TerminalTest):
    def drawn(self, program):
        result = self.tsl("-e", program)
        self.assertEqual((result.status, result.out), (0, ""), result.err)
        self.assertNotIn("\x1b", result.err)
        return result.err.splitlines()

    def y_ticks(self, values):
        return [line.split()[0] for line in reversed(self.drawn(f"plot.line({values})")) if "┤" in line]

    def test_ticks_are_round(self):
        self.assertEqual(self.y_ticks("[0.03, 0.97]"), ["0.0", "0.2", "0.4", "0.6", "0.8", "1.0"])
        self.assertEqual(self.y_ticks("[-1, 1]"), ["-1", "0", "1"])
        self.assertEqual(self.y_ticks("[0, 2.9e9]"), ["0", "5e8", "1e9", "1.5e9", "2e9", "2.5e9", "3e9"])
        self.assertEqual(self.y_ticks("[1e-9, 4e-9]")[:2], ["1e-9", "1.5e-9"])

    def test_a_point_lies_at_its_ticks(self):
        lines = self.drawn("plot.scatter([0, 2, 4], [0, 3, 4], title='three')")
        row = next(line for line in lines if line.startswith("3 ┤"))
        self.assertEqual(len(row) - 1, lines[-1].index("2"))
        self.assertEqual(lines[0].strip(), "three")

    def test_series_differ_without_colour(self):
        lines = self.drawn("plot.line({up: [0, 1], down: [1, 0]})")
        self.assertEqual(lines[-1].split(), ["•", "up", "+", "down"])
        self.assertRegex(lines[0], r"┤\++ +•+$")

    def test_bars_are_in_proportion(self):
        a, b, c = self.drawn("plot.bar(['a', 'bb', 'c'], [4, 2, -2])")
        self.assertAlmostEqual(a.count("█"), 2 * b.count("█"), delta=1)
        self.assertRegex(c, r"█│ -2$")

    def test_an_image(self):
        lines = self.drawn("plot.image([[0, 1], [1, 0]])")
        self.assertTrue(lines[0].endswith("┤" + " " * 12 + "@" * 12), lines)

    def test_plots_fit_the_terminal(self):
        program = ("x <- randn([1000000]); plot.line(x); plot.hist(x); plot.scatter(x * 1e-7, x, group=x > 0);"
                   "plot.bar(range(300), x[:300]); plot.image(reshape(x, [500, 2000]))")
        for columns in (36, 80):
            self.assertLessEqual(max(map(len, self.screen("-e", program, columns=columns))), columns)

    def test_awkward_numbers(self):
        for values in AWKWARD:
            calls = "; ".join(call.format("") for call in EVERY_KIND)
            labels = [line.split("┤")[0] for line in self.drawn(f"y = {values}; {calls}") if "┤" in line]
            self.assertGreaterEqual(len(labels), 10)
            self.assertNotRegex(" ".join(labels), "nan|inf", values)

    def test_mistakes(self):
        for call, message in [("line([1, 2], [1])", "2 and 1"), ("line(zeros([2, 2, 2]))", "[2, 2, 2]"), ("line(['a'])", '"a"'),
                              ("line([1j])", "complex"), ("line({})", "series"), ("hist([1], bins=0)", "bins"),
                              ("image([1])", "[height, width]"), ("line([1], file='a.png')", ".svg"),
                              ("line([1], file='no/a.svg')", "no/a.svg"), ("scatter(range(99), range(99), range(99))", "99")]:
            self.assert_fails(self.tsl("-e", f"plot.{call}"), 1, message)


class Svg(TerminalTest):
    def drawn(self, program):
        result = self.tsl("-e", program)
        self.assertEqual((result.status, result.out, result.err), (0, "", ""))
        return ElementTree.parse(self.folder / "a.svg").getroot()

    def test_labels_stay_text(self):
        root = self.drawn(r"plot.bar(['a<b', '\x01é'], {'R&D': [1, 2], other: [2, 1]}, title='\"x\" > y', file='a.svg')")
        texts = {text.text for text in root.iter(SVG + "text")}
        self.assertLessEqual({"a<b", "\\x01é", "R&D", "other", '"x" > y', "0", "2"}, texts)

    def test_a_long_label_is_set_smaller_and_clear_of_its_neighbours(self):
        long = "word " * 12 + "ends"
        root = self.drawn(f"plot.bar(['a', '{long}', 'c'], [1, 2, 3], file='a.svg')")
        label = next(text for text in root.iter(SVG + "text") if text.text == long)
        self.assertEqual((label.get("font-size"), label.get("transform")[:10]), ("6.0", "rotate(-45"))

    def test_nan_breaks_a_line(self):
        root = self.drawn("plot.line([1, 2, nan, 3, nan, 4, 5, 6], file='a.svg')")
        self.assertEqual(re.sub("[^A-Z]", "", next(root.iter(SVG + "path")).get("d")), "MLMLL")
        self.assertEqual(len(list(root.iter(SVG + "circle"))), 1)

    def test_bins_are_in_proportion(self):
        group = next(self.drawn("plot.hist([0, 0.1, 0.2, 1, nan], bins=2, file='a.svg')").iter(SVG + "g"))
        first, second = (float(box.get("height")) for box in group)
        self.assertAlmostEqual(first / second, 3, places=2)

    def test_a_million_points_make_a_small_file_and_keep_a_spike(self):
        root = self.drawn("plot.line(zeros([1000000]) with [123457] = 1, file='a.svg')")
        self.assertEqual(len(set(re.findall(r" ([\d.]+)", next(root.iter(SVG + "path")).get("d")))), 2)
        for call in ["line(x", "scatter(x, rand([1000000])!", "bar(range(1000000), x"]:
            self.drawn(f"x <- randn([1000000]); plot.{call}, file='a.svg')")
            self.assertLess((self.folder / "a.svg").stat().st_size, 1000000)

    def test_an_image_is_embedded(self):
        image = next(self.drawn("plot.image([[-1, 3]], file='a.svg')").iter(SVG + "image"))
        self.write("a.png", base64.b64decode(image.get("href").split(",")[1], validate=True))
        self.assertEqual(self.value("input", "a.png"), [[[0, 0, 0], [255, 255, 255]]])

    def test_awkward_numbers(self):
        for values in AWKWARD:
            calls = [call.format(f", file='{i}.svg'") for i, call in enumerate(EVERY_KIND)]
            self.output("-e", f"y = {values}; " + "; ".join(calls))
            for i, call in enumerate(calls):
                for element in ElementTree.parse(self.folder / f"{i}.svg").iter():
                    self.assertNotRegex(" ".join(element.attrib.values()), "nan|inf", (values, call))
