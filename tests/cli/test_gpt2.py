"""The GPT-2 example on a tiny random model, beside a plain implementation that has no cache."""
import json
import math
import random
import struct
import subprocess
import sys

from support import ROOT, TIMEOUT, TSL, TslTest

SCRIPT = ROOT / "scripts" / "examples" / "gpt2.tsl"
WIDTH, HEADS, LAYERS, POSITIONS = 8, 2, 2, 24

VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
INVISIBLE = [byte for byte in range(256) if byte not in VISIBLE]
BYTE_OF = {chr(byte): byte for byte in VISIBLE} | {chr(256 + i): byte for i, byte in enumerate(INVISIBLE)}
MERGES = ["h e", "Ġ t", "Ġt he", "t h", "# #", "Ã ©", "' s", "a a", "e Ġ"]
NAMES = [*BYTE_OF, *(pair.replace(" ", "") for pair in MERGES), "<|endoftext|>"]
END = len(NAMES) - 1


def random_weights():
    """Every tensor is a list of rows, and a vector is one row."""
    draws = random.Random(1)
    shapes = {"wte.weight": (len(NAMES), WIDTH), "wpe.weight": (POSITIONS, WIDTH)}
    layers = {"ln_1": (1, WIDTH), "ln_2": (1, WIDTH), "attn.c_attn": (WIDTH, 3 * WIDTH), "attn.c_proj": (WIDTH, WIDTH),
              "mlp.c_fc": (WIDTH, 4 * WIDTH), "mlp.c_proj": (4 * WIDTH, WIDTH)}
    layers = {f"h.{i}.{name}": shape for i in range(LAYERS) for name, shape in layers.items()} | {"ln_f": (1, WIDTH)}
    for name, (rows, columns) in layers.items():
        shapes |= {f"{name}.weight": (rows, columns), f"{name}.bias": (1, columns)}
    return {name: [[draws.gauss(0, 0.6) for _ in range(columns)] for _ in range(rows)]
            for name, (rows, columns) in shapes.items()}


def safetensors(tensors):
    header, data = {}, b""
    for name, rows in tensors.items():
        values = b"".join(struct.pack(f"<{len(row)}f", *row) for row in rows)
        shape = [len(rows), len(rows[0])] if len(rows) > 1 else [len(rows[0])]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(data), len(data) + len(values)]}
        data += values
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def dot(a, b):
    return sum(x * y for x, y in zip(a, b))


def add(a, b):
    return [x + y for x, y in zip(a, b)]


def attend(rows):
    """What the last position takes from all of them. Each row is a query, a key and a value."""
    size, out = WIDTH // HEADS, []
    for first in range(0, WIDTH, size):
        query = rows[-1][first:first + size]
        shares = [math.exp(dot(query, row[WIDTH + first:]) / math.sqrt(size)) for row in rows]
        out += [dot(shares, [row[2 * WIDTH + j] for row in rows]) / sum(shares) for j in range(first, first + size)]
    return out


def gelu(x):
    return 0.5 * x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def reference_logits(weights, ids):
    """The logits after each token."""

    def linear(x, name):
        return add([dot(x, column) for column in zip(*weights[f"{name}.weight"])], weights[f"{name}.bias"][0])

    def normalize(x, name):
        centred = [value - sum(x) / WIDTH for value in x]
        spread = math.sqrt(dot(centred, centred) / WIDTH + 1e-5)
        return add([a / spread * g for a, g in zip(centred, weights[f"{name}.weight"][0])], weights[f"{name}.bias"][0])

    xs = [add(weights["wte.weight"][token], weights["wpe.weight"][i]) for i, token in enumerate(ids)]
    for block in (f"h.{i}." for i in range(LAYERS)):
        qkv = [linear(normalize(x, block + "ln_1"), block + "attn.c_attn") for x in xs]
        xs = [add(x, linear(attend(qkv[:i + 1]), block + "attn.c_proj")) for i, x in enumerate(xs)]
        hidden = [[gelu(a) for a in linear(normalize(x, block + "ln_2"), block + "mlp.c_fc")] for x in xs]
        xs = [add(x, linear(h, block + "mlp.c_proj")) for x, h in zip(xs, hidden)]
    return [[dot(last, row) for row in weights["wte.weight"]] for last in (normalize(x, "ln_f") for x in xs)]


