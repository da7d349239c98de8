"""The benchmark's command, at a small scale and without real peers."""
import json
import re
import subprocess
import sys

from support import ROOT, TIMEOUT, TSL, TslTest

# Stands in for a Python with every peer installed. It fails if OpenBLAS would be forced.
PEER = """#!/bin/sh
test -z "$OPENBLAS_CORETYPE" || exit 9
if [ "$1" = -c ]; then echo 1; else echo '{"first": 2000, "seconds": 1000, "answer": [%s]}'; fi
"""

# A peer that takes each run's time from the next line of a file.
TIMED_PEER = """#!/bin/sh
if [ "$1" = -c ]; then echo 1; exit; fi
printf '{{"seconds": %s, "answer": [1]}}' "$(head -n 1 "{times}")"
sed -i 1d "{times}"
"""


class BenchTest(TslTest):
    def bench(self, *args):
        command = [sys.executable, ROOT / "scripts" / "bench" / "run", "--tsl", TSL, *args]
        environment = self.environment({"OPENBLAS_CORETYPE": "Haswell"})
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=TIMEOUT)

    def test_the_workloads_on_tensors_run(self):
        names = "csv tiny_eager tiny mlp cnn matmul formula distance log_softmax xent_grad bags choices histogram".split()
        done = self.bench("--alone", "--scale", "0.002", *names)
        self.assertEqual(done.returncode, 0, done.stderr)
        for name in names:
            self.assertRegex(done.stdout, rf"\n{name} +[\d.]+ ms +\d+ MB +-\n")

    def test_the_queries_on_tables_run(self):
        command = [sys.executable, ROOT / "scripts" / "bench" / "tables", "--tsl", TSL, "--alone", "--scale", "0.0002"]
        done = subprocess.run([*command, "top", "scan"], capture_output=True, text=True, timeout=TIMEOUT)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(re.findall(r"(?m)^\| `(\w+)` \|.* ms \| - \| \d+ MB \|$", done.stdout), ["top", "scan"])

    def test_an_answer_is_checked(self):
        # At this scale the histogram has one element, which has then come once.
        for answer, status in (("1", 0), ("2", 1), ("1, 1", 1), ("NaN", 1)):
            with self.subTest(answer):
                python = self.write("python", PEER % answer)
                python.chmod(0o755)
                done = self.bench("--python", python, "--scale", "1e-9", "histogram")
                self.assertEqual(done.returncode, status, done.stderr)
                self.assertIn("0.000  tf.data 1000000.00 ms", done.stdout)
                self.assertEqual("DIFFERS" in done.stdout, status == 1)

    def test_the_whole_programs_run_plainly_and_compiled_with_one_answer(self):
        done = self.bench("--alone", "--scale", "0.01", "programs")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        rows = re.findall(r"(?m)^\| `(\w+)` \|[^|]+(?:\| [\d.,]+ ms ){2}\| - \| - \| [\d.,]+ / [\d.,]+ ms \|$", done.stdout)
        self.assertEqual(sorted(rows), sorted(file.stem for file in (ROOT / "scripts" / "bench" / "programs").iterdir()))

    def test_a_whole_program_is_checked_against_its_peer(self):
        # At this scale there is one number to sort.
        only = self.output("-e", "seed(1); rand([], f64)!").strip()
        for answer, status in ((only, 0), ("2", 1)):
            with self.subTest(answer):
                python = self.write("python", PEER % answer)
                python.chmod(0o755)
                done = self.bench("--python", python, "--scale", "1e-9", "heapsort")
                self.assertEqual(done.returncode, status, done.stderr)
                self.assertRegex(done.stdout, r"\| Numba, 1,000,000 ms \| 0.00 / 0.00 \| .* / 2,000,000 ms \|")
                self.assertEqual("THE ANSWER OF Numba DIFFERS" in done.stdout, status == 1)

    def test_several_runs_give_the_median(self):
        times = self.write("times", "9\n2\n1\n")
        python = self.write("python", TIMED_PEER.format(times=times))
        python.chmod(0o755)
        done = self.bench("--python", python, "--scale", "1e-9", "--runs", "3", "histogram")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("tf.data 2000.00 ms", done.stdout)

    def operations(self, *args):
        command = [sys.executable, ROOT / "scripts" / "bench" / "operations", "--tsl", TSL, "--scale", "1e-9", *args]
        return subprocess.run(command, env=self.environment({}), capture_output=True, text=True, timeout=TIMEOUT)

    def test_every_family_of_operations_runs(self):
        done = self.operations("--alone")
        self.assertEqual(done.returncode, 0, done.stderr)
        rows = re.findall(r"(?m)^\| `.+` \| [\d.]+ ms \| - \| - \| (?:memory|arithmetic) \| \d+% \|$", done.stdout)
        self.assertIn(f"| all | {len(rows)} | - | - |", done.stdout)

    def test_an_operation_is_checked_against_its_peer(self):
        sides = json.dumps([{"PyTorch": {"seconds": 1000, "answer": [-1]}}] * 4)
        python = self.write("python", f"#!/bin/sh\necho '{sides}'")
        python.chmod(0o755)
        done = self.operations("--python", python, "copies")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertEqual(done.stdout.count("| PyTorch | 0.00 |"), 4)
        self.assertEqual(done.stdout.count("THE ANSWER OF PyTorch DIFFERS"), 4)

    def test_growth_runs_each_case_at_two_sizes(self):
        command = [sys.executable, ROOT / "scripts" / "bench" / "growth", "--tsl", TSL, "--scale", "0.001"]
        done = subprocess.run(command, env=self.environment({}), capture_output=True, text=True, timeout=TIMEOUT)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"\nrows in a CSV file +1,000 .* 10,000 +\d+ ms +\d+ MB\n")
