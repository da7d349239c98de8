"""Reading rows as they arrive, and writing results."""
import gzip
import json
import os
import select
import signal
import subprocess
import threading
import time

from support import SANITIZED, TIMEOUT, TslTest


class Streams(TslTest):
    def answer(self, process):
        self.assertTrue(select.select([process.stdout], [], [], TIMEOUT)[0], "no answer")
        return process.stdout.readline().decode()

    def converse(self, program, turns):
        """Sends each text only after the answer to the one before."""
        process = self.start("-e", program)
        for sent, expected in turns:
            process.stdin.write(sent.encode())
            self.assertEqual(self.answer(process), expected)
        process.stdin.close()
        self.assertEqual(process.wait(TIMEOUT), 0)

    def test_a_slow_producer_is_answered_line_by_line(self):
        for source in ("rows", "prefetch(rows)"):
            self.converse(source + " |> map(x => x * 2)", [("1\n", "2\n"), ("2.5\r", "5.0\n"), ("\n3\n", "6\n")])
            self.converse(source + " |> map(r => r.b)", [("a,b\n1,2\n", "2\n"), ("3,4\n", "4\n")])
            self.converse(source + " |> map(r => r.a)", [('{"a": 1}\n', "1\n"), ('{"a":\n 2}\n', "2\n")])

    def test_a_slow_producer_is_answered_in_any_encoding(self):
        for options, lines in [
            ((), [b"one\n", b"caf\xe9\n", b"\xe9\n"]),
            ((), [b"one\ncaf\xc3", b"\xa9\n", b"\xe9\n"]),
            (("--encoding", "utf-16be"), [b"\0o\0n\0e\0\n\0", b"c\0a\0f\0\xe9\0\n", b"\0\xe9\0\n"]),
        ]:
            process = self.start(*options, "--no-header", "-e", "rows")
            for sent, expected in zip(lines, ["one\n", "café\n", "é\n"]):
                process.stdin.write(sent)
                self.assertEqual(self.answer(process), expected)

    def test_a_pause_after_a_header_of_one_column(self):
        for options, rest, expected in [
            ((), b"0.5\n", b'{"loss":0.5}\n'),
            (("--text", "loss"), b"007\n", b'{"loss":"007"}\n'),
            ((), b"gain\n", b'"loss"\n"gain"\n'),
            ((), b"", b'"loss"\n'),
        ]:
            process = self.start(*options, "-o", "json", "-e", "rows")
            process.stdin.write(b"loss\n")
            self.assertFalse(select.select([process.stdout], [], [], 0.25)[0])
            self.assertEqual(process.communicate(rest, timeout=TIMEOUT), (expected, b""))
        self.converse("rows", [("[12:00] all is well\n", "[12:00] all is well\n")])

    def test_what_a_pause_hid_gets_a_later_warning(self):
        for first, rest, advice in [
            (b"Report\na,b\n", b"1,2\n", b"use --skip 1 "),
            (b"2023,2024\n", b"1,2\n", b"use --header "),
            (b"loss\nNA\n", b"1\n", None),
            (b"starting\nready, waiting\n", b"all is well\n", None),
        ]:
            for source in ("rows", "prefetch(rows)"):
                with self.subTest(first, source=source):
                    process = self.start("-e", source)
                    process.stdin.write(first)
                    self.answer(process)
                    err = process.communicate(rest, timeout=TIMEOUT)[1]
                    self.assertEqual((process.returncode, err.count(b"\n")), (0, 1 if advice else 0), err)
                    self.assertIn(advice or b"", err)

    def test_that_warning_does_not_wait_for_the_end(self):
        process = self.start("-e", "rows", stderr=subprocess.STDOUT)
        process.stdin.write(b"Report\na,b\n")
        self.assertEqual(self.answer(process), "Report\n")
        process.stdin.write(b"1,2\n" * 40)
        while "--skip 1" not in self.answer(process):
            self.assertIsNone(process.poll())

    def test_a_json_document_gives_its_rows_though_its_producer_lingers(self):
        for text in ('[{"a": 1}, {"a": 2}]\n', '{\n"a": [1, 2]\n}\n'):
            process = self.start("-o", "json", "-e", "rows")
            process.stdin.write(text.encode())
            select.select([process.stdout], [], [], 0.3)
            self.assertEqual(process.communicate(timeout=TIMEOUT)[0], b'{"a":1}\n{"a":2}\n')

    def test_the_end_of_a_burst_is_not_held_back(self):
        process = self.start("-e", "rows")
        process.stdin.write(b"1\n" * 5000 + b"2\n")
        while self.answer(process) != "2\n":
            pass

    def test_stopping_early_does_not_wait_for_the_producer(self):
        process = self.start("-e", "rows |> prefetch |> take(1)")
        process.stdin.write(b"1\n")
        self.assertEqual(process.wait(TIMEOUT), 0)

    def test_waiting_can_be_interrupted(self):
        for program in ("input", "count(rows)", "count(prefetch(rows))"):
            process = self.start("-e", f'print("ready"); {program}')
            self.assertEqual(self.answer(process), "ready\n")
            if SANITIZED:
                # TSan can lose a signal that comes just as a thread makes its first blocking call.
                time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(TIMEOUT), -signal.SIGINT)

    def test_constant_memory(self):
        for line in ("word,1.5\n", '{"k": "word", "v": 1.5}\n'):
            for program in ("count(rows)", "count(prefetch(rows))"):
                self.assertEqual(self.output("--max-memory", "4M", "-e", program, stdin=line * 600000), "600000\n")

    def test_a_row_is_what_indexing_gives(self):
        for text, expected in {
            "1\n2.5\nNA\n": "1\n2.5\nnull\n",
            "1 2\n3 4.5\n": "[1,2]\n[3.0,4.5]\n",
            "a,1,true\nb,2,false\n": '["a",1,true]\n["b",2,false]\n',
            "k,v\na,1\n": '{"k":"a","v":1}\n',
            "[[1, 2],\n [3, 4]]": "[1,2]\n[3,4]\n",
            '{"x": [1, 2]}': '{"x":1}\n{"x":2}\n',
            "[1, 2]\n[3]\n": "[1,2]\n[3]\n",
            '{"s": "x", "b": true}\n{"s": null, "b": null}\n': '{"s":"x","b":true}\n{"s":"","b":null}\n',
            "": "",
        }.items():
            self.assertEqual(self.output("-o", "json", "-e", "rows", stdin=text), expected)
        self.assertEqual(self.output("-e", "rows", stdin=self.tsl("-o", "npy", "-e", "eye(2)").raw), "1.0\t0.0\n0.0\t1.0\n")
        self.assertEqual(self.output("-e", "rows |> map(r => r.x + 1)", stdin='{"x": null}\n{"x": 1}\n'), "nan\n2\n")

    def test_a_late_cell_that_does_not_fit(self):
        for program in ("count(rows)", "count(prefetch(rows))"):
            self.assert_fails(self.tsl("-e", program, stdin="1\n" * 5000 + "1O\n"), 1, "line 5001", '"1O"')
        self.assert_fails(self.tsl("-e", "count(rows)", stdin='{"a": 1}\n{"a": 2}\n{"a" 3}\n'), 1, "line 3")

    def test_standard_input_is_read_once(self):
        self.assert_fails(self.tsl("-e", "count(rows); count(rows)", stdin="1\n"), 1, "only once")
        self.assert_fails(self.tsl("-e", "count(rows)! + len(input)", stdin="1\n"), 1, "already read")

    def test_several_files(self):
        self.write("a.csv", "x,y\n1,2\n")
        self.write("b.csv", gzip.compress(b"y;x\r\n4;3\r\n"))
        self.assertEqual(self.output("-e", 'dataset.rows(glob("*.csv")!) |> repeat(2)'), "x\ty\n" + "1\t2\n3\t4\n" * 2)
        self.assertEqual(self.value('dataset.lines(("a.csv", "b.csv")) |> prefetch |> collect'), ["x,y", "1,2", "y;x", "4;3"])
        self.assert_fails(self.tsl("-e", 'count(dataset.rows(["a.csv", "c.csv"]))'), 1, "c.csv")

    def test_stopping_early_closes_files_and_ends_threads(self):
        self.write("n.txt", "1\n" * 300000)
        program = """
            held() = do { len(glob("/proc/self/fd/*")!) }
            before <- held()
            for _ in range(50) { for x in dataset.rows("n.txt") |> prefetch { break } }
            (held()! - before, len(glob("/proc/self/task/*")!) < 10)"""
        self.assertEqual(self.value(program), [0, True])

    def test_a_named_pipe(self):
        path = self.folder / "pipe"
        os.mkfifo(path)
        process = self.start("-e", 'sum(load("pipe")!)')
        threading.Thread(target=path.write_text, args=("1\n2\n",), daemon=True).start()
        self.assertEqual(self.answer(process), "3\n")


