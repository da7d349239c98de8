"""Several files as one input, and the reading options of the command line."""
import gzip
import itertools
import json
import random
import re
import resource
import shlex

from support import TslTest

# The texts of the files, and what `input` and `collect(rows)` both make of them.
JOINED = [
    (["x\n1\n2", "x\n10\n"], {"x": [1, 2, 10]}),
    (["a,b\n1,x\n", "b;a\r\ny;2,5\r\n"], {"a": [1.0, 2.5], "b": ["x", "y"]}),
    (["id,n\nA1,1\n", "id,n\n007,2\n"], {"id": ["A1", "007"], "n": [1, 2]}),
    (["a,b\n", "", "a,b\n1,x\n", "b,a\n", "\n"], {"a": [1], "b": ["x"]}),
    (["x\n", "x", "x\n1\n", "x\n"], {"x": [1]}),
    (["x\n1\n", "x\nNA\n"], {"x": [1.0, None]}),
    (["k;v\na;1,5\n", "k;v\nb;1.234\nc;2,500\n"], {"k": ["a", "b", "c"], "v": [1.5, 1234.0, 2.5]}),
    (["k;v\na;1,5\n", "k;v\nb;2.5\n"], {"k": ["a", "b"], "v": [1.5, 2.5]}),
    (["k\tv\na\t1.250\n", "k;v\nb;1,5\n"], {"k": ["a", "b"], "v": [1.25, 1.5]}),
    (["k;v\nb;1,5\n", "k\tv\na\t1.250\n", "k v\nc 2.500\n"], {"k": ["b", "a", "c"], "v": [1.5, 1.25, 2.5]}),
    (["k;v\nb;1,5\n", "k;v\na;1.250\nc;2.5\n"], {"k": ["b", "a", "c"], "v": [1.5, 1.25, 2.5]}),
    (["1\n2", "3.5\n"], [1.0, 2.0, 3.5]),
    (["1 2\n", "3,4\n"], [[1, 2], [3, 4]]),
    (["a,1\nb,2\n", "c,NA\n"], [["a", "b", "c"], [1.0, 2.0, None]]),
    (["one\n", "two\n"], ["one", "two"]),
    (["one\n", "", "two\nthree\n"], ["one", "two", "three"]),
    (["Oslo\nSan Luis\nRome\n", "New York\n"], ["Oslo", "San Luis", "Rome", "New York"]),
    (['{"a": 1, "s": "x"}', '{"s": "y", "a": 2}\n{"a": 3.5, "s": "z"}\n', ""], {"a": [1.0, 2.0, 3.5], "s": ["x", "y", "z"]}),
    (["[1, 2]", "[]", "[3]"], [1, 2, 3]),
    (["a\n1\n", '{"a": 2}\n{"a": 3}\n'], {"a": [1, 2, 3]}),
]

# Here a later file changes what the earlier ones were, which only `input` can allow for.
REREAD = [
    (["id,n\n007,1\n", "id,n\n1.50,2\n", "n,id\n3,A1\n"], {"id": ["007", "1.50", "A1"], "n": [1, 2, 3]}, "--text id "),
    (["ok,n\ntrue,1\n", "ok,n\n5,2\n"], {"ok": ["true", "5"], "n": [1, 2]}, "booleans"),
    (["007,1\n", "A1,2\nB2,3\n"], [["007", "A1", "B2"], [1, 2, 3]], "--text 1"),
    (["x\nA1\n", "x\n007\n"], {"x": ["A1", "007"]}, "--header"),
]

