"""Parquet files from another writer than tsl's own, and the footers that tsl writes."""
import gzip
import json
import random
import re
import struct
from dataclasses import replace
from fractions import Fraction

from parquet_files import (
    ALP,
    BOOLEAN,
    BYTES,
    CODECS,
    DELTA,
    DELTA_BYTES,
    DELTA_LENGTH,
    DOUBLE,
    FIXED,
    FLOAT,
    I8,
    I64,
    INT32,
    INT64,
    INT96,
    PLAIN,
    PLAIN_DICTIONARY,
    REPEATED,
    REQUIRED,
    RLE,
    RLE_DICTIONARY,
    SPLIT,
    Column,
    Raw,
    Writer,
    arrow_message,
    element,
    flat,
    list_rows,
    lists,
    read_footer,
    with_arrow_schema,
    with_footer,
)
from support import TslTest

# For each file, the dtype and the values of each column; or else the error, of the file or of the column.
READ_EACH = """
used(c) = {
  _ = equal(c, c[::-1])
  (dtype(c), if dtype(c) == f16 or dtype(c) == f32 { cast(c, f64) } else { c })
}
or_error(f) = do { r <- attempt(f); if r.ok { r.value } else { r.error } }
read(path) = do {
  t <- load(path)
  columns <- sequence(map(values(t), c => or_error(() => used(c))))
  record(zip(to_tuple(keys(t)), columns))
}
sequence(map(to_tuple(args), path => or_error(() => read(path))))
"""
MILLIS, MICROS, NANOS = ({unit: {}} for unit in (1, 2, 3))


def timestamp(unit):
    return {8: {1: True, 2: unit}}


