"""Jobs of several ranks. They all run on this machine, and talk through shared memory and the loopback interface."""
import gzip
import os
import random
import shutil
import struct
import subprocess
import unittest
from pathlib import Path

from support import ROOT, TIMEOUT, TSL, Result, TslTest

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--timeout", str(TIMEOUT)]
SETTINGS = {
    "NO_COLOR": "1",  # mpirun gives each rank a terminal.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "ASAN_OPTIONS": "detect_leaks=0:exitcode=99",  # Open MPI keeps memory to the end.
}

EXCHANGES = """
me <- mpi.rank()
n <- mpi.size()
same(a, b) = equal(a, b) and tree_map(a, dtype) == tree_map(b, dtype)
own(rank, kind) = mat_transpose(cast([[rank, 1, 0], [2 * rank + 1, 3 - rank, 0]], kind))
for kind in (bool, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64, c64, c128) {
  every = pack(map(to_tuple(range(n)), rank => own(rank, kind)))
  x = own(me, kind)
  assert(same(mpi.all_gather(x)!, every) and same(mpi.broadcast(x, root=n - 1)!, every[-1]))
  assert(same(mpi.all_reduce(x)!, cast(sum(every, axis=0), if kind == bool { i64 } else { kind })))
  assert(allclose(mpi.all_reduce(x, op="mean")!, mean(every, axis=0)))
  if kind != c64 and kind != c128 {
    assert(same((mpi.all_reduce(x, op="max")!, mpi.all_reduce(x, op="min")!), (max(every, axis=0), min(every, axis=0))))
  }
}

at(rank) = time.from_seconds([rank, if rank == 0 { nan } else { 0 }])
assert(to_text(mpi.all_gather(at(me))![-1]) == to_text(at(n - 1)))
assert(to_text(mpi.all_reduce(at(me), op="max")!) == to_text(time.from_seconds([n - 1, nan])))

# Trees match by key, and keep their own order and their weak numbers.
tree = {a: 1, b: (0.5, none, zeros([0, 2]), ones([300000])), c: ones([2], f16)}
if me == 1 { tree = {c: tree.c, b: tree.b, a: tree.a} }
total <- mpi.all_reduce(tree)
assert(same(total, tree_map(tree, x => x * n)) and equal(keys(total), keys(tree)))
assert(dtype(total.a * total.c) == f16 and dtype(total.b[0] * total.c) == f16)
assert(is_nan(mpi.all_reduce(if me == n - 1 { nan } else { 1.0 }, op="max")!))
assert(mpi.all_reduce(cast(60000, f16), op="mean")! == cast(60000, f16))

names = ["", "one", "and two"]
assert(equal(mpi.all_gather({name: names[me]})!.name, names[:n]) and mpi.broadcast(names[me], n - 1)! == names[n - 1])

# The ranks touch different numbers of rows of a table.
table = ones([100, 2])
g = grad(w => sum(embedding_bag([range(me + 1) * 5], w, mode="sum", sparse=true)))(table)
for (op, scale) in (("sum", 1), ("mean", n)) {
  (total, _) <- mpi.all_reduce((g, 1), op=op)
  (ids, rows) = sparse_rows(total)
  assert(is_sparse(total) and equal(ids, range(n) * 5) and allclose(rows[:, 0], (n - range(n)) / scale))
}
assert(equal(mpi.all_reduce(g, op="min")![:, 0], one_hot(0, 100)))

# An exchange inside a differentiated function is fine while no gradient has to pass through it.
(slope, seen) <- grad(x => do { total <- mpi.all_reduce(x); (x * stop_gradient(total), total) }, aux=true)(2.0)
assert(slope == 2 * n and seen == 2 * n)
w <- render(table)
total <- mpi.all_reduce(gradients(sum(embedding_bag([[3]], w, mode="sum", sparse=true) ** 2), w)!)
assert(is_sparse(total) and equal(sparse_rows(total)[1], [[2, 2]] * n))
assert(not attempt(() => gradients(total, w))!.ok)
mpi.barrier()
print(me)
"""