class Results(TslTest):
    def test_text(self):
        for program, expected in {
            "none": "",
            '"a b"': "a b\n",
            "[1.0, nan, -inf, 1e16]": "1.0\nnan\n-inf\n1e+16\n",
            "[1 - 2j]": "1.0-2.0j\n",
            "transpose([[1, 2], [3, 4]])": "1\t3\n2\t4\n",
            '(["a", "b"], [true, false])': "a\ttrue\nb\tfalse\n",
            "{a: [1, 2], b: tensor([0.1, 2])}": "a\tb\n1\t0.1\n2\t2.0\n",
            "{a: 1, b: f32}": "a\tb\n1\tf32\n",
            "zeros([1, 1, 1])": "[[[0.0]]]\n",
            "{a: 1, b: [2]}": '{"a":1,"b":[2]}\n',
            "dataset.of(({a: 1, b: 2}, {b: 4, a: 3}))": "a\tb\n1\t2\n3\t4\n",
            "dataset.range(4) |> batch(2)": "0\t1\n2\t3\n",
            'enumerate(dataset.of(("x",)))': "0\tx\n",
            "emit([1, 2]); 3": "1\n2\n3\n",
        }.items():
            with self.subTest(program):
                self.assertEqual(self.output("-e", program), expected)

    def test_csv(self):
        program = r'{s: ["a,b", "=1+1", "q\"r", " x", "b c"], n: [1, -2, 3, 4, 5]}'
        expected = 's,n\n"a,b",1\n\'=1+1,-2\n"q""r",3\n" x",4\nb c,5\n'
        self.assertEqual(self.output("-o", "csv", "-e", program), expected)
        self.assertEqual(self.output("-o", "csv", "--raw", "-e", program), expected.replace("'", ""))
        self.assertEqual(self.output("-o", "tsv", "-e", r'{s: ["=1", "a\tb"], n: [1, 2]}'), 's\tn\n=1\t1\n"a\tb"\t2\n')

    def test_json(self):
        program = r'{a: [nan, inf, -inf], s: "q\"\n\x1b\xff", z: 1 + 2j, t: f32, u: (none, zeros([2, 0]))}'
        expected = r'{"a":[null,1e999,-1e999],"s":"q\"\n\u001b\ufffd","z":[1.0,2.0],"t":"f32","u":[null,[[],[]]]}'
        self.assertEqual(self.output("-o", "json", "-e", program), expected + "\n")

    def test_a_dataset_in_a_binary_format_is_stacked(self):
        self.assertEqual(self.value("input", stdin=self.tsl("-o", "npy", "-e", "dataset.range(3)").raw), [0, 1, 2])

    def test_what_a_format_cannot_hold_writes_nothing(self):
        for format, program, mention in [
            ("csv", "zeros([2, 2, 2])", "rows and columns"),
            ("json", "{a: 1, f: x => x}", "function"),
            ("npy", "{a: [1]}", "one tensor"),
            ("npy", "ones([1], bf16)", "bf16"),
            ("safetensors", "{t: f32}", '"t"'),
        ]:
            result = self.tsl("-o", format, "-e", program)
            self.assert_fails(result, 1, mention)
            self.assertEqual(result.raw, b"")
        self.assert_fails(self.tsl("-e", "dataset.of(({a: 1}, {b: 2}))"), 1, '"a"')

    def test_records_are_rows_with_gaps(self):
        records = '[{"a":1,"h":{"s":2.5},"ok":true,"v":[1,2],"z":null},{"h":null,"a":2,"v":[3,4]}]'
        expected = 'a,h.s,ok,v,z\n1,2.5,true,"[1,2]",\n2,nan,,"[3,4]",\n'
        for program in ["input", "dataset.of(input)"]:
            self.assertEqual(self.output("-o", "csv", "-e", program, stdin=records), expected)
        program = "{x: [1, 2], run: {id: 7}, m: [[1, 2], [3, 4]]}"
        self.assertEqual(self.output("-o", "tsv", "-e", program), "x\trun.id\tm\n1\t7\t[1,2]\n2\t7\t[3,4]\n")

    def test_what_is_not_rows_and_columns_is_refused_with_the_part_at_fault(self):
        for program, cause in {
            "{a: [1, 2], b: [1, 2, 3]}": 'the column "b" has 3 rows, and "a" has 2',
            "([1, 2], [1])": "item 1 has 1 row, and item 0 has 2",
            "{a: [1], r: {f: sum}}": 'column "r.f": ',
            "({a: 1}, 2)": "item 0 holds a record",
            "{}": "an empty record has no columns",
            "dataset.of((1, 2, eye(2)))": "element 2 of the dataset",
            "dataset.of(({a: 1}, {a: 1, b: 2}))": 'element 1 of the dataset: the record has the key "b", which',
        }.items():
            with self.subTest(program):
                self.assert_fails(self.tsl("-o", "csv", "-e", program), 1, cause)

    def test_a_closed_pipe_is_quiet_and_a_full_disk_is_not(self):
        process = self.start("-e", "dataset.random()", stdin=subprocess.DEVNULL)
        json.loads(process.stdout.readline())
        process.stdout.close()
        process.wait(TIMEOUT)
        self.assertEqual(process.stderr.read(), b"")
        with open("/dev/full", "wb") as full:
            self.assert_fails(self.tsl("-e", "range(10)", stdout=full), 1, "No space left")