MISFITS = [
    (["a,b\n1,2\n", "a,c\n3,4\n"], ['lacks the column "b"', "f0"]),
    (["a,b\n1,2\n", "a,b,c\n3,4,5\n"], ['has the column "c"', "f0"]),
    (["a,b\n1,2\n", "3,4\n5,6\n"], ['lacks the column "a"']),
    (["1,2\n", "a,b\n3,4\n"], ["has a header", "--no-header"]),
    (["k\tv\na\t2.5\n", "k;v\nb;1,500\n"], ["two ways"]),
    (["1,2\n", "3,4,5\n"], ["3 columns", "f0 has 2"]),
    (["a,b\n1,2\n", "a,b\n3,4\n5\n"], ["line 3"]),
    (['{"a": 1}\n{"a": 2}\n', '{"a": 3}\n{"a" 4}\n'], ["line 2"]),
]


class SeveralFiles(TslTest):
    def files(self, texts):
        return [self.write(f"f{i}", text).name for i, text in enumerate(texts)]

    def assert_gives(self, expected, program, *args, **options):
        """Unlike ==, this tells 1 from 1.0. There must be no warning."""
        result = self.tsl("-o", "json", "-e", program, *args, **options)
        self.assertEqual((result.status, result.err), (0, ""))
        self.assertEqual(json.dumps(json.loads(result.out)), json.dumps(expected))

    def test_the_rows_of_each_file_in_turn(self):
        for texts, expected in JOINED:
            for program in ("input", "collect(rows)", "collect(prefetch(rows))"):
                with self.subTest(texts, program=program):
                    self.assert_gives(expected, program, *self.files(texts))

    def test_a_column_is_judged_on_all_the_files(self):
        for texts, expected, advice in REREAD:
            with self.subTest(texts):
                names = self.files(texts)
                self.assert_gives(expected, "input", *names)
                self.assert_gives(expected, "input", "-", *names[1:], stdin=gzip.compress(texts[0].encode()))
                self.assert_fails(self.tsl("-e", "count(rows)", *names), 1, names[-1] + ": ", advice)

    def test_decimal_marks_that_conflict(self):
        padding = "0;0\n" * 20000
        self.write("between", "k\tv\n")
        for rows in ("1;1.250\n", "2;1,5\n"), ("1;1.250\n", "1,5;2\n"), (padding + "1;1.250\n", padding + "2;1,5\n"):
            first, second = self.files(["k;v\n" + text for text in rows])
            for names in (first, "between", second), (second, first):
                for source in ("input", "collect(rows)!", "collect(prefetch(rows))!"):
                    with self.subTest(rows[1][-6:], names=names, source=source):
                        result = self.tsl("-e", source, *names)
                        self.assert_fails(result, 1, '"v" can be read two ways', "f0 has a number such as 1.2", "f1 has decimal commas",
                                          "--decimal-comma or --decimal-point")
                        self.assertEqual(self.value(f"max({source}.v)", "--decimal-comma", *names), 1250)
        names = self.files(["k;v\na;1.250\n", "k;v\nb;1,5\n"])
        self.assert_gives(["1.250", "1,5"], "input.v", "--decimal-point", *names)
        self.assert_gives(["1.250", "1.2.3"], "input.v", *self.files(["k;v\n1;1.250\n", "k;v\n1,5;1.2.3\n"]))

    def test_text_columns_of_files_in_different_orders(self):
        for name in ("id", "order no", "$x", "it's", "a\x1bb"):
            names = self.files([f"{name},amount\n7,1\n", f"amount,{name}\n2,A1\n"])
            advice = re.search(r"(--text .*) \(text=", self.tsl("-e", "count(rows)", *names).err)
            assert advice
            for options in (shlex.split(advice[1]), ["--text", "1"]):
                for program in ("input", "collect(rows)"):
                    self.assert_gives({name: ["7", "A1"], "amount": [1, 2]}, program, *options, *names)

    def test_a_slice_is_advised_only_where_it_drops_the_total(self):
        total, other, unnamed = self.files(["k,v\na,1\nTotal,1\n", "k,v\nb,2\n", "a,1\nTotal,1\n"])
        self.assert_fails(self.tsl("-e", "input", total), 0, "[:-1]")
        self.assertEqual(self.value("input[:-1].k", total), ["a"])
        for arguments in ("input", total, other), ("rows", total, other), ("input", unnamed):
            self.assert_fails(self.tsl("-e", *arguments), 0, "selecting the rows with other labels")
        self.assertEqual(self.value('input[input.k != "Total"].k', total, other), ["a", "b"])

    def test_a_table_in_pieces_is_the_whole_table(self):
        generator = random.Random(1)
        cells = ["1", "-20", "007", "0042", "2.50", "NA", "", "true", "false", "word", "9007199254740993"]
        for _ in range(60):
            kinds = {name: generator.sample(cells, generator.randint(1, 3)) for name in "abc"}
            rows = [{"key": "k", **{name: generator.choice(kind) for name, kind in kinds.items()}} for _ in range(6)]
            cuts = [0, *sorted(generator.choices(range(7), k=3)), 6]
            texts = []
            for start, end in [(0, 6), *zip(cuts, cuts[1:])]:
                names = generator.sample(list(rows[0]), 4)
                lines = [names] + [[row[name] for name in names] for row in rows[start:end]]
                texts.append("\n".join(",".join(line) for line in lines))
            whole, *pieces = self.files(texts)
            got, expected = (json.dumps(self.value("input", *paths), sort_keys=True) for paths in (pieces, [whole]))
            self.assertEqual(got, expected, texts)

    def test_a_file_that_does_not_fit_is_named(self):
        for texts, mentions in MISFITS:
            for program in ("input", "count(rows)"):
                with self.subTest(texts, program=program):
                    self.assert_fails(self.tsl("-e", program, *self.files(texts)), 1, "f1: ", *mentions)
        self.assert_fails(self.tsl("-e", "input", "f0", "missing"), 1, "cannot open missing")

    def test_warnings_name_their_file(self):
        for texts, warning in [
            (["a,b\n1,2\n", "a,b\n3,4\n,\n5,6\n"], "f1: line 3 is an empty row"),
            (["name\nAnn\n", "name\nBo\n"], "f1: line 1 was read as values; if it names the columns, use --header"),
        ]:
            for program in ("input", "count(rows)"):
                self.assert_fails(self.tsl("-e", program, *self.files(texts)), 0, warning)
        for texts in (["id\n9007199254740993\n", "id\nNA\n"], ['{"id": 9007199254740993}', '{"id": null}']):
            self.assert_fails(self.tsl("-e", "input", *self.files(texts)), 0, "rounds")
        for texts in itertools.permutations(["id\n9007199254740993\n", "id\n1.5\n"]):
            for program in ("input", "collect(rows)"):
                self.assert_fails(self.tsl("-e", program, *self.files(texts)), 0, "rounds")

    def test_files_without_rows(self):
        self.assert_gives({"a": [], "b": []}, "input", *self.files(["", "a,b\n", "a,b\n"]))
        self.assert_gives([[], 0], "(input, count(rows)!)", *self.files(["", ""]))

    def test_json_is_joined_as_its_rows(self):
        for texts, expected in [
            (['{"a": 1, "s": null}\n{"a": 2}\n', '{"s": "x"}'], {"a": [1.0, 2.0, None], "s": ["", "", "x"]}),
            (['[{"a": 1}]', '[{"a": 2}, {"b": 3}]'], [{"a": 1}, {"a": 2}, {"b": 3}]),
            (['{"a": 1, "w": [2]}', '{"a": 3}\n{"a": 4}\n'], [{"a": 1, "w": [2]}, {"a": 3}, {"a": 4}]),
            (['{"id": 7}', '{"id": "007"}'], {"id": [7, "007"]}),
        ]:
            self.assert_gives(expected, "input", *self.files(texts))

    def test_binary_files(self):
        self.output("-e", """save("a.npy", [[1, 2]]); save("b.npy", [[3, 4], [5, 6]]); save("c.npy", [[1]]); save("s.npy", 7)
                             save("t.npz", {x: [1], y: [[2, 3]]}); save("m.ckpt", {w: [1, 2], step: 3})""")
        for program in ("input", "collect(rows)"):
            self.assert_gives([[1, 2], [3, 4], [5, 6]], program, "a.npy", "b.npy")
            self.assert_gives([7, 7], program, "s.npy", "s.npy")
            self.assert_gives({"x": [1, 1], "y": [[2, 3], [2, 3]]}, program, "t.npz", "t.npz")
        self.assert_gives([3, 3], "map(input, m => m.step)", "m.ckpt", "m.ckpt")
        for misfit in ("c.npy", "t.npz", "s.npy"):
            self.assert_fails(self.tsl("-e", "input", "a.npy", "b.npy", misfit), 1, f"{misfit}: its rows do not fit those of a.npy")

    def test_standard_input_and_gzip_among_the_files(self):
        names = self.files(["junk\nx\n1\n", gzip.compress(b"junk\nx\n3\n")])
        for program in ("input.x", "collect(rows)!.x", "collect(dataset.rows(args))!.x"):
            self.assert_gives([1, 2, 3], program, "--skip", "1", names[0], "-", names[1], stdin="junk\nx\n2\n")
        self.assert_fails(self.tsl("-e", "input", "-", "-", stdin="1\n"), 1, "already read")

    def test_a_program_that_uses_args_has_only_the_first_as_its_input(self):
        self.assert_gives([[1], 1, 2], "(input, count(rows)!, len(args))", *self.files(["1\n", "2\n"]))

    def test_many_files_need_few_descriptors_and_rows_little_memory(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

        names = self.files(["k,v\n" + "word,2\n" * 2000] * 300)
        self.assert_gives(1200000, "sum(input.v)", *names, preexec_fn=limit)
        self.assert_gives(600000, "count(rows)", "--max-memory", "4M", *names, preexec_fn=limit)


class ReadingOptions(TslTest):
    def test_they_reach_the_datasets_of_the_arguments(self):
        self.write("t", "junk\nкод:n\n007:1\n".encode("cp1251"))
        options = ("--encoding", "cp1251", "--skip", "1", "-d", ":", "--text", "код", "t")
        for paths in ("args", "args[0]"):
            self.assertEqual(self.value(f"collect(dataset.rows({paths}))", *options), {"код": ["007"], "n": [1]})
            self.assertEqual(self.value(f"collect(dataset.lines({paths}))", *options), ["код:n", "007:1"])

    def test_those_of_the_call_come_first(self):
        self.write("t", "a,b\n1,2\n")
        program = 'collect(dataset.rows(args, skip=0, text="b"))'
        self.assertEqual(self.value(program, "--skip", "1", "--text", "a", "t"), {"a": [1], "b": ["2"]})

    def test_they_leave_other_files_alone(self):
        self.write("t", "a,b\n1,2\n")
        self.write("other", "a,b\n3,4\n")
        program = 'to_tuple(dataset.rows([...args, "other"]) |> map(r => r.a))'
        self.assertEqual(self.value(program, "--text", "a", "t"), ["1", 3])

    def test_they_describe_the_input_of_a_program_that_has_one(self):
        self.write("t", "junk\na\n1\n")
        self.write("words", "one\ntwo\n")
        lines = "collect(dataset.lines(args))!"
        for source in ("input", "collect(rows)!"):
            got = self.value(f"({source}, {lines})", "--skip", "1", "t", "words")
            self.assertEqual(got, [{"a": [1]}, ["a", "1", "one", "two"]])
            self.write("s.tsl", f"({source}, {lines})")
            got = json.loads(self.output("-o", "json", "--skip", "1", "s.tsl", "words", stdin="junk\n5\n"))
            self.assertEqual(got, [[5], ["one", "two"]])
        self.output("-e", 'save("m.npy", [3])')
        program = "(input, collect(dataset.rows(args[1]))!)"
        self.assertEqual(self.value(program, "-f", "npy", "m.npy", "words"), [[3], ["one", "two"]])