class OneRank(TslTest):
    def test_exchanges_need_no_mpi(self):
        self.assertEqual(self.output("-e", EXCHANGES), "0\n")

    def test_a_gradient_through_an_exchange_is_an_error(self):
        for call in ("all_reduce", "broadcast", "all_gather"):
            for use in ("grad(f)([1.0, 2])!", "jvp(f, 1.0, 1.0)!", "x <- render([1.0]); gradients(f(x)!, x)!"):
                with self.subTest(call=call, use=use):
                    program = f"f(x) = do {{ sum(mpi.{call}({{a: x * x}})!.a) }}; {use}"
                    self.assert_fails(self.tsl("-e", program), 1, "cannot pass through an mpi exchange", "stop_gradient")

    def test_wrong_arguments(self):
        for call, message in [('all_reduce("a")', "str cannot be reduced"), ('all_reduce(1j, op="max")', "no order"),
                              ('all_reduce(1, op="any")', "`op`"), ("broadcast(1, root=1)", "from 0 to 0, got 1"),
                              ("all_gather({f: sin})", "function")]:
            with self.subTest(call):
                self.assert_fails(self.tsl("-e", f"mpi.{call}!"), 1, message)


SBATCH = {"SLURM_JOB_ID": "7", "SLURM_NTASKS": "4", "SLURM_PROCID": "0", "SLURM_NODEID": "0"}
SRUN = {**SBATCH, "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_STEP_TASKS_PER_NODE": "4"}
HYDRA = {"PMI_RANK": "0", "PMI_SIZE": "2", "MPI_LOCALNRANKS": "2"}


