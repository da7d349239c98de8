"""Compares the verbs with plain loops on seeded tables, and checks in which way `group` and `filter` run a function."""
import itertools
import json
import math
import os
import random
import statistics

import plain_tables as plain
from support import TslTest

SEED = int(os.environ.get("TSL_SEED", "0"))

# The values of each column, and how it is made from their JSON. Between them they take every way of coding a key.
COLUMNS = {
    "word": (["a", "b", "é", "abcdefg", "abcdefgh", "abcdefghi", "B", None], "cast({}, str)"),
    "small": ([-1, 0, 1, 2, 5], "{}"),
    "wide": ([-(2**62), -7, 10**12, 2**62], "{}"),
    "byte": ([0, 3, 255], "cast({}, u8)"),
    "real": ([-2.5, -0.0, 0.0, 1e300, 0.25, None], "{} * 1.0"),
    "flag": ([True, False], "cast({}, bool)"),
    "time": (["1969-12-31T23:59:59Z", "2024-03-01T09:30:00Z", "2024-03-01T09:30:01Z", None], "cast({}, datetime)"),
}
KEYS = list(COLUMNS)


def present(values):
    return [value for value in values if value is not None]


def of_present(f, values):
    return f(present(values)) if present(values) else None


def of_all(f, values):
    return None if None in values else f(values)


def quantile(values, q):
    ordered = sorted(values)
    place = q * (len(values) - 1)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return below + (above - below) * (place - math.floor(place))


def centred(values):
    mean = statistics.fmean(values)
    return [value - mean for value in values]


AT_ONCE, BATCHED, ONE_BY_ONE = "at once", "groups ran in batches", "groups ran one by one"

# What a function of the group g gives, the same in Python, and the way in which it must run. x has no gaps, and y has.
SUMMARIES = [
    ("len(g)", len, AT_ONCE),
    ("7", lambda g: 7, AT_ONCE),
    ("sum(g.small * g.small - 1)", lambda g: sum(n * n - 1 for n in g["small"]), AT_ONCE),
    ("sum(g.y)", lambda g: of_all(sum, g["y"]), AT_ONCE),
    ("sum(g.y, skip_nan=true) / size(g.y)", lambda g: sum(present(g["y"])) / len(g), AT_ONCE),
    ("mean(g.y, skip_nan=true)", lambda g: of_present(statistics.fmean, g["y"]), AT_ONCE),
    ("mean(g.word == 'a')", lambda g: g["word"].count("a") / len(g), AT_ONCE),
    ("sum(text.starts_with(g.word, 'ab'))", lambda g: sum(w[:2] == "ab" for w in present(g["word"])), AT_ONCE),
    ("std(g.x)", lambda g: statistics.pstdev(g["x"]), AT_ONCE),
    ("var(g.y, ddof=1, skip_nan=true)",
     lambda g: statistics.variance(present(g["y"])) if len(present(g["y"])) > 1 else None, AT_ONCE),
    ("max(g.y) - min(g.x)", lambda g: of_all(lambda y: max(y) - min(g["x"]), g["y"]), AT_ONCE),
    ("min(g.y, skip_nan=true)", lambda g: of_present(min, g["y"]), AT_ONCE),
    ("max(g.wide)", lambda g: max(g["wide"]), AT_ONCE),
    ("max(g.time, skip_nan=true)", lambda g: of_present(max, g["time"]), AT_ONCE),
    ("min(g.time)", lambda g: of_all(min, g["time"]), AT_ONCE),
    ("median(g.y)", lambda g: of_all(statistics.median, g["y"]), AT_ONCE),
    ("quantile(g.y, 0.9, skip_nan=true)", lambda g: of_present(lambda y: quantile(y, 0.9), g["y"]), AT_ONCE),
    ("quantile(g.small, [0.25, 1])", lambda g: [quantile(g["small"], q) for q in (0.25, 1)], AT_ONCE),
    ("median(abs(g.x - median(g.x)))",
     lambda g: statistics.median(abs(x - m) for m in [statistics.median(g["x"])] for x in g["x"]), AT_ONCE),
    ("any(g.flag) & ~all(g.x > 0)", lambda g: any(g["flag"]) and not all(x > 0 for x in g["x"]), AT_ONCE),
    ("g.x[-1] - g.x[0]", lambda g: g["x"][-1] - g["x"][0], AT_ONCE),
    ("g[0].word", lambda g: g["word"][0], AT_ONCE),
    ("g.word[argmax(g.x)]", lambda g: g["word"][g["x"].index(max(g["x"]))], BATCHED),
    ("if len(g) > 2 { g.x[2] } else { nan }", lambda g: g["x"][2] if len(g) > 2 else None, BATCHED),
    ("min(g.word, skip_nan=true) + max(g.word)",
     lambda g: of_present(lambda words: min(words) + max(words), g["word"]), BATCHED),
    ("sum(ones(shape(g.x)))", len, BATCHED),
    ("{ n = 0; for _ in g.x { n += 1 }; n }", len, BATCHED),
    ("take(sort_by(g, 'x', descending=true), 2).x", lambda g: sorted(g["x"], reverse=True)[:2], BATCHED),
    ("sum(g.x[g.flag])", lambda g: sum(row["x"] for row in g.rows if row["flag"]), ONE_BY_ONE),
    ("filter(g, r => r.x > 0).word", lambda g: [row["word"] for row in g.rows if row["x"] > 0], ONE_BY_ONE),
]
WINDOWS = [
    ("g.x - mean(g.x)", lambda g: centred(g["x"]), AT_ONCE),
    ("max(g.small)", lambda g: max(g["small"]), AT_ONCE),
    ("g.word + '!'", lambda g: [(word or "") + "!" for word in g["word"]], AT_ONCE),
    ("cumsum(g.small)", lambda g: list(itertools.accumulate(g["small"])), BATCHED),
    ("lag(g.word)", lambda g: [None, *g["word"][:-1]], BATCHED),
    ("range(len(g))", lambda g: list(range(len(g))), BATCHED),
    ("len(unique(g.small).values)", lambda g: len(set(g["small"])), ONE_BY_ONE),
]
TESTS = [
    ("r.x > 0 & r.word != 'a'", lambda r, t: r["x"] > 0 and r["word"] != "a"),
    ("r.word >= 'abcdefgh' or r.flag", lambda r, t: (r["word"] or "") >= "abcdefgh" or r["flag"]),
    ("max([r.x, r.small]) > 1 & r.word != 'absent'", lambda r, t: max(r["x"], r["small"]) > 1),
    ("if r.flag { not r.x > 0 } else { r.small > 0 and r.x < 9 or r.word == 'a' }",
     lambda r, t: r["x"] <= 0 if r["flag"] else r["small"] > 0 and r["x"] < 9 or r["word"] == "a"),
    ("r.small > mean(r.small) and r.flag", lambda r, t: r["small"] * len(t) > sum(t["small"]) and r["flag"]),
]


