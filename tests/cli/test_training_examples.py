"""The examples that train classifiers, on small data that is easy to learn."""
import gzip
import json
import random
import struct

from support import ROOT, TslTest

EXAMPLES = ROOT / "scripts" / "examples"


class ExampleTest(TslTest):
    def command(self, name, threads=2, **options):
        flags = [f"--{key}={value}" for key, value in options.items()]
        return ["--seed", 1, "--threads", threads, "-o", "json", EXAMPLES / name, f"--data={self.folder}", *flags]

    def example(self, name, **options):
        return json.loads(self.output(*self.command(name, **options)))


class PictureExamplesTest(ExampleTest):
    def setUp(self):
        """Class c is a bright band at row 2c + 4, over noise."""
        super().setUp()
        draws = random.Random(1)
        for name, count in (("train", 400), ("t10k", 100)):
            labels = bytes(draws.randrange(10) for _ in range(count))
            pixels = bytearray(byte // 4 for byte in draws.randbytes(784 * count))
            for i, label in enumerate(labels):
                first = 784 * i + 28 * (2 * label + 4)
                pixels[first:first + 56] = b"\xff" * 56
            self.write(f"{name}-images-idx3-ubyte.gz", gzip.compress(struct.pack(">4i", 2051, count, 28, 28) + pixels))
            self.write(f"{name}-labels-idx1-ubyte.gz", gzip.compress(struct.pack(">2i", 2049, count) + labels))

    def test_fashion_learns_alike_on_one_thread_and_two(self):
        one, two = (self.example("fashion.tsl", threads=threads) for threads in (1, 2))
        self.assertGreater(one["test_accuracy"], 0.95)
        self.assertEqual(one, two)

    def test_graph_mnist_restores_what_it_trained(self):
        accuracies = self.example("graph_mnist.tsl", batch_size=30, hidden=32)
        self.assertLess(accuracies["untrained"], 0.4)
        self.assertGreater(accuracies["trained"], 0.95)
        self.assertEqual(accuracies["restored"], accuracies["trained"])

    def test_cnn_goes_on_after_a_kill_as_if_nothing_had_happened(self):
        small = {"epochs": 6, "channels": 4, "hidden": 32, "batch_size": 20, "lr": 0.005}
        unbroken = self.example("cnn.tsl", checkpoint="unbroken.ckpt", **small)
        self.assertGreater(unbroken["test_accuracy"], 0.95)

        command = self.command("cnn.tsl", checkpoint="killed.ckpt", **small)
        process = self.start(*command)
        self.assertIn(b"epoch 1:", process.stderr.readline())
        process.kill()
        process.wait()
        resumed = self.tsl(*command)
        self.assertIn("resuming from killed.ckpt", resumed.err)
        self.assertNotIn("epoch 1:", resumed.err)
        self.assertEqual(json.loads(resumed.out), unbroken)
        self.assertEqual((self.folder / "killed.ckpt").read_bytes(), (self.folder / "unbroken.ckpt").read_bytes())

    def test_cnn_refuses_a_checkpoint_that_will_not_serve(self):
        small = {"epochs": 1, "channels": 2, "hidden": 8}
        self.example("cnn.tsl", **small)
        self.assert_fails(self.tsl(*self.command("cnn.tsl", **small | {"channels": 4})), 1, "a run with {channels: 2,")
        unwritable = self.tsl(*self.command("cnn.tsl", checkpoint="nowhere/cnn.ckpt", **small | {"batch_size": 0}))
        self.assert_fails(unwritable, 1, "nowhere/cnn.ckpt")

    def test_missing_data_names_its_package(self):
        for name in ("fashion", "cnn", "graph_mnist", "vae", "data_parallel", "text_classifier"):
            package = "fortunes" if name == "text_classifier" else "dataset-fashion-mnist"
            with self.subTest(name):
                self.assert_fails(self.tsl(EXAMPLES / f"{name}.tsl", "--data=nowhere"), 1, f"install {package}")


class TextExampleTest(ExampleTest):
    def setUp(self):
        """Two of the topics have the same words, so only their pairs tell them apart."""
        super().setUp()
        draws = random.Random(1)
        for topic, phrase in (("news", "man bites dog"), ("routine", "dog bites man"), ("food", "Crème brûlée")):
            sayings = [f"w{draws.randrange(9)} {phrase}\nw{i % 10} w{i // 10}" for i in range(100)]
            self.write(topic, "".join(f"{saying}\n%\n" for saying in [*sayings, sayings[0]]))

    def test_it_learns_from_pairs_of_words(self):
        result = self.example("text_classifier.tsl", topics="news,routine,food")
        self.assertEqual(result["sayings"], 300)
        self.assertLess(result["majority"], 0.4)
        self.assertGreater(result["accuracy"], 0.95)

    def test_some_sayings_must_be_held_out(self):
        self.assert_fails(self.tsl(*self.command("text_classifier.tsl", topics="news", held_out=0)), 1, "--held_out")

    def test_it_classifies_a_new_text(self):
        guesses = self.example("text_classifier.tsl", topics="news,routine,food", classify="Some CRÈME brûlée?")
        self.assertEqual(guesses["topic"][0], "food")
        self.assertAlmostEqual(sum(guesses["probability"]), 1, places=5)
