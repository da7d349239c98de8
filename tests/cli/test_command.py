"""The command line: ways to run, options, exit statuses, signals and failed writes."""
import os
import platform
import re
import resource
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from support import ROOT, SANITIZED, TIMEOUT, TSL, TslTest


class WaysToRun(TslTest):
    def test_a_program_on_standard_input(self):
        self.assertEqual(self.output(stdin="x = 2\nx * 3\n"), "6\n")
        self.assertEqual(self.output("-", "a", stdin="args"), "a\n")
        self.assertEqual(self.output(stdin=""), "")

    def test_pipes_that_do_not_block(self):
        def stop_blocking():
            os.set_blocking(0, False)
            os.set_blocking(1, False)

        count = 100_000
        for args, first, rest in [((), b"range(10", b"0000)"), (("-i",), b"range(10", b"0000)"),
                                  (("-e", "range(input[0])"), b"10", b"0000\n")]:
            with self.subTest(args):
                process = self.start(*args, preexec_fn=stop_blocking)
                for part in (first, rest):
                    time.sleep(0.1)
                    process.stdin.write(part)
                process.stdin.close()
                time.sleep(0.1)
                self.assertEqual(process.stdout.read().split(), [b"%d" % i for i in range(count)])
                self.assertEqual(process.wait(TIMEOUT), 0)

    def test_options_end_at_the_script(self):
        self.write("a.tsl", "args")
        self.assertEqual(self.output("--seed", 1, "a.tsl", "-o", "--", "é"), "-o\n--\né\n")

    def test_options_may_follow_a_program_and_its_files(self):
        self.write("n.txt", "1\n2\n")
        self.assertEqual(self.value("(sum(input), args)", "n.txt", "--seed=1", "-5", "--", "--x"), [3, ["n.txt", "-5", "--x"]])

    def test_a_program_may_start_with_a_dash(self):
        self.assertEqual(self.output("-e", "-2 ** 2"), "-4\n")
        self.assertEqual(self.output("-ojson", "-e-1"), "-1\n")

    def test_a_script_with_a_hash_bang_line(self):
        script = self.write("greet", "#!/usr/bin/env tsl\nprint(args[0])\n")
        script.chmod(0o755)
        path = f"{Path(TSL).parent}:{os.environ['PATH']}"
        done = subprocess.run([script, "hello"], capture_output=True, env=self.environment({"PATH": path}), timeout=TIMEOUT)
        self.assertEqual(done.stdout, b"hello\n")

    def test_bound_names_stay_data(self):
        self.write("t.csv", "a,b\n1,2\n")
        bound = ["--arg", 's="); exit(9) # a=b', "--set", 'k={"lr": 0.5}', "--load", "t=t.csv", "--arg", "θ="]
        self.assertEqual(self.value("(s, k.lr, t.b, θ)", *bound), ['"); exit(9) # a=b', 0.5, [2], ""])

    def test_check_runs_nothing(self):
        self.assertEqual(self.output("--check", "-e", "print(1); error('x')"), "")
        self.assertEqual(self.output("--check", "--load", "t=missing.csv", "-e", "t"), "")
        self.assert_fails(self.tsl("--check", stdin="nope"), 3, "<stdin>:1:1")

    def test_listings_go_to_standard_error(self):
        for option in [("--dump", "ast"), ("--dump", "bytecode"), ("--profile",)]:
            result = self.tsl(*option, "-e", "sum([1, 2])")
            self.assertEqual((result.status, result.out), (0, "3\n"))
            self.assertIn("sum", result.err)