class Gpt2Test(TslTest):
    def setUp(self):
        super().setUp()
        self.weights = random_weights()
        config = {"n_embd": WIDTH, "n_head": HEADS, "n_layer": LAYERS, "n_positions": POSITIONS,
                  "layer_norm_epsilon": 1e-5, "eos_token_id": END}
        self.write("gpt2/config.json", json.dumps(config))
        self.write("gpt2/vocab.json", json.dumps({name: NAMES.index(name) for name in sorted(NAMES)}))
        self.write("gpt2/merges.txt", "\n".join(["#version: 0.2", *MERGES, ""]))
        self.write("gpt2/model.safetensors", safetensors(self.weights))

    def hold(self, times):
        """Makes the model's context that many times as long."""
        self.weights["wpe.weight"] *= times
        self.write("gpt2/model.safetensors", safetensors(self.weights))
        config = json.loads((self.folder / "gpt2/config.json").read_text())
        self.write("gpt2/config.json", json.dumps(config | {"n_positions": times * POSITIONS}))

    def generate(self, prompt, *options):
        """Gives the bytes written, and the trace."""
        result = self.tsl("--seed", 1, SCRIPT, "--prompt", prompt, "--trace", "trace.json", *options)
        self.assertEqual(result.status, 0, result.err)
        return result.raw, json.loads((self.folder / "trace.json").read_text())

    def test_greedy_tokens_and_logits_are_the_reference_s(self):
        for prefix in ("", "transformer."):
            with self.subTest(prefix=prefix):
                named = {prefix + name: rows for name, rows in self.weights.items()}
                self.write("gpt2/model.safetensors", safetensors(named))
                _, trace = self.generate("in the café", "--top", 1, "--tokens", 10)
                expected = reference_logits(self.weights, trace["prompt"] + trace["token"][:-1])[-10:]
                self.assertEqual(trace["token"], [row.index(max(row)) for row in expected])
                errors = [abs(a - b) for rows in zip(trace["logits"], expected) for a, b in zip(*rows)]
                self.assertLess(max(errors), 1e-4)

    def test_a_long_prompt_is_read_in_parts(self):
        self.hold(12)
        _, trace = self.generate("in the café " * 30, "--top", 1, "--tokens", 2)
        self.assertGreater(len(trace["prompt"]), 256)
        expected = reference_logits(self.weights, trace["prompt"] + trace["token"][:-1])[-2:]
        self.assertLess(max(abs(a - b) for rows in zip(trace["logits"], expected) for a, b in zip(*rows)), 1e-4)

    def test_no_temperature_is_greedy(self):
        greedy = self.generate("the", "--top", 1, "--tokens", 10)[0]
        for temperature in (0, 1e-300):
            self.assertEqual(self.generate("the", "--temperature", temperature, "--tokens", 10)[0], greedy)

    def test_pieces_are_joined_by_rank_and_within_words(self):
        cases = {
            "the the": ["t", "he", "Ġthe"],
            "it's aaa": ["i", "t", "'s", "Ġ", "aa", "a"],
            "é ##\n": ["Ã©", "Ġ", "##", "Ċ"],
            "e  t": ["e", "Ġ", "Ġt"],
            "a <|endoftext|>b": ["a", "Ġ", "<|endoftext|>", "b"],
            " \u180e's": ["Ġ", "á", "ł", "İ", "'", "s"],
            "": ["<|endoftext|>"],
        }
        for prompt, pieces in cases.items():
            with self.subTest(prompt):
                _, trace = self.generate(prompt, "--tokens", 1)
                self.assertEqual([NAMES[token] for token in trace["prompt"]], pieces)

    def test_sampling_keeps_to_the_top_and_writes_each_token_s_bytes(self):
        written, trace = self.generate("é", "--top", 3, "--temperature", 5, "--tokens", 20)
        places = [sorted(row, reverse=True).index(row[token]) for token, row in zip(trace["token"], trace["logits"])]
        self.assertEqual(set(places), {0, 1, 2})
        made = bytes(BYTE_OF[character] for token in trace["token"] for character in NAMES[token])
        self.assertEqual(written, "é".encode() + made + b"\n")

    def test_it_stops_at_the_end_of_text(self):
        self.weights["ln_f.weight"] = [[0] * WIDTH]
        self.weights["wte.weight"][END] = [100 * x for x in self.weights["ln_f.bias"][0]]
        self.write("gpt2/model.safetensors", safetensors(self.weights))
        written, trace = self.generate("the")
        self.assertEqual((written, trace["token"]), (b"the\n", [END]))

    def test_it_stops_when_the_context_is_full(self):
        _, trace = self.generate("x" * (POSITIONS - 3), "--top", 1)
        self.assertEqual(len(trace["token"]), 3)
        self.assertIn("stopped after 3 tokens", self.tsl(SCRIPT, "--prompt", "x" * (POSITIONS - 3), "--top", 1).err)
        self.assert_fails(self.tsl(SCRIPT, "--prompt", "x" * 30), 1, "the prompt has 30 tokens")

    def test_a_missing_model_is_explained(self):
        self.assert_fails(self.tsl(SCRIPT, "--model", "nowhere"), 1, "no model in nowhere")

    def test_the_benchmark_runs_it(self):
        self.hold(8)
        command = [sys.executable, ROOT / "scripts/bench/run", "--tsl", TSL, "--alone", "--model", "gpt2", "gpt2"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=TIMEOUT)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"gpt2: [\d.]+ tokens a second")