def random_table(draw, height, spread=None):
    """With `spread`, the text and the integers have about that many values."""
    choices = {name: draw.sample(values, draw.randint(1, len(values))) for name, (values, _) in COLUMNS.items()}
    if spread:
        choices["word"] += [f"{'long name ' * (i % 2)}{i}" for i in range(spread)]
        choices["wide"] += [i << 32 for i in range(spread)]
    rows = []
    for _ in range(height):
        row = {name: draw.choice(values) for name, values in choices.items()}
        rows.append({**row, "x": draw.randint(-400, 400) / 8, "y": draw.choice([None, draw.random(), draw.random()])})
    return plain.Table([*KEYS, "x", "y"], rows)


def as_json(t):
    blanks = {"word": "", "time": ""}
    return {name: [blanks.get(name, math.nan) if value is None else value for value in t[name]] for name in t.names}


# Makes a table of as_json. `distinct` leaves the text coded.
LOADER = "table(j) = {" + ", ".join(
    f"{name}: if len(j.x) == 0 {{ ({form.format(json.dumps(values[:1]))})[:0] }} else {{ {form.format('j.' + name)} }}"
    for name, (values, form) in {**COLUMNS, "x": ([0], "{} * 1.0"), "y": ([0], "{} * 1.0")}.items()) + "}\n"