class Settings(TslTest):
    def test_seed(self):
        draws = [self.value("rand([3])", "--seed", seed) for seed in (1, 1, 2)]
        self.assertEqual(draws[0], draws[1])
        self.assertNotEqual(draws[0], draws[2])

    def test_max_memory(self):
        program = "x <- rand([1000000]); size(x)"
        self.assertEqual(self.value(program, "--max-memory", "0.5g"), 1000000)
        self.assert_fails(self.tsl("--max-memory", "2M", "-e", program), 1, "memory")
        self.assert_fails(self.tsl("--max-memory", "1", "-e", program), 1, "memory")

    def test_version_tells_what_is_in_use(self):
        self.assertRegex(self.output("--threads", 3, "--version", env={"TSL_ISA": "baseline"}),
                         r"\Atsl \d+\.\d+\.\d+\nBLAS core: \w+\ninstruction set: baseline\nnative code: (LLVM \d+|none, as .*)\nthreads: 3\n\Z")
        self.assertIn("native code: none, because of --no-compile\n", self.output("--no-compile", "--version"))

    @unittest.skipUnless(platform.machine() == "x86_64" and shutil.which("qemu-x86_64"), "it needs qemu-user")
    @unittest.skipIf(SANITIZED, "a sanitizer reserves terabytes")
    def test_the_avx2_kernels_need_every_feature_that_they_are_compiled_for(self):
        def status(processor):
            command = ["qemu-x86_64", "-cpu", processor, TSL, "-e", "1"]
            return subprocess.run(command, env=self.environment({"TSL_ISA": "avx2"}), capture_output=True).returncode

        self.assertEqual(status("Haswell"), 0)
        # BMI1 cannot be tried alone: without it, the C library itself stops under QEMU.
        for feature in ("avx2", "fma", "f16c", "bmi2"):
            self.assertEqual(status(f"Haswell,-{feature}"), 2, feature)


class Statuses(TslTest):
    def test_each_kind_of_ending(self):
        for program, status in [("1", 0), ("error('x')", 1), ("1 +", 3), ("exit(42)", 42), ("exit(130)", 130),
                                ("exit(0); error('x')", 0)]:
            self.assertEqual(self.tsl("-e", program).status, status, program)

    def test_wrong_usage(self):
        self.write("folder/file", "")
        for args, message in [
            ("--frobnicate", "unknown option --frobnicate"), ("--thread 2", "did you mean --threads?"), ("-z", "-z"),
            ("-e", "needs an argument"), ("-e 1 -e 2", "only one program"), ("--check=yes", "takes no argument"),
            ("-o xml", "json"), ("-f xml", "npy"), ("--threads 0", "from 1 to"), ("--seed 1.5", "integer"),
            ("--max-memory 2X", "500M"), ("--max-memory nan", "500M"), ("--max-memory -1", "500M"), ("--skip -1", "negative"),
            ("-d ab", "one ASCII character"), ("--dump code", "ast, bytecode or plan"), ("--arg x", "`=`"), ("--arg 1x=2", "not a name"),
            ("--set x={ -e x", "`x`"), ("missing.tsl", "cannot read missing.tsl"), ("folder", "cannot read folder"),
        ]:
            with self.subTest(args):
                result = self.tsl(*args.split())
                self.assert_fails(result, 2, message)
                self.assertEqual(result.out, "")
        self.assert_fails(self.tsl("-e", "1", env={"TSL_ISA": "sse9"}), 2, "TSL_ISA", "baseline")

    def test_output_comes_before_the_error_that_follows_it(self):
        merged = self.tsl("-e", "print('fir' + 'st'); error('x')", stderr=subprocess.STDOUT).out
        self.assertTrue(merged.startswith("first\nerror"), merged)

    def test_an_interrupt(self):
        for rest in ["while true {}", "input", "attempt(() => do { while true {} })"]:
            process = self.start("-e", f"eprint('ready'); {rest}")
            process.stderr.readline()
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(TIMEOUT), -signal.SIGINT, rest)

    def test_an_interrupt_stops_the_loop_of_a_shell(self):
        script = 'for round in 1 2; do "$0" -e "print($round); while $round == 1 {}"; done'
        shell = subprocess.Popen(["bash", "-c", script, TSL], stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0,
                                 start_new_session=True)
        self.assertEqual(shell.stdout.readline(), b"1\n")
        os.killpg(shell.pid, signal.SIGINT)
        out, err = shell.communicate(timeout=TIMEOUT)
        self.assertEqual((shell.returncode, out), (-signal.SIGINT, b""))
        self.assertIn(b"interrupted", err)

    def test_an_ignored_interrupt_stays_ignored(self):
        process = self.start("-e", "eprint('ready'); sum(input)",
                             preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        self.assertEqual((process.communicate(b"1\n2\n", TIMEOUT), process.returncode), ((b"3\n", b""), 0))


class FailedWrites(TslTest):
    def test_a_closed_pipe_ends_it_quietly(self):
        for program in ["range(1000000)", "dataset.generate(pure(1))", "while true { print(1) }",
                        "while true { attempt(() => attempt(() => print(1))) }"]:
            process = self.start("-e", program)
            process.stdout.read(1)
            process.stdout.close()
            self.assertEqual((process.wait(TIMEOUT), process.stderr.read()), (0, b""), program)

    def test_a_closed_pipe_for_messages_is_not_caught(self):
        process = self.start("-e", "while true { attempt(() => eprint(1)) }")
        process.stderr.read(1)
        process.stderr.close()
        self.assertEqual(process.wait(TIMEOUT), 1)

    def test_a_full_disk_is_an_error_that_is_told_once(self):
        for args in [("-e", "1"), ("-e", "range(100000)"), ("-e", "print(1); exit(0)"), ("--help",), ("-i", "-e", "1")]:
            with open("/dev/full", "wb") as full:
                result = self.tsl(*args, stdout=full)
            self.assert_fails(result, 1)
            self.assertEqual(result.err.count("No space left"), 1, args)

    def test_a_file_size_limit_is_an_error(self):
        with open(self.folder / "out", "wb") as out:
            result = self.tsl("-e", "range(100000)", stdout=out,
                              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)))
        self.assert_fails(result, 1, "File too large")

    def test_a_closed_standard_output_is_an_error(self):
        self.assert_fails(self.tsl("-e", "1", stdout=None, preexec_fn=lambda: os.close(1)), 1, "standard output")


