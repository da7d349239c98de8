"""Plots, in characters, as SVG and as PNG."""
import base64
import itertools
import re
from xml.etree import ElementTree

from terminal import TerminalTest

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = ["[]", "[5]", "[nan, nan]", "[1, nan, inf, 2, 3]", "[7, 7, 7]", "[-1.7e308, 1.7e308]", "[0, 5e-324]",
           "[1e15, 1e15 + 1]", "[0.1, 0.1 + 1e-17]", "[true, false]"]
EVERY_KIND = ["plot.line(y{})", "plot.line(y, y{})", "plot.scatter(y, y, group=y{})", "plot.hist(y{})", "plot.bar(y, y{})",
              "plot.hist({{a: y, b: y}}{})", "plot.heatmap(reshape([...y, ...y[:1], nan], [1, -1]){})"]
ON_LOG_AXES = ["plot.line(y, y, log_x=true, log_y=true{})", "plot.hist(y, log_x=true, log_y=true{})", "plot.bar(y, y, log_y=true{})"]
POSITIVE = ["[]", "[5]", "[nan]", "[5e-324]", "[1.7e308]", "[5e-324, 1.7e308]", "[5e-324, 1e-323]", "[1e308, 1.7e308]", "[1e15, 1e15 + 1]"]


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

    def test_log_ticks(self):
        self.assertEqual(self.y_ticks("[0.9, 1100], log_y=true"), ["1", "10", "100", "1000"])
        self.assertEqual(self.y_ticks("[0.3, 9], log_y=true"), ["0.2", "0.5", "1", "2", "5", "10"])
        self.assertEqual(self.y_ticks("[1e-20, 1e10], log_y=true"), [f"1e{n}" for n in range(-20, 11, 5)])
        self.assertEqual(self.y_ticks("[10, 14], log_y=true"), ["10", "11", "12", "13", "14"])

    def test_a_log_axis_leaves_out_what_is_not_positive_and_says_so(self):
        lines = self.drawn("plot.scatter([1, 10, 100, 1000, 0, 5], [1, 10, 100, 1000, 5, -1], log_x=true, log_y=true)")
        self.assertIn("left out of the log axis: 2 of 6 are not positive", lines[0])
        self.assertEqual("".join(lines).count("•"), 4)
        row = next(line for line in lines if line.startswith("  10 ┤"))
        self.assertEqual(lines[-2][len(row) - 1], "┬")
        self.assertEqual(lines[-1][len(row) - 2:].split()[0], "10")

    def test_calendar_ticks(self):
        cases = [("2024-03-01T09:30:00", "2024-03-01T09:30:00.7", "2024-03-01 09:30:00.0, 09:30:00.2, 09:30:00.4, 09:30:00.6"),
                 ("2024-03-01T09:30:10", "2024-03-01T09:31:10", "2024-03-01 09:30:15, 09:30:30, 09:30:45, 09:31:00"),
                 ("1969-12-31T20:10", "1970-01-01T05:00", "1969-12-31 22:00, 1970-01-01 00:00, 02:00, 04:00"),
                 ("2024-02-28", "2024-03-01", "2024-02-28, 2024-02-29, 2024-03-01"),
                 ("2024-03-01", "2024-03-31", "2024-03-04, 2024-03-11, 2024-03-18, 2024-03-25"),
                 ("2023-11-15", "2025-01-20", "2024-01, 2024-04, 2024-07, 2024-10, 2025-01"),
                 ("2020-01-01", "2023-06-01", "2020, 2021, 2022, 2023"), ("1665-01-01", "2024-01-01", "1700, 1800, 1900, 2000"),
                 ("9000-03-01T09:30:00", "9000-03-01T09:30:00.07", "9000-03-01 09:30:00.00, 09:30:00.02, 09:30:00.04, 09:30:00.06"),
                 ("2024-03-01", "NaT", "2024-02-29, 2024-03-01, 2024-03-02")]
        drawn = self.drawn("; ".join(f"plot.line(cast(['{a}', '{b}'], datetime), title='@')" for a, b, _ in cases))
        ticks = [", ".join(reversed(re.findall(r"(?m)^ *(.*) ┤", plot))) for plot in "\n".join(drawn).split("@")[1:]]
        self.assertEqual(ticks, [expected for _, _, expected in cases])

    def test_times_of_day_get_their_dates_and_axes_their_titles(self):
        lines = self.drawn("plot.line(['2024-03-01T20:00', '2024-03-02T04:00'], [1, 2], x_label='when', y_label='how\\x1bmuch')")
        self.assertEqual([line.split() for line in lines[-3:]],
                         [["20:00", "22:00", "00:00", "02:00", "04:00"], ["2024-03-01", "2024-03-02"], ["when"]])
        self.assertEqual(lines[0], "how\\x1bmuch")

    def test_a_heat_map(self):
        lines = self.drawn("plot.heatmap([[1, -0.5], [nan, -0.001]], labels=['a', 'bb'])")
        self.assertEqual([line.split() for line in lines[:2]], [["a", "┤██", "1.00", "░░-0.50"], ["bb", "┤", "nan", "▒▒", "0.00"]])
        self.assertEqual([line.split() for line in lines[3:]], [["a", "bb"], ["-1", "····░░░░▒▒▒▒▓▓▓▓████", "1"]])
        table = self.drawn("plot.heatmap({city: ['x', 'y'], jan: [1, 2], feb: [3, 4]})")
        self.assertEqual(table, self.drawn("plot.heatmap([[1, 3], [2, 4]], (['x', 'y'], ['jan', 'feb']))"))

    def test_a_heat_map_in_colour(self):
        terminal = self.terminal("-e", "plot.heatmap([[-2, 0, 2, nan]])")
        self.assertEqual(terminal.finish(), 0)
        cells = re.findall(r"48;2;([\d;]+)m +(\S+?) *\x1b", terminal.raw.decode().splitlines()[0])
        self.assertEqual(cells, [("27;79;150", "-2"), ("248;247;245", "0"), ("158;20;40", "2"), ("180;180;180", "nan")])

    def test_plots_fit_the_terminal(self):
        program = ("x <- randn([1000000]); plot.line(x); plot.hist(x); plot.scatter(x * 1e-7, x, group=x > 0);"
                   "plot.bar(range(300), x[:300]); plot.image(reshape(x, [500, 2000]));"
                   "name = text.format(range(9), '>40'); plot.heatmap(reshape(x[:81], [9, 9]), name, x_label=text.join(name));"
                   "plot.heatmap(reshape(x, [500, 2000])); plot.line(cast('2024-01-01', datetime) + x[:9], x[:9])")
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
                              ("image([1])", "[height, width]"), ("line([1], file='a.pdf')", ".svg or .png"),
                              ("line([0, -1], log_y=true)", "only positive"), ("line([1], x_label=1)", "x_label"),
                              ("line(['2024-01-01'], [1], log_x=true)", "datetimes"), ("line(['2024-01-01', 'x'], [1, 2])", '"x"'),
                              ("line({a: [1], b: ['2024-01-01']})", "cannot share"), ("heatmap([1])", "[1]"),
                              ("heatmap(eye(2), ['a'])", "2 columns"), ("heatmap({a: [1], b: ['x']})", 'column "b"'),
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

    def test_awkward_numbers_on_log_axes_and_times(self):
        calls = [f"{{ y = {values}; {call.format(', file=name')} }}" for values in POSITIVE for call in ON_LOG_AXES]
        calls += [f"{{ t = cast('1970-01-01', datetime) + {seconds}; plot.line(t, t, file=name); plot.hist(t, file='h' + name) }}"
                  for seconds in ["[]", "[nan]", "[0]", "[0, 1e-6]", "[-9.1e12, 9.1e12]", "[9.1e12]", "[-9.1e12, -9.1e12 + 1]"]]
        self.output("-e", "\n".join(f"name = '{i}.svg'; do {call}" for i, call in enumerate(calls)))
        self.assertEqual(len(list(self.folder.glob("*.svg"))), len(calls) + 7)
        for path in self.folder.glob("*.svg"):
            self.assertNotRegex(path.read_text().replace(">nan<", ""), "nan|inf", path.name)

    def test_bins_on_log_axes(self):
        group = next(self.drawn("plot.hist([...range(1, 9), 11, 99, 101, 1000], bins=3, log_x=true, log_y=true, "
                                "file='a.svg')").iter(SVG + "g"))
        # The counts are 8, 2 and 2, and the axis starts at 1.
        for box, height in zip(group, [3, 1, 1], strict=True):
            self.assertAlmostEqual(float(box.get("height")) / float(group[1].get("height")), height, places=2)
            self.assertAlmostEqual(float(box.get("width")), float(group[1].get("width")), places=1)

    def test_a_heat_map_has_its_labels_values_and_colours(self):
        root = self.drawn("plot.heatmap([[1, -1], [nan, 0]], ['a&', 'b'], x_label='<x', y_label='y\\u{fffe}', file='a.svg')")
        texts = [text.text for text in root.iter(SVG + "text")]
        self.assertEqual(texts[:10], ["a&", "b", "a&", "b", "<x", "y\ufffd", "1", "-1", "nan", "0"])
        self.assertEqual([group.get("fill") for group in root.iter(SVG + "g")][:4], ["#9e1428", "#1b4f96", "#b4b4b4", "#f8f7f5"])

    def test_labels_stay_on_the_page_and_apart(self):
        names = "names = text.format(range(n), '0>' + to_text(w))"
        calls = [f"n = {n}; w = {w}; {names}; {call}" for n, w in [(2, 300), (12, 12), (40, 3), (300, 20)]
                 for call in ["plot.bar(names, range(n) * 1e5, TITLES)", "plot.heatmap(eye(n), names, TITLES)",
                              "plot.line(cast('2024-01-01T23:00', datetime) + range(n) * 3e4, {a: range(n), b: ones([n])}, TITLES)"]]
        titles = "title=names[0], x_label=names[0], y_label=names[0], file='{}.svg'"
        self.output("-e", "\n".join(call.replace("TITLES", titles.format(i)) for i, call in enumerate(calls)))
        for i, call in enumerate(calls):
            root = ElementTree.parse(self.folder / f"{i}.svg").getroot()
            spots = [letter_spots(text) for text in root.iter(SVG + "text")]
            for spot in itertools.chain(*spots):
                self.assertTrue(3 < spot.real < int(root.get("width")) - 3 and 3 < spot.imag < int(root.get("height")) - 3, call)
            squares = [{(spot.real // 5, spot.imag // 5) for spot in text} for text in spots]
            self.assertEqual(sum(map(len, squares)), len(set().union(*squares)), call)


def letter_spots(text):
    """The middles of the letters of an SVG text, as complex numbers, if each is nearly as wide as a digit."""
    size, count = float(text.get("font-size")), len(text.text)
    before = {"start": 0, "middle": count / 2, "end": count}[text.get("text-anchor")]
    turn = 1j ** (int(text.get("transform", "rotate(0 ").split()[0][7:]) / 90)
    start = complex(float(text.get("x")), float(text.get("y")))
    return [start + turn * size * complex(0.6 * (i + 0.5 - before), -0.35) for i in range(count)]


class Png(TerminalTest):
    def test_it_is_the_svg_at_twice_the_size(self):
        call = r"plot.bar(['é\xff\x00', '\u{{fdd0}}\u{{1ffff}}'], [1, 2], title='Title', file='a.{}')"
        self.output("-e", f"{call.format('svg')}; {call.format('PNG')}")
        bar = next(ElementTree.parse(self.folder / "a.svg").iter(SVG + "g"))[0]
        left, top = (round(2 * float(bar.get(name))) for name in "xy")
        shape, inside, beside, above, title = self.value(
            f"p <- load('a.PNG'); (shape(p), p[{top + 2}, {left + 2}], p[{top + 9}, {left - 2}], p[{top - 3}, {left + 2}], "
            "(min(p[:60, 660:780]), min(p[:60, :660]), min(p[:60, 780:])))")
        self.assertEqual((shape, inside, beside, above), ([880, 1440, 3], [0x2a, 0x6f, 0xbb], [255] * 3, [255] * 3))
        self.assertEqual(title, [0x22, 255, 255])

    def test_a_character_that_no_font_has(self):
        result = self.tsl("-e", r"plot.line([1], title='é\u{50000}', file='a.png')")
        self.assertEqual((result.status, result.err.count("warning")), (0, 1))
        self.assertRegex(result.err, r"(?s)U\+50000.*fonts-noto-cjk")
        self.assertEqual(self.value("shape(input)", "a.png"), [880, 1440, 3])
        result = self.tsl("-e", r"plot.line([1], title='\u{50000}', file='a.svg'); plot.line([1], title='é ß', file='a.png')")
        self.assertEqual((result.status, result.err), (0, ""))

    def test_a_large_heat_map_and_a_long_line(self):
        high, low, ink = self.value("""plot.heatmap(broadcast_to(range(40000) < 20000, [2, 40000]), file='a.png'); p <- load('a.png')
            plot.line(range(100), file='b.png'); line = cast(load('b.png')![:, 120:1380], i64)
            (p[300, 300], p[300, 1000], all(any(line[..., 2] - line[..., 0] > 100, axis=0)))""")
        self.assertEqual((high, low, ink), ([0xfb, 0xea, 0x4b], [0x2d, 0x14, 0x57], True))

    def test_without_cairo_the_old_file_stays(self):
        self.write("libcairo.so.2", "not a library")
        self.write("a.png", "old")
        result = self.tsl("-e", "plot.line([1], file='a.svg'); plot.line([1], file='a.png')", env={"LD_LIBRARY_PATH": str(self.folder)})
        self.assert_fails(result, 1, "libcairo2")
        self.assertEqual(sorted(path.name for path in self.folder.glob("*a.*")), ["a.png", "a.svg"])
        self.assertEqual((self.folder / "a.png").read_text(), "old")