def cases_for(draw, a, b):
    """Pairs of an expression in `a` and `b`, and its value."""
    def some_keys():
        return draw.sample(KEYS, draw.choice([1, 1, 2, 3]))

    keys = some_keys()
    descending = [draw.random() < 0.5 for _ in keys]
    yield f"sort_by(a, {keys}, descending={json.dumps(descending)})", plain.sort_by(a, keys, descending)
    keys = some_keys()
    yield f"distinct(a, {keys})", plain.distinct(a, keys)
    yield f"count_by(a, {keys})", plain.count_by(a, keys)
    for verb, functions in ((plain.group, SUMMARIES), (plain.group, WINDOWS), (plain.within, WINDOWS)):
        for source, f, _ in draw.sample(functions, len(functions) // 5):
            keys = some_keys()
            yield f"{verb.__name__}(a, {keys}, g => {{v: {source}}})", verb(a, keys, f)
    source, test = draw.choice(TESTS)
    yield f"filter(a, r => {source})", a.having(row for row in a.rows if test(row, a))
    for how in draw.sample(["inner", "left", "outer", "semi", "anti"], 2):
        keys = some_keys()
        yield f"join(a, b, {keys}, how='{how}')", plain.join(a, b, keys, how)
    on, *by = some_keys()
    yield f"join_asof(a, b, '{on}', by={by or 'none'})", plain.join_asof(a, b, on, by)
    keys, others = some_keys(), some_keys()
    yield (f"concat((select(a, {keys}), select(b, {others})))",
           plain.concat(*(plain.Table(names, [{n: row[n] for n in names} for row in t.rows])
                          for t, names in ((a, keys), (b, others)))))
    index, values = draw.sample([key for key in KEYS if key != "small"], 2)
    yield (f"pivot(distinct(a, ['{index}', 'small']), '{index}', 'small', '{values}')",
           plain.pivot(plain.distinct(a, [index, "small"]), index, "small", values))
    yield f"melt(select(a, '{index}', 'x', 'y', 'small'), '{index}')", plain.melt(a, index, ["x", "y", "small"])


def agree(got, want):
    if want is None or isinstance(want, str):
        return (got or None) == want and got != 0
    if isinstance(got, float):
        return math.isclose(got, want, rel_tol=1e-11, abs_tol=1e-11)
    return got == want


class Verbs(TslTest):
    def check(self, source, got, want):
        self.assertEqual(list(got), want.names, source)
        for name in want.names:
            same = len(got[name]) == len(want) and all(map(agree, got[name], want[name]))
            self.assertTrue(same, f"{source}: the column {name} is {got[name][:40]}, not {want[name][:40]}")

    def run_cases(self, pairs, *options):
        """`pairs` has two tables and their cases. Gives the output."""
        self.write("in.json", json.dumps({f"t{i}": list(map(as_json, tables)) for i, (tables, _) in enumerate(pairs)}))
        program = LOADER + "tables <- load('in.json')\n"
        for i, (_, cases) in enumerate(pairs):
            program += f"(a, b) = map(tables.t{i}, table)\n"
            program += "".join(f"print(text.to_json({source}))\n" for source, _ in cases)
        output = self.output(*options, self.write("verbs.tsl", program))
        cases = [case for _, cases in pairs for case in cases]
        self.assertEqual(len(output.splitlines()), len(cases))
        for line, (source, want) in zip(output.splitlines(), cases):
            self.check(source, json.loads(line), want)
        return output

    def test_small_tables_against_plain_loops(self):
        draw = random.Random(SEED)
        pairs = []
        for height in [0, 0, 1, 1, 2, 3, 200, 300] + [draw.randint(4, 60) for _ in range(32)]:
            tables = random_table(draw, height), random_table(draw, draw.choice([0, 1, 5, 12]))
            pairs.append((tables, list(cases_for(draw, *tables))))
        self.run_cases(pairs)

    def test_threads_change_nothing(self):
        draw = random.Random(SEED)
        a, b = random_table(draw, 70_000, spread=300), random_table(draw, 150, spread=300)
        spread = "median(g.x) + std(g.x) + max(g.y, skip_nan=true)"
        cases = [
            ("count_by(a, ['word', 'small'])", plain.count_by(a, ["word", "small"])),
            ("distinct(a, 'wide')", plain.distinct(a, ["wide"])),
            (f"group(a, 'word', g => {{v: {spread}}})", plain.group(
                a, ["word"], lambda g: statistics.median(g["x"]) + math.sqrt(statistics.fmean(d * d for d in centred(g["x"])))
                + max(present(g["y"])))),
            ("group(a, 'wide', g => {v: g.word[argmin(g.x)]})",
             plain.group(a, ["wide"], lambda g: g["word"][g["x"].index(min(g["x"]))])),
            ("select(join(a, b, 'word'), 'x', 'y_2')", plain.Table(["x", "y_2"], plain.join(a, b, ["word"], "inner").rows)),
        ]
        output = self.run_cases([((a, b), cases)], "--threads", "1")
        self.assertTrue(self.output("--threads", "3", "verbs.tsl") == output)


class Ways(TslTest):
    def notes(self, expressions):
        """For each expression, the profile's notes about its line."""
        draw = random.Random(1)
        rows = [row for _ in range(8) for row in random_table(draw, 10).rows]
        self.write("in.json", json.dumps(as_json(plain.Table([*KEYS, "x", "y"], rows))))
        program = LOADER + "a = {...table(load('in.json')!), id: range(80) // 5}\n"
        results = [self.tsl("--profile", "-e", program + f"_ = {source}") for source in expressions]
        self.assertEqual([result.err for result in results if result.status], [])
        return [result.err for result in results]

    def test_each_function_of_groups_runs_in_its_way(self):
        for verb, functions in (("group", SUMMARIES), ("within", WINDOWS)):
            at_once = ", ".join(f"{verb}(a, 'id', g => {{v: {f}}})" for f, _, way in functions if way == AT_ONCE)
            self.assertNotIn("groups ran", self.notes([f"({at_once})"])[0])
            slower = [(source, way) for source, _, way in functions if way != AT_ONCE]
            for (source, way), notes in zip(slower, self.notes(f"{verb}(a, 'id', g => {{v: {f}}})" for f, _ in slower)):
                self.assertIn(way, notes, source)
                self.assertEqual(ONE_BY_ONE in notes, way == ONE_BY_ONE, source)

    def test_a_filter_runs_on_columns(self):
        lifted, looping = self.notes(["filter(a, r => r.x > 0 and text.contains(r.word, 'b') or is_in(r.small, [1]))",
                                      "filter(a, r => { n = abs(r.x); while n > 1 { n -= 1 }; n > 0.5 })"])
        self.assertNotIn("vmap", lifted)
        self.assertIn("filter ran under vmap", looping)
        self.assertNotIn("vmap ran a loop", looping)