class ScriptOptions(TslTest):
    def run_script(self, *args):
        self.write("a.tsl", 'print(options({n: 5, lr: 0.1, name: "x", fast: false, use_bias: true, sizes: [1], path: none})!)')
        return self.tsl("a.tsl", *args)

    def test_values_are_typed_as_the_defaults(self):
        result = self.run_script("--n", "-3", "--lr=2", "--name", "7", "--fast", "--no-use-bias", "--sizes", "4,5", "--path", "p")
        self.assertEqual(result.out, '{n: -3, lr: 2.0, name: "7", fast: true, use_bias: false, sizes: [4, 5], path: "p"}\n')
        self.assertIn("{n: 5, lr: 0.1, name: \"x\", fast: false, use_bias: false,", self.run_script("--use_bias", "false").out)

    def test_other_words_are_for_a_script_that_reads_them(self):
        self.write("b.tsl", "last() = args[-1]\nprint(options({n: 5})!.n, last())")
        self.assertEqual(self.output("b.tsl", "--n", "2", "file"), "2 file\n")
        self.assertEqual(self.output("b.tsl", "--", "--n", "1"), "5 1\n")
        self.write("x.txt", "3\n4\n")
        self.assertEqual(self.output("-e", "options({n: 5})!.n * sum(input)", "--", "x.txt", "--n", "2"), "14\n")
        self.assert_fails(self.tsl("-e", "options({n: 5})!.n * sum(input)", "x.txt", "y.txt"), 2, '"y.txt"')

    def test_mistakes(self):
        for args, message in [("--n 1.5", "expected an integer"), ("--lr", "needs a value"), ("--nme a", "did you mean `--name`"),
                              ("--fast=maybe", "true or false"), ("--sizes 1,x", '"x"'), ("--no-n", "unknown option"),
                              ("--name --fast", "needs a value"), ("-lr 3", "`--lr`"),
                              ("--name Once upon", 'unexpected argument "upon"'), ("--fast yes", '"yes"'), ("-x", '"-x"'),
                              ("-- --n 1", '"--n"')]:
            self.assert_fails(self.run_script(*args.split()), 2, message)
        self.assert_fails(self.tsl("-e", 'r <- attempt(() => options({n: 1})); error("later")', "--", "--m"), 1, "later")

    def test_dtypes_and_bracketed_vectors(self):
        self.write("b.tsl", "print(options({kind: f32, sizes: [1], small: cast(1, u8)})!)")
        self.assertEqual(self.output("b.tsl", "--kind", "bf16", "--sizes", "[4, 5]"), "{kind: bf16, sizes: [4, 5], small: 1}\n")
        self.assert_fails(self.tsl("b.tsl", "--kind", "float"), 2, "expected a dtype")
        self.assert_fails(self.tsl("b.tsl", "--small", "256"), 2, "does not fit u8")
        self.assert_fails(self.tsl("-e", "options({f: sin})"), 1, "the default of `f`")

    def test_help_lists_them_and_ends_the_program(self):
        result = self.run_script("--help")
        self.assertEqual(result.status, 0)
        self.assertRegex(result.out, r"--lr NUMBER +default: 0.1\n")
        self.assertNotIn("{", result.out)


