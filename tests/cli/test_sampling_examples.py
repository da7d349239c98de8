"""The examples of datasets and distributions, at small sizes."""
import gzip
import json
import random
import struct

from support import ROOT, TslTest


class SamplingExamplesTest(TslTest):
    def command(self, name, **options):
        flags = [word for key, value in options.items() for word in (f"--{key}", value)]
        return ["--seed", 1, "-o", "json", ROOT / "scripts" / "examples" / name, *flags]

    def example(self, name, **options):
        return json.loads(self.output(*self.command(name, **options)))

    def compiled_example(self, name, **options):
        """Gives the example's result and its one plan."""
        done = self.tsl("--dump", "plan", *self.command(name, **options))
        self.assertEqual(done.status, 0, done.err)
        self.assertEqual(done.err.count("plan for the call at"), 1)
        return json.loads(done.out), done.err

    def test_histogram_is_balanced_in_the_same_way_three_times(self):
        table = self.example("histogram.tsl", samples=800)
        self.assertEqual(table["scan"], table["fold"])
        self.assertEqual(table["scan"], table["map"])
        self.assertEqual(sum(table["scan"]), 800)
        self.assertLess(max(table["scan"]) - min(table["scan"]), 5)
        self.assertGreater(max(table["source"]), 5 * min(table["source"]))

    def test_hmc_finds_the_posterior_of_the_eight_schools(self):
        table, plan = self.compiled_example("hmc.tsl", chains=16, warmup=60, draws=200)
        # The draws are one loop, which holds the leapfrog steps and the choice to accept.
        self.assertRegex(plan, r"(?m)^  loop .*at most 200 rounds\n(    .*\n)*    loop .*\n(    .*\n)*    branch ")
        # By quadrature, with each school's effect integrated out, the means are 4.43 and 3.27.
        self.assertAlmostEqual(table["mean"][0], 4.43, delta=0.4)
        self.assertAlmostEqual(table["mean"][1], 3.27, delta=0.4)
        self.assertLess(max(table["r_hat"]), 1.1)

    def test_vae_codes_which_of_four_pictures_it_saw(self):
        choices = random.Random(1)
        patterns = [bytes(choices.choice((0, 255)) for _ in range(784)) for _ in range(4)]
        for name, count in (("train", 2048), ("t10k", 64)):
            pixels = b"".join(patterns[i % 4] for i in range(count))
            self.write(f"{name}-images-idx3-ubyte.gz", gzip.compress(struct.pack(">4i", 2051, count, 28, 28) + pixels))
        losses, plan = self.compiled_example("vae.tsl", data=self.folder, epochs=8, hidden=64, picture="sheet.png")
        self.assertRegex(plan, r"-> result\d+ f32\[784, 64\]")
        self.assertGreater(losses["initial_loss"], 500)
        # A decoder that ignored the code could do no better than about 440 nats.
        self.assertLess(losses["final_loss"], 200)
        self.assertEqual(self.value('shape(load("sheet.png")!)'), [56, 112, 1])
