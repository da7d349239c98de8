"""Walks the library's table of tensor functions, and checks each one's rules with the cases in tests/ops."""
import re

from support import ROOT, TslTest

TOPICS = ("Making tensors", "Shape", "Element-wise", "Reducing, searching, gathering", "Linear algebra", "Networks")
WALK = ROOT / "tests" / "ops" / "walk.tsl"


class Operations(TslTest):
    def test_every_function_has_right_rules_to_second_order(self):
        listing = dict(re.findall(r"^(\S.*)\n((?:  .*\n)+)", self.output("--help", "library"), re.MULTILINE))
        for topic in TOPICS:
            with self.subTest(topic):
                self.assertEqual(self.output(WALK, *listing[topic].split()), "")

    def test_the_functions_on_columns_have_right_rules(self):
        self.assertEqual(self.output(WALK, "fill_missing", "fill_forward", "drop_missing", "lag", "rolling"), "")

    def test_a_function_without_a_case_is_reported(self):
        self.assertIn("has no case", self.output(WALK, "print"))

    def test_a_wrong_rule_is_reported(self):
        self.write("rules.tsl", (WALK.parent / "rules.tsl").read_text())
        wrong = "custom_grad(sin, (xs, y, dy) => (dy * cos(xs[0]) * 1.001,))"
        result = self.tsl("-e", f'import "rules.tsl" as rules; rules.check({wrong}, (rules.wave([3]),))')
        self.assert_fails(result, 1, "reverse mode differs")