class Help(TslTest):
    def test_a_function(self):
        page = self.output("--help", "randn")
        self.assertTrue(page.startswith("randn(shape, dtype=f32)!\n"), page)
        self.assertIn("\n  > ", page)

    def test_a_namespace_and_a_name_without_it(self):
        self.assertIn("text.split(s, separator=none)\n", self.output("-h", "text"))
        self.assertEqual(self.output("-h", "find_all"), self.output("--help=text.find_all"))

    def test_the_language_tour_is_true(self):
        examples = re.findall(r"^  > (.*\n(?:    .*\n)*)  (.*)", self.output("--help", "language"), re.M)
        self.assertGreater(len(examples), 5)
        for program, result in examples:
            self.assertEqual(self.output("-e", f"print((do {{ {program} }}!,))"), f"({result},)\n")
        self.assertIn("x |> f(a)", self.output("--help", "|>"))

    def test_a_near_miss(self):
        self.assert_fails(self.tsl("--help", "matMul"), 2, "did you mean `matmul`?")
        self.assert_fails(self.tsl("--help", "findall"), 2, "did you mean `text.find_all`?")

    def test_the_reference_has_every_name(self):
        names = " ".join(re.findall(r"^ .*", self.output("--help", "library"), re.M)).split()
        self.output("--reference", "pages")
        links = re.findall(r"\[`(.*?)`\]\((.*?)#", (self.folder / "pages/README.md").read_text())
        self.assertEqual([name for name, _ in links], names)
        self.assertIn("softmax", names)
        for name, page in links:
            self.assertIn(f"\n## {name}\n", (self.folder / "pages" / page).read_text())

    def test_the_reference_in_the_manual_is_current(self):
        def pages(folder):
            return {page.name: page.read_text() for page in folder.iterdir()}

        self.output("--reference", "pages")
        self.assertTrue(pages(self.folder / "pages") == pages(ROOT / "docs/reference"), "run `make reference`")

    def test_every_option_is_documented(self):
        options = re.findall(r"^  ... (--[a-z-]+)", self.output("--help"), re.M)
        self.assertIn("--max-memory", options)
        for page in ["share/tsl.1", "docs/command.md"]:
            text = (ROOT / page).read_text().replace("\\-", "-")
            self.assertEqual([option for option in options if option not in text], [], page)

    def test_bash_completion(self):
        def complete(*words):
            script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tsl "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"'
            return subprocess.check_output(["bash", "-c", script, ROOT / "share/bash/tsl", TSL, *words], text=True).split()

        self.assertEqual(complete("--dec"), ["--decimal-comma", "--decimal-point"])
        self.assertEqual(complete("--encoding", "cp125")[:3], ["cp1250", "cp1251", "cp1252"])
        self.assertEqual(complete("-o", "t"), ["text", "tsv"])
        self.assertEqual(complete("--output", "=", "t"), ["text", "tsv"])
        self.assertEqual(complete("--dump", "="), ["ast", "bytecode", "plan"])
        self.assertEqual(complete("--help", "text.from_c"), ["text.from_codepoints"])
        self.assertEqual(complete("a.tsl", "--dec"), [])