def sample_columns(height):
    """Each encoding of each type, with and without nulls, and what they must be read as."""
    draw = random.Random(height)
    coded = [(RLE_DICTIONARY,), (PLAIN_DICTIONARY, PLAIN)]
    kinds = [
        (BOOLEAN, "bool", lambda: draw.random() < 0.8, [(RLE,)]),
        (INT32, "i32", lambda: draw.randrange(-2**31, 2**31), [(DELTA,), (SPLIT,), *coded]),
        (INT64, "i64", lambda: draw.randrange(-2**63, 2**63), [(DELTA,), (SPLIT,), *coded]),
        (FLOAT, "f32", lambda: struct.unpack("f", struct.pack("f", draw.randrange(-999, 999) / 100))[0], [(SPLIT,), (ALP,), *coded]),
        (DOUBLE, "f64", lambda: draw.choice([draw.random(), draw.randrange(-999, 999) / 100]), [(SPLIT,), (ALP,), *coded]),
        (BYTES, "str", lambda: "é" * draw.randrange(6) + "x" * draw.randrange(2), [(DELTA_LENGTH,), (DELTA_BYTES,), *coded]),
        (FIXED, "str", lambda: f"{draw.randrange(200):03}", [(DELTA_BYTES,), (SPLIT,), *coded]),
    ]
    columns, wanted = [], {}
    for physical, dtype, sample, encodings in kinds:
        for chosen in [(PLAIN,), *encodings]:
            name, values = f"{physical} {chosen}", [sample() for _ in range(height)]
            gappy = [None if i < 9 or draw.random() < 0.3 else x for i, x in enumerate(values)]
            length = 3 if physical == FIXED else None
            columns.append(flat(name, physical, values, *chosen, repetition=len(columns) // 2 % 2, length=length))
            columns.append(flat(name + "?", physical, gappy, *chosen, length=length))
            wanted[name] = [dtype, values]
            if dtype == "str":
                wanted[name + "?"] = [dtype, [x or "" for x in gappy]]
            else:
                wanted[name + "?"] = [dtype if physical == FLOAT else "f64", [x if x is None else float(x) for x in gappy]]
    matrix = [[draw.randrange(9) for _ in range(3)] for _ in range(height)]
    gappy = [[None if x == 0 else x for x in row] if i % 4 else None for i, row in enumerate(matrix)]
    columns += [lists("m", INT32, matrix, RLE_DICTIONARY), lists("m?", INT32, gappy), flat("one", INT64, [7] * height, RLE_DICTIONARY)]
    return columns, wanted | {"m": ["i32", matrix], "m?": ["f64", [row or [None] * 3 for row in gappy]], "one": ["i64", [7] * height]}


def duration(unit):
    return {2: 18, 3: {} if unit is None else {0: unit}}


def with_durations():
    fields = [{2: 2, 3: {}}, duration(0), duration(None), {2: 12, 3: {}, 5: [duration(2)]}, duration(3)]
    return with_arrow_schema(arrow_message(fields), flat("n", INT64, [5, 6]), flat("s", INT64, [90, -1]), flat("ms", INT64, [1500, None]),
                             lists("us", INT64, [[1], [250000]]), flat("ns", INT64, [1, 10**17 + 5 * 10**8]))


class ParquetTest(TslTest):
    def read_each(self, *contents):
        paths = [self.write(f"{i}.parquet", content).name for i, content in enumerate(contents)]
        return self.value(READ_EACH, "--max-memory", "64M", *paths)

    def assert_columns(self, *cases, writer=None):
        """Each case is a column, and its dtype and values or a part of its error."""
        (table,) = self.read_each((writer or Writer()).write(*(case[0] for case in cases)))
        self.assertIsInstance(table, dict)
        self.assertEqual(len(table), len(cases))
        for (name, got), (_, *wanted) in zip(table.items(), cases):
            with self.subTest(name):
                if len(wanted) == 1:
                    self.assertIn(wanted[0], got)
                else:
                    self.assertEqual(got, wanted)


class Encodings(ParquetTest):
    def assert_all_read(self, height, *writers):
        columns, wanted = sample_columns(height)
        for writer, table in zip(writers, self.read_each(*(writer.write(*columns) for writer in writers)), strict=True):
            self.assertEqual(list(table), list(wanted), writer)
            for name in wanted:
                self.assertEqual(table[name], wanted[name], (name, writer))

    def test_every_encoding_in_both_versions_of_pages(self):
        self.assert_all_read(300, Writer(1), Writer(2, group_rows=170, page_values=140, statistics=False))

    def test_every_codec(self):
        self.assert_all_read(12, *(Writer(version, codec, page_values=7, crc=True) for version in (1, 2) for codec in CODECS))

    def test_the_habits_of_other_writers(self):
        unknown = {20: {1: [{1: True, 2: "x"}], 2: Raw((11, b"\1\x57\2" + bytes(8))), 3: Raw((9, b"\x21\1\2"))}, 300: Raw((13, bytes(16)))}
        self.assert_all_read(
            20, Writer(bit_packed_levels=True, statistics=False), Writer(2, "snappy", compress_values=False),
            Writer(1, "zstd", page_values=8, empty_pages=True), Writer(2, "gzip", page_values=8, empty_pages=True),
            Writer(dictionary_offset="zero"), Writer(dictionary_offset="missing"), Writer(footer={3: I64(0), **unknown}))

    def test_every_width_of_deltas(self):
        def stepping(width):
            return [-2**63, -2**63, *(-2**63 + i % 2 * (2**width // 2) for i in range(40))]
        self.assert_columns(*((flat(str(width), INT64, stepping(width), DELTA), "i64", stepping(width)) for width in range(65)))

    def test_every_width_of_codes(self):
        """The codes are written wider than they need be, since a dictionary of 2^32 would not fit."""
        class Wide(Writer):
            def data_page(self, column, items, encoding, codes):
                class Padded(dict):
                    def __len__(self):
                        return 2 ** int(column.schema[0][4])
                return super().data_page(column, items, encoding, Padded(codes))
        cases = [[i * 7 % min(2**width, 61) for i in range(70)] for width in range(33)]
        self.assert_columns(*((flat(str(width), INT32, x, RLE_DICTIONARY), "i32", x) for width, x in enumerate(cases)), writer=Wide())

    def test_a_long_page_header(self):
        self.assert_columns((replace(flat("a", INT32, [1, 2]), header={99: bytes(70000)}), "i32", [1, 2]))

    def test_no_rows(self):
        columns = [flat("a", INT32, []), flat("s", BYTES, []), lists("m", DOUBLE, [])]
        empty_group = Writer(footer={4: [{1: [{2: I64(0)}] * 3, 3: I64(0)}]})
        self.assertEqual(self.read_each(Writer().write(*columns), empty_group.write(*columns)),
                         [{"a": ["i32", []], "s": ["str", []], "m": ["f64", []]}] * 2)


class Types(ParquetTest):
    def test_integers(self):
        cases = []
        for size, bits in enumerate((8, 16, 32, 64)):
            physical, top = (INT64, 2**63) if bits == 64 else (INT32, 2**31)
            signed, unsigned = [-2**bits // 2, 2**bits // 2 - 1], [0, 2**bits - 1]
            stored = [(x + top) % (2 * top) - top for x in unsigned]
            cases += [(flat(f"i{bits}", physical, signed, converted=15 + size), f"i{bits}", signed),
                      (flat(f"u{bits}", physical, stored, converted=11 + size), f"u{bits}", unsigned),
                      (flat(f"I{bits}", physical, signed, logical={10: {1: I8(bits), 2: True}}), f"i{bits}", signed),
                      (flat(f"U{bits}", physical, [None, stored[1]], logical={10: {1: I8(bits), 2: False}}), "f64", [None, float(unsigned[1])])]
        self.assert_columns(*cases)

    def test_decimals_are_rounded_once(self):
        draw, cases = random.Random(1), []
        for physical, length, scale in [(INT32, 4, 2), (INT64, 8, 6), (FIXED, 16, 18), (FIXED, 32, 40), (BYTES, 64, 3), (BYTES, 9, 0)]:
            top = 2 ** (8 * length - 1)
            integers = [0, -1, top - 1, -top, -256, *(draw.randrange(-top, top) >> draw.randrange(8 * length) for _ in range(60))]
            stored = integers
            if physical in (FIXED, BYTES):
                stored = [x.to_bytes(length if physical == FIXED else min(length, x.bit_length() // 8 + 1), "big", signed=True) for x in integers]
            wanted = [float(Fraction(x, 10**scale)) for x in integers]
            cases += [(flat(f"old {physical} {length}", physical, stored, converted=5, scale=scale, length=length), "f64", wanted),
                      (flat(f"new {physical} {length}", physical, stored, RLE_DICTIONARY, logical={5: {1: scale, 2: 9}}, length=length), "f64", wanted)]
        self.assert_columns(*cases)

    def test_times(self):
        def int96(day, nanos):
            return struct.pack("<qi", nanos, day)
        self.assert_columns(
            (flat("date", INT32, [19783, -1, None], converted=6), "datetime", ["2024-03-01", "1969-12-31", None]),
            (flat("ms", INT64, [1500, -1, 2**62], converted=9), "datetime", ["1970-01-01T00:00:01.500000Z", "1969-12-31T23:59:59.999000Z", None]),
            (flat("us", INT64, [1, None, 2**63 - 1], logical=timestamp(MICROS)), "datetime", ["1970-01-01T00:00:00.000001Z", None, None]),
            (flat("ns", INT64, [1999, -1, -2**63], logical=timestamp(NANOS)), "datetime", ["1970-01-01T00:00:00.000001Z", "1969-12-31T23:59:59.999999Z", None]),
            (flat("long", FIXED, [x.to_bytes(12, "little", signed=True) for x in (253402300799 * 10**9, -10**9, 2**90)], length=12, logical=timestamp(NANOS)),
             "datetime", ["9999-12-31T23:59:59Z", "1969-12-31T23:59:59Z", None]),
            (flat("int96", INT96, [int96(2440589, 3600 * 10**9), int96(5373484, 1000), None], RLE_DICTIONARY),
             "datetime", ["1970-01-02T01:00:00Z", "9999-12-31T00:00:00.000001Z", None]),
            (flat("time ms", INT32, [0, 1500, None], converted=7), "f64", [0, 1.5, None]),
            (flat("time ns", INT64, [1, 86399 * 10**9, None], logical={7: {1: False, 2: NANOS}}), "f64", [1e-9, 86399, None]),
            (flat("interval", FIXED, [struct.pack("<3I", 1, 2, 500), bytes(12), None], length=12, converted=21), "f64", [32 * 86400 + 0.5, 0, None]))

    def test_durations_are_seconds(self):
        self.assertEqual(self.read_each(with_durations()), [{"n": ["i64", [5, 6]], "s": ["f64", [90, -1]], "ms": ["f64", [1.5, None]],
                                                            "us": ["f64", [[1e-6], [0.25]]], "ns": ["f64", [1e-9, 100000000.5]]}])

    def test_an_arrow_schema_that_is_damaged_or_does_not_fit_is_ignored(self):
        good, deep = arrow_message([duration(1)]), duration(1)
        for _ in range(101):
            deep = {5: [deep]}
        bad = [arrow_message([duration(1)] * 2), arrow_message([]), arrow_message([duration(4)]), arrow_message([deep]), b"\xff" * 40,
               *(good[:length] for length in range(0, len(good) - 2, 5))]
        tables = self.read_each(*(with_arrow_schema(message, flat("a", INT64, [500])) for message in [good, good[4:], *bad]))
        self.assertEqual(tables, [{"a": ["f64", [0.5]]}] * 2 + [{"a": ["i64", [500]]}] * len(bad))

    def test_integers_that_are_rounded_get_a_warning_on_use(self):
        def warned(program, *names):
            result = self.tsl("-e", program, *names)
            self.assertEqual(result.status, 0, result.err)
            return re.findall(r'warning: (\S+): column "(\w+)" has (\w+), so it is f64, which rounds', result.err)
        columns = [flat("id", INT64, [1, None, 2**53 + 1]), flat("low", INT64, [-2**53, None, 0], RLE_DICTIONARY),
                   flat("u", INT64, [None, 1, -1], converted=14), lists("m", INT64, [[1, None], [2, 3], [4, 2**60]]),
                   flat("key", INT64, [1, 2, 2**60], converted=5), flat("small", INT64, [2**53 - 1, None, 1 - 2**53]),
                   flat("whole", INT64, [1, 2, 2**60]), flat("x", DOUBLE, [1e300, None, 0])]
        self.write("a", Writer(group_rows=2).write(*columns))
        self.assertEqual(warned("tree_map(input, sum)", "a"), [*(("a", name, "nulls") for name in ("id", "low", "u", "m")), ("a", "key", "decimals")])
        self.assertEqual(warned("sum(input.small) + len(input)", "a"), [])
        self.write("b", Writer().write(flat("id", INT64, [None])))
        self.write("c", Writer().write(flat("id", INT64, [2**53 + 1])))
        self.assertEqual(warned("sum(input.id)", "b", "c"), [("c", "id", "nulls")])

    def test_the_others(self):
        self.assert_columns(
            (flat("half", FIXED, [struct.pack("<e", -1.5), None], length=2, logical={15: {}}), "f16", [-1.5, None]),
            (flat("uuid", FIXED, [bytes(range(240, 256)), None], length=16, logical={14: {}}), "str", ["f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff", ""]),
            (flat("enum", BYTES, ["A", "B"], converted=4), "str", ["A", "B"]),
            (flat("json", BYTES, ["{}", "1"], logical={12: {}}), "str", ["{}", "1"]),
            (flat("null", INT32, [None, None], RLE_DICTIONARY, logical={11: {}}), "f64", [None, None]),
            (flat("unknown", INT32, [1, 2], logical={2555: {1: 5}}), "i32", [1, 2]),
            (flat("unknown unit", INT64, [1, 2], logical=timestamp({9: {}})), "i64", [1, 2]),
            (flat("unsuitable", DOUBLE, [1, 2], converted=6), "f64", [1, 2]))


class Nesting(ParquetTest):
    ITEM = element("item", REQUIRED, physical=INT32)
    RAGGED = lists("r", INT32, [[1], [2, 3, 4]])
    MAP = Column([element("map", children=1, converted=1), element("key_value", REPEATED, 1), ITEM], list_rows([[1], [2]], 2, 2), 2, 1)

    def test_structs_give_dotted_names_and_no_name_is_lost(self):
        x = Column([element("a", children=2), element("x", physical=INT32)], [[(0, 0, None)], [(0, 1, None)], [(0, 2, 5)]], 2)
        z = Column([element("y", REQUIRED, 1), element("z", REQUIRED, physical=BYTES)], [[(0, 0, None)], [(0, 1, "p")], [(0, 1, "q")]], 1)
        (table,) = self.read_each(Writer().write(x, z, *(flat(name, INT32, [i] * 3) for i, name in enumerate(["a.x_2", "a.x", "a.x"]))))
        self.assertEqual(table, {"a.x": ["f64", [None, None, 5]], "a.y.z": ["str", ["", "p", "q"]], "a.x_2": ["i32", [0] * 3],
                                 "a.x_3": ["i32", [1] * 3], "a.x_4": ["i32", [2] * 3]})

    def test_lists_of_one_length(self):
        pairs = [[1, 2], [3, 4]]
        self.assert_columns(
            (Column([element("two levels", children=1, converted=3), element("array", REPEATED, physical=INT32)], list_rows(pairs, 2, 2), 2, 1), "i32", pairs),
            (Column([element("required", REQUIRED, 1, logical={3: {}}), element("bag", REPEATED, 1), self.ITEM], list_rows(pairs, 1, 1), 1, 1), "i32", pairs),
            (Column([element("bare", REPEATED, physical=INT32)], list_rows(pairs, 1, 1), 1, 1), "i32", pairs),
            (Column([element("in", children=1), element("struct", REPEATED, physical=INT32)], list_rows([None, [1, 2]], 2, 2), 2, 1), "f64", [[None, None], [1, 2]]),
            (lists("text", BYTES, [["a", None], None], RLE_DICTIONARY), "str", [["a", ""], ["", ""]]),
            (lists("single", BOOLEAN, [[True], [False]]), "bool", [[True], [False]]),
            (lists("empty", INT32, [[], None]), "i32", [[], []]),
            writer=Writer(page_values=3))

    def test_any_other_is_an_error_on_use(self):
        def structs(name, inner):
            return Column([element(name, children=1, converted=3), element(inner, REPEATED, 1), self.ITEM], list_rows([[1], [2]], 2, 2), 2, 1)
        deep = Column([element("deep", REPEATED, 1), element("inner", REPEATED, physical=INT32)], [[(0, 2, 1)]] * 2, 2, 2)
        for group_rows in (1, 2):
            self.assert_columns(
                (self.RAGGED, 'column "r": its lists differ in length'), (lists("e", INT32, [[], [1]]), "differ in length"),
                (self.MAP, "it is a map"), (structs("s", "array"), "structs"), (structs("t", "t_tuple"), "structs"), (deep, "list of lists"),
                (flat("fine", INT32, [1, 2]), "i32", [1, 2]), writer=Writer(group_rows=group_rows))

    def test_many_lists_whose_counts_hide_that_they_differ(self):
        self.assert_columns((lists("r", INT32, [[1], [2, 3, 4]] * 200), "differ in length"), (lists("m", INT32, [[1, 2]] * 400), "i32", [[1, 2]] * 400))

    def test_the_rest_of_the_table_works(self):
        self.write("f", Writer().write(flat("a", INT32, [1, 2]), self.RAGGED, self.MAP))
        program = """t = input; u <- collect(dataset.rows("f") |> batch(2) |> map(r => r.a))
                     (len(t), t[1].a, t[1:].a, t[t.a > 1].a, t[[1, 0]].a, u, attempt(() => t[0].map + 1)!.error)"""
        self.assertEqual(self.value(program, "f", "f")[:-1], [4, 2, [2, 1, 2], [2, 2], [2, 1], [[1, 2]]])
        self.assertEqual(self.output("-e", "rows |> map(r => r.a * 10)", "f"), "10\n20\n")
        self.assert_fails(self.tsl("-e", "rows |> map(r => r.map)", "f"), 1, 'f: column "map": it is a map')


class Sources(ParquetTest):
    def test_a_pipe_and_compression(self):
        content = Writer().write(flat("a", INT32, [1, 2]))
        self.assertEqual(self.value("input", stdin=gzip.compress(content)), {"a": [1, 2]})
        self.assertEqual(self.output("-f", "parquet", "-e", "rows", stdin=content), "a\n1\n2\n")
        self.assertEqual(self.value("input", stdin="PAR1,PARE\n1,2\n"), {"PAR1": [1], "PARE": [2]})

    def test_only_the_columns_that_are_used_are_read(self):
        columns = [flat(f"c{i}", INT64, [i] * 4000) for i in range(20)]
        self.write("f", Writer(group_rows=2000).write(*columns))
        program = """bytes_read = () => do { text.number(text.split(text.split(read_text("/proc/self/io")!, "\\n")[0], " ")[1]) }
                     t = input; before <- bytes_read(); total = sum(t.c7); after <- bytes_read(); (total, after - before)"""
        for files in (1, 2):
            total, count = self.value(program, *["f"] * files)
            self.assertEqual(total, files * 7 * 4000)
            self.assertTrue(1 <= count / (files * 32000) < 2, count)

    def test_rows_hold_one_row_group(self):
        text = flat("s", BYTES, [f"{i:04}" * 2500 for i in range(400)])
        self.write("f", Writer(group_rows=10).write(text))
        self.assertEqual(self.value("rows |> map(r => len(text.bytes(r.s))) |> collect", "--max-memory", "3M", "f"), [10000] * 400)
        self.assert_fails(self.tsl("--max-memory", "3M", "-e", "input.s[0]", "f"), 1, "out of memory")

    def test_several_files(self):
        null = {"logical": {11: {}}}
        self.write("a", Writer().write(flat("n", INT32, [1, 2]), flat("s", INT32, [None, None], **null), flat("w", INT32, [1, 2]), lists("m", INT32, [[1], [2]])))
        self.write("b", Writer(2, "snappy").write(flat("s", BYTES, ["x"]), flat("n", INT32, [None]), flat("w", INT64, [2**40]), lists("m", INT32, [[3, 4]])))
        self.write("c", Writer().write(flat("n", INT32, []), flat("s", BYTES, []), flat("w", INT32, []), lists("m", INT32, [])))
        self.assertEqual(self.value('omit(input, "m")', "c", "a", "b"), {"n": [1, 2, None], "s": ["", "", "x"], "w": [1, 2, 2**40]})
        self.assertEqual(self.value("input.m", "a", "c", "a"), [[1], [2], [1], [2]])
        self.assert_fails(self.tsl("-e", "input.m", "a", "b"), 1, 'b: column "m": its shape is [1, 2], but in a it is [2, 1]')

    def test_a_file_that_changes_in_place(self):
        self.write("f", Writer().write(flat("a", INT32, [1, 2])))
        self.assert_fails(self.tsl("-e", 't <- load("f"); write_text("f", "other"); t.a'), 1, "changed in place")


class Damage(ParquetTest):
    GOOD = flat("a", INT32, [1, 2, 2])

    def test_files(self):
        good = Writer().write(self.GOOD)
        root, leaf = element("schema", None, 1), self.GOOD.schema[0]
        huge = {2: I64(0), 3: {7: I64(2**62)}}
        cases = [
            (good[:-1], "cut short"), (good[:9], "cut short"), (good[:-8] + b"\xff\xff\xff\x7fPAR1", "footer claims 2147483647 bytes"),
            (b"PARE" + good[4:-4] + b"PARE", "encrypted"),
            (with_footer(b"PAR1", {1: 1}), "no schema"),
            (with_footer(b"PAR1", {1: 1, 2: Raw((9, b"\xfc\xff\xff\xff\xff\7"))}), "is damaged"),
            (with_footer(b"PAR1", {1: 1, 2: [root, leaf], 9: Raw((12, b"\x1c" * 100000 + bytes(100001)))}), "is damaged"),
            (with_footer(b"PAR1", {1: 1, 2: [root] * 200 + [leaf]}), "nested more than 100 deep"),
            (with_footer(b"PAR1", {1: 1, 2: [element("schema", None, 2**31 - 1), leaf]}), "fewer fields"),
            (with_footer(b"PAR1", {1: 1, 2: [root, element("x" * 70000, physical=INT32)]}), "longer than 65536 bytes"),
            (Writer(footer={4: [{1: [], 3: I64(3)}]}).write(self.GOOD), "schema has 1 columns, but row group 1 has 0"),
            (Writer(footer={4: [{1: [], 3: I64(-1)}]}).write(self.GOOD), "-1 rows"),
            (Writer(footer={4: [{1: [huge], 3: I64(1)}] * 9}).write(self.GOOD), "more data than the file has"),
            (Writer().write(replace(self.GOOD, metadata={5: I64(4)})), 'claims 3 rows, but 4 values of column "a"'),
            (Writer().write(replace(self.GOOD, chunk={1: "part-0.parquet"})), "only describes other Parquet files"),
        ]
        for (_, wanted), got in zip(cases, self.read_each(*(content for content, _ in cases)), strict=True):
            self.assertIn(wanted, got)

    def test_columns(self):
        def data(values, encoding=PLAIN):
            return {5: {1: values, 2: encoding, 3: RLE, 4: RLE}}
        required = flat("b", INT32, [1, 2, 2], repetition=REQUIRED)
        self.assert_columns(
            (replace(self.GOOD, metadata={4: 3}), "LZO"), (replace(self.GOOD, metadata={4: 99}), "unknown codec 99"),
            *((replace(self.GOOD, metadata={4: codec}), "data is damaged") for codec in (1, 2, 4, 5, 6, 7)),
            (replace(self.GOOD, metadata={4: 6}, header={2: 2**31 - 1}), "out of memory"),
            (replace(self.GOOD, metadata={9: I64(2**62)}), "beyond the end"), (replace(self.GOOD, metadata={9: I64(-5)}), "beyond the end"),
            (replace(self.GOOD, header={3: 2**31 - 1}), "beyond the end"), (replace(self.GOOD, header={3: -1}), "header is damaged"),
            (replace(self.GOOD, header={4: 1}), "checksum"), (replace(self.GOOD, header=data(2**31 - 1)), "claims 2147483647 values"),
            (replace(self.GOOD, header=data(3, 77)), "encoding 77"), (replace(self.GOOD, chunk={8: {1: {}}}), "encrypted"),
            (replace(flat("a", INT32, [1, None, 2]), metadata={12: {3: I64(0)}}), "statistics say that there are none"),
            (replace(required, header={2: 11, 3: 11}), "too few bytes"),
            (replace(flat("b", INT32, [0x0600] * 3, repetition=REQUIRED), header=data(3, RLE_DICTIONARY)), "beyond the 0 entries"),
            (replace(required, header=data(3, DELTA)), "delta encoding"),
            (flat("c", BYTES, [b"\1" * 65] * 3, converted=5, scale=0), "the limit is 64"), (flat("c", FIXED, [b""] * 3, length=0), "length of 0"),
            (flat("c", INT32, [1] * 3, logical={11: {}}), "only nulls"), (self.GOOD, "i32", [1, 2, 2]))

    def test_countless_rows(self):
        many = I64(2**40)
        chunk = {2: I64(0), 3: {4: 0, 5: many, 7: I64(20), 9: I64(4), 12: {3: I64(0)}}}
        (table,) = self.read_each(Writer(footer={4: [{1: [chunk], 3: many}]}).write(self.GOOD))
        self.assertIn("out of memory", table["a"])


class Writing(ParquetTest):
    def test_the_schema_and_the_statistics(self):
        program = """{u: cast([1, -1, 2], u64), n: cast([-3, 5, 0], i8), x: [0.0, nan, 0.0], h: cast([1.5, -2, nan], f16), b: [true, true, true],
                      s: ["é", "", "z"], raw: ["\\xff", "a", "a"], t: time.from_seconds([1, nan, -1]), none_: [nan, nan, nan],
                      m: [[1, 2], [3, 4], [5, 6]]}"""
        result = self.tsl("-o", "parquet", "-e", program)
        self.assertEqual(result.status, 0, result.err)
        footer = read_footer(result.raw)
        self.assertEqual([(part[4].decode(), part.get(1), part.get(10)) for part in footer[2][1:]], [
            ("u", INT64, {10: {1: 64, 2: False}}), ("n", INT32, {10: {1: 8, 2: True}}), ("x", DOUBLE, None), ("h", FIXED, {15: {}}),
            ("b", BOOLEAN, None), ("s", BYTES, {1: {}}), ("raw", BYTES, None), ("t", INT64, timestamp(MICROS)), ("none_", DOUBLE, None),
            ("m", None, {3: {}}), ("list", None, None), ("element", INT64, None)])

        def bounds(form, nulls, least, greatest):
            return {3: nulls, 6: struct.pack(form, least), 5: struct.pack(form, greatest)}
        self.assertEqual([chunk[3][12] for chunk in footer[4][0][1]], [
            bounds("<Q", 0, 1, 2**64 - 1), bounds("<i", 0, -3, 5), bounds("<d", 1, -0.0, 0.0), bounds("<e", 1, -2, 1.5), bounds("?", 0, 1, 1),
            {3: 1, 6: b"z", 5: "é".encode()}, {3: 0, 6: b"a", 5: b"\xff"}, bounds("<q", 1, -10**6, 10**6), {3: 3}, bounds("<q", 0, 1, 6)])

    def test_row_groups_and_dictionaries_whatever_the_threads(self):
        program = 'n = range(270_000); {k: ["b", "a", "c"][n % 3], n}'
        one, three = (self.tsl("--threads", threads, "-o", "parquet", "-e", program).raw for threads in (1, 3))
        self.assertEqual(one, three)
        groups = read_footer(one)[4]
        self.assertEqual([group[3] for group in groups], [2**18, 270000 - 2**18])
        self.assertEqual([(RLE_DICTIONARY in group[1][0][3][2], group[1][0][3][12]) for group in groups], [(True, {3: 0, 6: b"a", 5: b"c"})] * 2)
        self.assertEqual(json.loads(self.output("--threads", 3, "-o", "json", "-e", f"equal(input, {{ {program} }})", stdin=one)), True)
