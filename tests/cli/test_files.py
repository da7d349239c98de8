"""Binary formats, JSON and checkpoints. Files are built and checked here from the formats' definitions."""
import gzip
import io
import json
import os
import pickle
import resource
import signal
import struct
import zipfile
import zlib
from unittest import mock

from support import ROOT, TIMEOUT, TslTest

INTEGERS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]
FLOATS = ["f16", "bf16", "f32", "f64"]
DTYPES = ["bool", *INTEGERS, *FLOATS, "c64", "c128", "str"]


def npy(descr, shape, data, fortran=False, version=1):
    header = repr({"descr": descr, "fortran_order": fortran, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY" + bytes([version, 0]) + struct.pack("<H" if version == 1 else "<I", len(header)) + header + data


def safetensors(header, data):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def archive(members, compression=zipfile.ZIP_STORED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as file:
        for name, content in members.items():
            with file.open(name, "w", force_zip64=True) as member:
                member.write(content)
    return data.getvalue()


def with_method(data, method):
    """An archive whose directory gives its first member another compression method."""
    at = data.index(b"PK\1\2") + 10
    return data[:at] + struct.pack("<H", method) + data[at + 2:]


def zip64_archive(members, compression=zipfile.ZIP_STORED):
    """With its sizes and offsets in the 64-bit fields that an archive past 4 GB has."""
    with mock.patch("zipfile.ZIP64_LIMIT", 0):
        return archive(members, compression)


def png(width, depth, colour, rows, palette=b""):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, len(rows), depth, colour, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + head + (chunk(b"PLTE", palette) if palette else b"") + pixels + chunk(b"IEND", b"")


VECTOR = npy("<i2", (3,), struct.pack("<3h", 1, -2, 3))

READABLE = {
    "npy": (VECTOR, [1, -2, 3]),
    "npy 3, big-endian, Fortran": (npy(">f4", (2, 3), struct.pack(">6f", 0, 3, 1, 4, 2, 5), True, 3), [[0, 1, 2], [3, 4, 5]]),
    "npy big-endian complex": (npy(">c8", (), struct.pack(">2f", 1, 2)), [1, 2]),
    "npy bool": (npy("|b1", (2,), b"\0\7"), [False, True]),
    "npy unicode": (npy(">U2", (2,), "é\0😀b".encode("utf-32-be")), ["é", "😀b"]),
    "npy bytes": (npy("|S2", (2,), b"a\0bc"), ["a", "bc"]),
    "idx": (b"\0\0\x0b\2" + struct.pack(">IIhh", 1, 2, 1, -2), [[1, -2]]),
    "idx, i8": (b"\0\0\x09\1" + struct.pack(">Ib", 1, -2), [-2]),
    "idx, i32": (b"\0\0\x0c\1" + struct.pack(">Ii", 1, -70000), [-70000]),
    "idx, f64": (b"\0\0\x0e\1" + struct.pack(">Id", 1, 0.1), [0.1]),
    "gzip, joined and padded": (gzip.compress(b"1\n") + gzip.compress(b"2\n") + bytes(9), [1, 2]),
    "npz, with a folder": (archive({"d/": b"", "d/a.npy": VECTOR}), {"d/a": [1, -2, 3]}),
    "npz": (archive({"a.npy": VECTOR, "é/b.npy": VECTOR}), {"a": [1, -2, 3], "é/b": [1, -2, 3]}),
    "npz, compressed": (archive({"a.npy": VECTOR}, zipfile.ZIP_DEFLATED), {"a": [1, -2, 3]}),
    "npz, ZIP64": (zip64_archive({"a.npy": VECTOR, "b.npy": VECTOR}), {"a": [1, -2, 3], "b": [1, -2, 3]}),
    "npz, ZIP64 and compressed": (zip64_archive({"a.npy": VECTOR}, zipfile.ZIP_DEFLATED), {"a": [1, -2, 3]}),
    "npz, empty": (archive({}), {}),
    "safetensors": (
        safetensors({"b": entry("I16", [1], 1, 3), "__metadata__": {"format": "pt"}, "a": entry("U8", [], 0, 1)}, b"\7\1\1"),
        {"b": [257], "a": 7},
    ),
    "png, palette": (png(2, 1, 3, [b"\x40"], bytes([1, 2, 3, 4, 5, 6])), [[[1, 2, 3], [4, 5, 6]]]),
    "png, 16 bits": (png(1, 16, 0, [b"\xff\xff", b"\x01\x01"]), [[[255]], [[1]]]),
}

UNREADABLE = {
    "more bytes": VECTOR + b"x",
    "pickle": npy("|O", (1,), b""),
    "structured": npy([("a", "<i4")], (0,), b""),
    "<m8[s]": npy("<m8[s]", (0,), b""),
    "cut short": npy("<f8", (2**40,), b""),
    "too many elements": npy("<f8", (2**40, 2**40), b""),
    "version 9": npy("<f8", (0,), b"", version=9),
    "save_file": archive({"model/data.pkl": b""}),
    "never read": pickle.dumps([1]),
    "as CSV": archive({"[Content_Types].xml": b""}),
    "checksum": archive({"a.npy": VECTOR}).replace(b"\xfe\xff\3\0", b"\xfe\xff\4\0"),
    "other than deflate": with_method(archive({"a.npy": VECTOR}), zipfile.ZIP_BZIP2),
    "at its end is missing": archive({"a.npy": VECTOR})[:-1],
    "directory is damaged": archive({"a.npy": VECTOR}).replace(b"PK\1\2", b"PK\1\3"),
    "overlap": safetensors({"a": entry("U8", [2], 0, 2), "b": entry("U8", [2], 1, 3)}, b"abc"),
    "no tensor": safetensors({"a": entry("U8", [1], 0, 1)}, b"ab"),
    "takes 8 bytes": safetensors({"a": entry("F32", [2], 0, 4)}, b"abcd"),
    "F8_E4M3": safetensors({"a": entry("F8_E4M3", [1], 0, 1)}, b"a"),
    "two tensors": safetensors('{"a": %s, "a": %s}' % ((json.dumps(entry("U8", [0], 0, 0)),) * 2), b""),
    "limit": struct.pack("<Q", 10**8 + 1) + b"{}",
    "version 2": safetensors({"__metadata__": {"tsl": '{"version": 2}'}}, b""),
    "gzip data is damaged": gzip.compress(b"1\n")[:-8] + bytes(8),
    "xz data is cut short": b"\xfd7zXZ\0",
    "bzip2 data is damaged or cut short": b"BZh91AY&SY",
    "tar archive": b"a".ljust(257, b"\0") + b"ustar",
    "negative, fractional": safetensors({"a": entry("U8", [-1], 0, 1)}, b"a"),
    "neither text": bytes(range(1, 256)),
    "byte-order mark": "a,b\n1,2\n".encode("utf-16-le"),
    "line 2, column 3": b'{"a":\n1 2}',
    "ends where": b'{"a": [1, 2',
    "nested": b"[" * 100000,
}


class Reading(TslTest):
    def test_from_files_pipes_and_gzip(self):
        for name, (data, expected) in READABLE.items():
            with self.subTest(name):
                self.assertEqual(self.value("input", self.write("f", data)), expected)
                self.assertEqual(self.value("input", stdin=data), expected)
                self.assertEqual(self.value("input", stdin=gzip.compress(data)), expected)

    def test_npy_types_by_letter_and_by_name(self):
        for code, name, dtype in zip("?bhiqBHIQefd", ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32",
                                                      "uint64", "float16", "float32", "float64"], ["bool", *INTEGERS, "f16", "f32", "f64"]):
            types = [(code, "<"), ("<" + code, "<"), (">" + code, ">"), (name, "<")]
            types += [(letter, "<") for letter in {"q": "lp", "Q": "LP"}.get(code, "")]
            members = {f"{i}.npy": npy(descr, (2,), struct.pack(f"{order}2{code}", 1, 0)) for i, (descr, order) in enumerate(types)}
            self.assertEqual(self.value("map(values(input), x => (dtype(x), x))", stdin=archive(members)), [[dtype, [1, 0]]] * len(types))
        for letter, code in ("F", "<2f"), ("<D", "<2d"):
            self.assertEqual(self.value("input", stdin=npy(letter, (), struct.pack(code, 1, 2))), [1, 2])
        self.assert_fails(self.tsl("-e", "input", stdin=npy("<g", (0,), b"")), 1, '"<g" has no dtype')

    def test_bad_files_are_named_with_the_cause(self):
        for cause, data in UNREADABLE.items():
            with self.subTest(cause):
                self.assert_fails(self.tsl("-e", "input", self.write("bad.bin", data).name), 1, "bad.bin", cause)

    def test_a_damaged_npz_file_is_refused_or_unchanged(self):
        for compression in zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED:
            data = zip64_archive({"a.npy": VECTOR, "b.npy": VECTOR}, compression)
            for at in range(len(data)):
                for bits in 1, 255:
                    self.write(f"{compression}-{at}-{bits}.npz", data[:at] + bytes([data[at] ^ bits]) + data[at + 1:])
        program = """read(path) = do { to_text(values(load(path, format="npz")!)) }
                     tries = map(to_tuple(glob("*.npz")!), path => attempt(() => read(path)))
                     unique(pack(map(filter(sequence(tries)!, t => t.ok), t => t.value))).values"""
        self.assertEqual(self.value(program), ["([1, -2, 3], [1, -2, 3])"])

    def test_json(self):
        for text, expected in {
            '[[1, 2], [3, 4.5]]': "[[1.0, 2.0], [3.0, 4.5]]",
            '[[null], [1]]': "[[nan], [1.0]]",
            '[[1], [2, 3]]': "([1], [2, 3])",
            '[1, true, "a", null]': '(1, true, "a", none)',
            '[["a"], ["\\ud83d\\ude00"]]': '[["a"], ["😀"]]',
            '[NaN, -Infinity, 1e999, 100000000000000000000]': "[nan, -inf, inf, 1e+20]",
            '\ufeff [{"a": 1}, {"a": 2}, {"b": 3}]': "({a: 1}, {a: 2}, {b: 3})",
            '{"a": 1, "s": "x"}\r\n\r\n{"s": "y", "b": true, "a": null}': '{a: [1.0, nan], s: ["x", "y"], b: (none, true)}',
            '{"s": "x", "m": 1}\n{"s": null, "m": 2.5}\n{"m": "a"}': '{s: ["x", "", ""], m: (1, 2.5, "a")}',
            '["x", null]': '("x", none)',
            '{"a": 1}\n{"a": [2]}\n': "({a: 1}, {a: [2]})",
            "[1, 2]\n[3, 4]\n": "[[1, 2], [3, 4]]",
        }.items():
            with self.subTest(text):
                self.assertEqual(self.output("-e", "print(input)", stdin=text), expected + "\n")
        self.assertEqual(self.value("input", self.write("one.jsonl", '{"a": 1}\n')), {"a": [1]})
        for text in ("[1,]", "[01]", "[.5]", "{'a': 1}", '["a\\q"]', '["a\n"]', "[1] x", '// note\n{"a": 1}'):
            self.assert_fails(self.tsl("-e", "input", stdin=text), 1, "line 1")

    def test_a_file_is_json_by_its_name(self):
        for value in ('say "hi"\nbye', "a,b", 7, -1.5, True, None, ""):
            text = json.dumps(value) + "\n"
            for name, data in ("v.json", text), ("V.JSON.gz", gzip.compress(text.encode())):
                self.write(name, data)
                self.assertEqual(self.value(f'(load("{name}")!, input, to_tuple(rows)!)', name), [value, value, [value]])
        for values in (['a "b"', "c, d"], ["one"], [7], [[1, 2]], [True, None], [None, {"a": 1}, [2]], ["x", {"a": [1]}, {"a": [2]}]):
            text = "".join(json.dumps(value) + "\n" for value in values)
            for name, data in ("v.jsonl", text), ("v.ndjson.gz", gzip.compress(text.encode())):
                self.assertEqual(self.value("(input, to_tuple(rows)!)", self.write(name, data)), [values, values])
        for text in ('[{"a": 1}, {"a": 2}]\n', "[[1],\n [2]]\n"):
            self.assertEqual(self.value("input", self.write("whole.jsonl", text)), json.loads(text))
        self.write("t.json", "a,b\n1,2\n")
        self.assert_fails(self.tsl("-e", "input", "t.json"), 1, "t.json", "line 1", "JSON")
        self.assertEqual(self.value("input", "-f", "csv", "t.json"), {"a": [1], "b": [2]})
        self.assert_fails(self.tsl("-e", "input", self.write("log.jsonl", 'up\n{"a": 1}\n{"a": 2}\n')), 1, "--skip 1")

    def test_a_table_in_a_file_named_as_json(self):
        for text, expected in {"a\n1\n2\n": {"a": [1, 2]}, "1,2\n": [[1, 2]], '"a","b"\n1,2\n': {"a": [1], "b": [2]}}.items():
            for name in ("o.json", "o.jsonl"):
                for program in ("input", "collect(rows)"):
                    self.assert_fails(self.tsl("-e", program, self.write(name, text)), 1, "-f text")
                    self.assertEqual(self.value(program, "-f", "text", name), expected)
        for program in ("input", "collect(rows)"):
            self.assertNotIn("-f text", self.tsl("-e", program, self.write("o.json", '{"a": 1}\nb\n')).err)

    def test_json_warns_of_integers_that_it_rounds(self):
        for text, programs in {
            '{"id": 18446744073709551617}\n{"id": 1}\n': ("input", "count(rows)"),
            '{"id": 9007199254740993}\n{"id": null}\n': ("input", "collect(rows)"),
            '{"id": 9007199254740993}\n{"id": 1.5}\n': ("input", "collect(rows)"),
            '[{"id": 1.5}, {"id": 9007199254740993}]': ("collect(rows)",),
            '{"id": 9007199254740993.0}\n{"id": 12.0}\n': ("input", "collect(rows)"),
            '{"id": 1, "s": "padding to fill a piece"}\n' * 40000 + '{"id": -9007199254740993}\n{}\n': ("len(input)",),
            '{"id": [9007199254740993, null]}': ("input", "count(rows)", 'load("t")'),
            '{"id": [[9007199254740993], [0.5]]}': ("input", 'text.parse_json(read_text("t")!)'),
        }.items():
            for program in programs:
                with self.subTest(text[:50], program=program):
                    result = self.tsl("-e", program, self.write("t", text))
                    self.assert_fails(result, 0, 'warning', '"id" is f64, which rounds')
                    self.assertEqual(result.err.count("\n"), 1)
        self.assert_fails(self.tsl("-e", "input", stdin="[18446744073709551617]"), 0, "rounds", "as strings")
        self.assert_fails(self.tsl("-f", "jsonl", "-e", "collect(rows)", stdin="1.5\n9007199254740993\n"), 0, "rounds")
        for text in ('{"id": 9007199254740993, "x": 0.5}\n' * 2, '[9007199254740993, "a", null]', "[1e30, 9007199254740991]"):
            self.assertEqual(self.tsl("-e", "input", stdin=text).err, "")

    def test_text_keeps_the_digits_of_json(self):
        text = '{"id": 18446744073709551617, "n": 1}\n{"id": null, "n": 2}\n'
        for program in ("input", "collect(rows)"):
            result = self.tsl("-o", "json", "--text", "id", "-e", program, stdin=text)
            self.assertEqual((json.loads(result.out), result.err), ({"id": ["18446744073709551617", ""], "n": [1, 2]}, ""))
        self.write("t", '{"a": {"id": [1.50, 2], "n": 3}, "id": {"n": 4}}')
        self.assertEqual(self.value('load("t", text="id")'), {"a": {"id": ["1.50", "2"], "n": 3}, "id": {"n": 4}})

    def test_what_is_nearly_json_is_refused_with_the_cause(self):
        for text, cause in {
            '{"a": 1,\n}': "no comma after the last",
            '{"a": 1},\n{"a": 2}': "no commas between",
            "[1, // one\n2]": "no comments",
            "{'a': 1}": "json.dumps",
            '{"a": None}': "null",
            "```json\n[\n1]\n```": "fence",
            "[1 2 3]\n": "-f text",
            "[1],\n[2]": "no commas between",
            "[1] // one": "no comments",
        }.items():
            self.assert_fails(self.tsl("-e", "input", stdin=text), 1, cause)
        self.assert_fails(self.tsl("-e", "input.a", stdin='[{"a": 1}]'), 1, "collect(dataset.of(x))!")

    def test_json_lines_below_a_banner(self):
        log = 'Starting\n[info] ready\n{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n'
        for program in ("input", "collect(rows)"):
            self.assert_fails(self.tsl("-e", program, stdin=log), 1, "from line 3", "--skip 2")
            self.assertEqual(self.value(program, "--skip", "2", stdin=log), {"a": [1, 3], "b": [2, 4]})
            self.assert_fails(self.tsl("--skip", "2", "-e", program, stdin=log + "done\n"), 1, "line 5")
        self.assertEqual(self.value("input", "-f", "json", "--skip", "1", stdin="x\n[1, 2]"), [1, 2])

    def test_a_column_of_mixed_kinds_is_named(self):
        self.assert_fails(self.tsl("-e", "input[:1]", stdin='{"a": 1, "m": 1}\n{"a": 2, "m": "x"}'), 1, '"m" is a tuple')

    def test_long_json_lines_are_not_held_as_text(self):
        lines = "".join(f'{{"a long name": {i}, "s": "{"x" * 30}"}}\r\n' for i in range(200000))
        program = '(sum(input["a long name"]), unique(input.s).counts)'
        self.assertEqual(self.value(program, self.write("a.jsonl", lines)), [19999900000, [200000]])
        self.assertEqual(self.value("len(input)", "--max-memory", "10M", "a.jsonl"), 200000)
        self.assertEqual(self.value("input[-1]", stdin=lines + '{"b": [1]}'), {"b": [1]})
        self.assert_fails(self.tsl("-e", "input", stdin=lines + '{"b": }'), 1, "line 200001, column 7")

    def test_listing_shapes_reads_no_data(self):
        path = self.write("big", safetensors({"w": entry("F32", [2**28], 0, 2**30)}, b""))
        os.truncate(path, path.stat().st_size + 2**30)
        self.assertEqual(self.output("--max-memory", "2M", "-o", "json", "-e", "tree_map(input, shape)", path), '{"w":[268435456]}\n')

    def test_a_loaded_value_outlives_its_file_but_not_a_change(self):
        for name in ("m.safetensors", "m.npz"):
            load = f'path = "{name}"; save(path, {{w: tensor([1, 2])}}); t <- load(path)\n'
            self.assertEqual(self.value(load + "save(path, {w: [3]}); t.w"), [1, 2])
            self.assert_fails(self.tsl("-e", load + 'write_text(path, "x", append=true); t.w'), 1, name, "changed")

    def test_a_tensor_that_several_threads_read(self):
        load = 'x = range(700001); save("x.safetensors", {x,}); t <- load("x.safetensors"); '
        self.assertTrue(self.value(load + "equal(t.x, x)"))
        process = self.start("-e", load + 'print("loaded"); _ = input; sum(t.x)')
        self.assertEqual(process.stdout.readline(), b"loaded\n")
        os.truncate(self.folder / "x.safetensors", 3 << 20)
        self.assertIn(b"x.safetensors: it was changed in place", process.communicate(b"1\n")[1])

    def test_more_loaded_files_than_descriptors(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (600, 600))

        program = 'save("m.ckpt", {w: [1]}); all = (); for _ in range(700) { all = (...all, load("m.ckpt")!) }; len(all)'
        self.assertEqual(self.value(program, preexec_fn=limit), 700)


class Saving(TslTest):
    def test_every_dtype_round_trips_through_every_format_that_holds_it(self):
        def sample(dtype):
            noise = "randn([4, 3, 2], dtype=f64)! * 10.0 ** randint(-4, 4, [4, 3, 2])!"
            if dtype in INTEGERS:
                return f"cast(randint(-(2 ** 62), 2 ** 62, [4, 3, 2])!, {dtype})"
            if dtype == "str":
                return 'gather(["", "a b", "é,\\"", "=x\\n"], randint(0, 4, [4, 3, 2])!)'
            return {"bool": f"{noise} > 0"}.get(dtype, f"cast({noise}{' * (1 + 2j)' * (dtype[0] == 'c')}, {dtype})")

        for dtype in DTYPES:
            binary = ["safetensors"] + ["npy", "npz"] * (dtype != "bf16") + ["png"] * (dtype == "u8")
            program = f"x = transpose({sample(dtype)})[::-1]; same = ()\n"
            for format in binary:
                parts = "(x,)" if format == "png" else "(x, x[0, 0, 0], x[:0])"
                program += f"""for part in {parts} {{
                    save("f.{format}", part); y <- load("f.{format}")
                    same = (...same, equal(part, y) and dtype(y) == {dtype}) }}\n"""
            if dtype[0] != "c" and dtype != "u64":
                back = "y" if dtype == "str" else f"cast(y, {dtype})"
                for format in ("csv", "tsv", "json"):
                    program += f"""save("f.{format}", {{n: range(24), x: flatten(x)}}); y = load("f.{format}")!.x
                        same = (...same, equal(flatten(x), {back}))\n"""
            with self.subTest(dtype):
                same = json.loads(self.output("--seed", 1, "-o", "json", "-e", program + "same"))
                self.assertEqual(set(same), {True}, same)

    def test_safetensors_as_other_programs_see_it(self):
        program = """v <- initialized_variable(cast([1, 2, 3], u8), name="v")
            save("m.ckpt", {a: v, tied: v, layers: ({w: tensor([1.5])},), s: "x", n: none})"""
        self.output("-e", program)
        data = (self.folder / "m.ckpt").read_bytes()
        (length,) = struct.unpack_from("<Q", data)
        header = json.loads(data[8 : 8 + length])
        metadata = header.pop("__metadata__")
        self.assertEqual((metadata["format"], json.loads(metadata["tsl"])["version"]), ("pt", 1))
        self.assertEqual(header, {"v": entry("U8", [3], 4, 7), "layers.0.w": entry("F32", [1], 0, 4)})
        self.assertEqual((length % 8, data[8 + length :]), (0, struct.pack("<f3B", 1.5, 1, 2, 3)))

    def test_npz_as_other_programs_see_it(self):
        self.output("-e", 'save("m.npz", {a: {b: cast([1, 2], i16)}})')
        with zipfile.ZipFile(self.folder / "m.npz") as file:
            data = file.read("a.b.npy")
        self.assertEqual(data[10:-4].strip(), b"{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }")
        self.assertEqual((len(data) % 64, data[-4:]), (4, b"\1\0\2\0"))

    def test_every_safetensors_file_names_its_framework(self):
        for tree in ("{}", "{w: ones([1])}", "{format: ones([1])}", "ones([1])"):
            data = self.tsl("-o", "safetensors", "-e", tree).raw
            header = json.loads(data[8 : 8 + struct.unpack_from("<Q", data)[0]])
            self.assertEqual(header["__metadata__"]["format"], "pt")
            self.assertIs(self.value(f"equal(input, {tree})", stdin=data), True)

    def test_npz_is_the_same_through_a_pipe_and_after_other_output(self):
        save = 'save({}, {{a: range(30000), s: ["x", "é"], b: {{c: 1.5}}}}, format="npz")'.format
        self.output("-e", save('"m.npz"'))
        expected = (self.folder / "m.npz").read_bytes()
        self.assertIsNone(zipfile.ZipFile(io.BytesIO(expected)).testzip())
        self.assertEqual(self.tsl("-e", save('"/dev/stdout"')).raw, expected)
        for mode in "w", "a":
            path = self.write("out", "")
            with path.open(mode) as out:
                self.output("-e", "print(1); " + save('"/dev/stdout"') + "; 2", stdout=out)
            self.assertEqual(path.read_bytes(), b"1\n" + expected + b"2\n")
        refused = self.tsl("-e", 'save("/dev/stdout", {a: range(30000), b: ones([1], bf16)}, format="npz")')
        self.assertEqual((refused.status, refused.raw), (1, b""))

    def test_npz_files_that_confuse_zip_libraries(self):
        for tree in ("{ids: cast([0x06054b50, 0, 0], i64)}", r'{"é\x1b": tensor([1])}', "{}", "{a: none}"):
            self.assertIs(self.value(f'save("m.npz", {tree}); to_text(load("m.npz")!) == to_text({tree})'), True, tree)

    def test_a_checkpoint_of_version_1(self):
        shown = self.output("-e", "print(input, dtype(input.layers[0].w), dtype(input.rate * ones([])))", ROOT / "tests/cli/fixtures/version1.safetensors")
        expected = '{layers: ({w: [[1.0, 2.0]]}, ()), rate: 0.5, "a.b": ["x", "\\xff"], z: 1.0+2.0j, nothing: none} bf16 f32\n'
        self.assertEqual(shown, expected)

    def test_saving_keeps_permissions_and_links(self):
        self.write("real/m.json", "old").chmod(0o640)
        (self.folder / "link.json").symlink_to("real/m.json")
        (self.folder / "dangling.json").symlink_to("real/new.json")
        self.output("-e", 'save("link.json", 1); save("dangling.json", 2)')
        real = self.folder / "real"
        self.assertEqual({path.name: path.read_text() for path in real.iterdir()}, {"m.json": "1\n", "new.json": "2\n"})
        self.assertEqual((real / "m.json").stat().st_mode & 0o777, 0o640)

    def test_a_failed_save_leaves_the_old_file_and_nothing_else(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        for name in ("m.ckpt", "m.npz", "m.npy", "m.csv"):
            path = self.write(name, "old")
            self.assert_fails(self.tsl("-e", f'save("{name}", range(10000))', preexec_fn=limit), 1, name, "too large")
            self.assertEqual(self.tsl("-e", f'save("{name}", {{f: x => x}})').status, 1)
            self.assertEqual((path.read_text(), list(self.folder.iterdir())), ("old", [path]))
            path.unlink()

    def test_write_text_keeps_the_old_text_if_the_new_has_no_room(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        for old in ("old", "old" * 5000):
            path = self.write("a.txt", old)
            result = self.tsl("-e", 'write_text("a.txt", to_text(range(2000)))', preexec_fn=limit)
            self.assert_fails(result, 1, "a.txt", "too large")
            self.assertEqual(path.read_text(), old)
            for new in ("longer", "n", ""):
                self.output("-e", f'write_text("a.txt", "{new}")')
                self.assertEqual(path.read_text(), new)

    def test_a_failed_append_leaves_the_old_text(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        for old, append in ("old", "true"), ("old" * 5000, "true"), ("", "true"), ("", "false"):
            path = self.write("a.txt", old)
            result = self.tsl("-e", f'write_text("a.txt", to_text(to_tuple(range(2000))), append={append})', preexec_fn=limit)
            self.assert_fails(result, 1, "a.txt", "too large")
            self.assertEqual(path.read_text(), old)

    def test_an_interrupted_append_is_whole_or_absent(self):
        path = self.write("a.txt", "old")
        self.write("piece", bytes(40 << 20))
        process = self.start("-e", 's <- read_text("piece"); write_text("a.txt", s, append=true); input')
        while path.stat().st_size == 3 and process.poll() is None:
            pass
        process.send_signal(signal.SIGINT)
        process.wait(TIMEOUT)
        self.assertIn(path.stat().st_size, (3, 3 + (40 << 20)))

    def test_a_path_for_standard_output_keeps_what_that_file_holds(self):
        path = self.write("log", "0\n")
        with path.open("a") as log:
            self.output("-e", 'print(1); write_text("/dev/stdout", "2\\n"); save("/dev/stdout", [3], format="csv"); 4', stdout=log)
        self.assertEqual(path.read_text(), "0\n1\n2\n3\n4\n")

    def test_a_tilde_is_explained(self):
        self.assert_fails(self.tsl("-e", 'load("~/a.csv")'), 1, "only a shell reads `~` as the home folder")

    def test_a_killed_save_leaves_the_old_file(self):
        path = self.write("m.csv", "old")
        process = self.start("-e", 'save("m.csv", rows |> map(x => do { print(x); x }))')
        process.stdin.write(b"1\n")
        self.assertEqual(process.stdout.readline(), b"1\n")
        process.kill()
        process.wait()
        self.assertEqual(path.read_text(), "old")