class OtherLaunchers(TslTest):
    """Each launcher is stood in for by the variables that it sets."""

    def test_a_job_that_cannot_be_joined_fails_every_call_but_no_other_program(self):
        for launch, *mentions in [
            (HYDRA, "MPICH", "rank 0 of a job (PMI_SIZE=2)"),
            ({**SRUN, "SLURM_STEP_NUM_TASKS": "1", **HYDRA, "PMI_RANK": "1"}, "MPICH", "rank 1"),
            ({"PMI_ID": "0", "PMI_PORT": "localhost:0"}, "MPICH", "PMI_ID=0"),
            (SRUN, "srun started", "SLURM_STEP_NUM_TASKS=4"),
            ({**SRUN, "PMI_RANK": "0", "PMI_SIZE": "4"}, "srun started"),
            ({**SBATCH, "SLURM_PROCID": "3"}, "rank 3", "SLURM_NTASKS=4"),
            ({"PMIX_RANK": "1"}, "PMIx"),
        ]:
            with self.subTest(launch):
                self.assertEqual(self.value("6 * 7", env=launch), 42)
                for call in ("rank()", "size()", "barrier()", "all_reduce(1)", "all_gather(1)", "broadcast(1, root=1)"):
                    self.assert_fails(self.tsl("-e", f"mpi.{call}", env=launch), 1, "cannot join", "Open MPI", *mentions)

    def test_a_process_on_its_own_is_the_only_rank(self):
        for launch in [SBATCH, {**SBATCH, "SLURM_STEP_ID": "4294967290"}, {**SRUN, "SLURM_STEP_NUM_TASKS": "1"},
                       {**SRUN, "SLURM_STEP_NUM_TASKS": "1", "PMIX_RANK": "0"}, {**SRUN, **HYDRA, "PMI_SIZE": "1"},
                       {**SRUN, "OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "1", "PMIX_RANK": "0"}]:
            with self.subTest(launch):
                self.assertEqual(self.value("(mpi.rank()!, mpi.size()!, mpi.all_reduce(5)!)", env=launch), [0, 1, 5])

    def test_the_ranks_of_a_machine_share_the_allowed_cpus(self):
        def threads(launch, *args, cpus=None):
            confine = (lambda: os.sched_setaffinity(0, cpus)) if cpus else None
            return int(self.output(*args, "--version", env=launch, preexec_fn=confine).split()[-1])

        alone = threads({})
        open_mpi = {"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "8", "OMPI_COMM_WORLD_LOCAL_SIZE": "2"}
        uneven = {**SRUN, "SLURM_STEP_TASKS_PER_NODE": "1(x2),2,1(x3)"}
        for launch, ranks in [(open_mpi, 2), (HYDRA, 2), (SRUN, 4), (SBATCH, 1), ({**uneven, "SLURM_NODEID": "1"}, 1),
                              ({**uneven, "SLURM_NODEID": "2"}, 2), ({**uneven, "SLURM_NODEID": "5"}, 1)]:
            with self.subTest(launch):
                self.assertEqual(threads(launch), max(1, alone // ranks))
        self.assertEqual(threads(open_mpi, "--threads", 5), 5)
        two = sorted(os.sched_getaffinity(0))[:2]
        self.assertEqual(threads(open_mpi, cpus=two), 1)
        if alone >= 4:
            self.assertEqual(threads({**open_mpi, "OMPI_MCA_orte_bound_at_launch": "1"}, cpus=two), 2)


@unittest.skipUnless(shutil.which("mpirun") and Path(TSL).with_name("tsl-mpi.so").exists(), "needs Open MPI")
class SeveralRanks(TslTest):
    def mpirun(self, ranks, *args, binary=TSL, stdin=b""):
        command = [*MPIRUN, "-n", str(ranks), str(binary), *map(str, args)]
        return Result(subprocess.run(command, input=stdin, capture_output=True, cwd=self.folder,
                                     env=self.environment(SETTINGS), timeout=2 * TIMEOUT))

    def lines(self, ranks, *args):
        result = self.mpirun(ranks, *args)
        self.assertEqual(result.status, 0, result.err)
        return sorted(result.out.splitlines())

    def test_exchanges(self):
        self.assertEqual(self.lines(2, "-e", EXCHANGES), ["0", "1"])
        self.assertEqual(self.lines(3, "-e", EXCHANGES), ["0", "1", "2"])

    def test_a_step_of_slurm_is_joined_through_pmix(self):
        as_srun = 'unset OMPI_COMM_WORLD_SIZE; SLURM_STEP_NUM_TASKS=$0 SLURM_PROCID=$PMIX_RANK exec "$@"'
        program = "print(mpi.all_gather(mpi.rank()!)!)"
        self.assertEqual(self.mpirun(2, "-c", as_srun, 2, TSL, "-e", program, binary="sh").out, "[0, 1]\n" * 2)
        self.assert_fails(self.mpirun(2, "-c", as_srun, 3, TSL, "-e", program, binary="sh"), 1, "cannot join")

    def test_each_rank_has_its_own_random_numbers(self):
        program = "a <- randint(0, 2 ** 60); seed(7); print(a, randint(0, 2 ** 60)!)"
        lines = self.lines(3, "--seed", 7, "-e", program)
        self.assertEqual(len(set(lines)), 3)
        self.assertTrue(all(len(set(line.split())) == 1 for line in lines))
        self.assertIn(self.output("--seed", 7, "-e", program).strip(), lines)

    def test_disagreement_ends_the_job(self):
        wide = 'record(map(to_tuple(range(100)), i => (f"k{i}", ones([if i == 50 { me } else { 1 }]))))'
        for program, *mentions in [
            ("mpi.all_reduce({w: ones([2 + me // 2])})", "rank 0 calls mpi.all_reduce({w: f32 [2]}", "rank 2", "[3]"),
            ("mpi.all_gather(ones([], if me == 1 { f64 } else { f32 }))", "rank 1 calls mpi.all_gather(f64 [])"),
            ("mpi.broadcast(1, root=me)", "root=0", "root=1"),
            ("if me == 0 { mpi.barrier() } else { mpi.all_gather((1,)) }", "mpi.barrier()", "((weak i64 []))"),
            (f"mpi.all_gather({wide})", "k50: f32 [0]", "k50: f32 [1]", "..."),
            ('mpi.all_reduce(if me == 0 { {"a: f32 [], b": ones([])} } else { {a: ones([]), b: ones([])} })',
             '{"a: f32 [], b": f32 []}', "{a: f32 [], b: f32 []}"),
            ("if me != 2 { mpi.barrier() }", "rank 2 has finished"),
            ("if me == 1 { exit(0) }; mpi.barrier()", "rank 1 has finished"),
        ]:
            with self.subTest(program):
                self.assert_fails(self.mpirun(3, "-e", f"me <- mpi.rank(); {program}"), 1, "disagree", *mentions)

    def test_a_rank_that_ends_before_any_mpi_call(self):
        program = 'if env("OMPI_COMM_WORLD_RANK")! == "1" { exit(0) }; _ = sum(randn([10 ** 7])!); mpi.barrier()'
        self.assert_fails(self.mpirun(2, "-e", program), 1, "rank 1 has finished")
        self.assert_fails(self.mpirun(1, "-e", "1", ":", "-n", 1, TSL, "-e", "mpi.barrier()"), 1, "rank 0 has finished")

    def test_a_program_that_only_one_rank_is_given(self):
        self.assert_fails(self.mpirun(2, stdin=b"mpi.barrier()\n"), 2, "rank 1 has no program", "name a script")
        self.assert_fails(self.mpirun(2, "-i", stdin=b"mpi.barrier()\n"), 1, "rank 1 has finished")

    def test_a_failure_ends_the_job(self):
        for step, status, message in [('error("broken")', 1, "broken"), ("exit(5)", 5, "non-zero"),
                                      ("_ <- attempt(() => mpi.all_reduce(sin))", 1, "an earlier mpi call failed")]:
            with self.subTest(step):
                result = self.mpirun(2, "-e", f"if mpi.rank()! == 1 {{ {step} }}; mpi.all_reduce(1)")
                self.assert_fails(result, status, message)
        self.assert_fails(self.mpirun(2, "-e", "mpi.all_reduce(2 ** 62)"), 1, "overflow")

    def test_a_missing_plug_in(self):
        alone = shutil.copy(TSL, self.folder)
        self.assertEqual(self.mpirun(2, "-e", "1", binary=alone).out, "1\n1\n")
        result = self.mpirun(2, "-e", "mpi.size()", binary=alone)
        if result.out == "2\n2\n":
            self.skipTest("a plug-in is installed")
        self.assert_fails(result, 1, "tsl-mpi.so",
                          "hint: install Open MPI (Debian: libopenmpi-dev), and configure and build tsl again\n")

    def test_two_ranks_train_as_one_with_the_doubled_batch(self):
        draw, count = random.Random(0), 101
        for name in ("train", "t10k"):
            images = struct.pack(">4I", 0x803, count, 28, 28) + draw.randbytes(count * 784)
            labels = struct.pack(">2I", 0x801, count) + bytes(draw.randrange(10) for _ in range(count))
            self.write(f"{name}-images-idx3-ubyte.gz", gzip.compress(images))
            self.write(f"{name}-labels-idx1-ubyte.gz", gzip.compress(labels))
        script = [ROOT / "scripts/examples/data_parallel.tsl", "--data", ".", "--hidden", 16, "--epochs", 2]
        self.lines(2, *script, "--batch", 8, "--out", "two.safetensors")
        self.output(*script, "--batch", 16, "--out", "doubled.safetensors")
        self.output(*script, "--batch", 8, "--out", "plain.safetensors")
        close = 'allclose(load("two.safetensors")!, load(args[0] + ".safetensors")!, atol=1e-5)'
        self.assertEqual([self.value(close, name) for name in ("doubled", "plain")], [True, False])
