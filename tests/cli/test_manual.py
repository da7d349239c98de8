"""Runs the manual's examples.

A `tsl` block is a program. An `output` block after it is all that it prints, and an `error` block all that it says when it
fails. On a page with tables that have a column "tsl", each cell of those is a program that follows the page's first block.
"""
import os
import re
import subprocess
from pathlib import Path

from support import ROOT, TIMEOUT, TSL, Result, TslTest

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```tsl\n(.*?)^```\n(?:\n```(output|error)\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
TABLE = re.compile(r"^\|.*\| tsl \|\n\|[-|]+\n((?:\|.*\n)+)", re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(TslTest):
    def run_example(self, program):
        self.write("try.tsl", program)
        return self.tsl("try.tsl")

    def assert_console_examples(self, page):
        """Runs each `$ ` line of a Markdown page's console blocks in bash, and checks the lines below it."""
        blocks = re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S)
        examples = [text.split("\n", 1) for block in blocks for text in re.split(r"^\$ ", block, flags=re.M)[1:]]
        self.assertTrue(examples)
        environment = self.environment({"PATH": f"{Path(TSL).parent}:{os.environ['PATH']}"})
        for command, expected in examples:
            with self.subTest(command):
                result = Result(subprocess.run(["bash", "-c", command], cwd=self.folder, env=environment, input=b"",
                                               capture_output=True, timeout=TIMEOUT))
                self.assertEqual(result.out, expected, result.err)

    def test_programs(self):
        examples = [(page, *found) for page in PAGES for found in EXAMPLE.findall(page.read_text())]
        self.assertGreater(len(examples), 30)
        for page, program, kind, expected in examples:
            with self.subTest(page=page.name, program=program):
                result = self.run_example(program)
                self.assertEqual(result.status != 0, kind == "error", result.err)
                if kind:
                    self.assertEqual(result.out + result.err, expected)

    def test_translations(self):
        for name in ("coming-from.md", "tables.md"):
            page = (ROOT / "docs" / name).read_text()
            rows = [row for table in TABLE.findall(page) for row in table.splitlines()]
            self.assertGreater(len(rows), 20)
            for row in rows:
                with self.subTest(row):
                    cell = row.removesuffix("` |").rpartition(" | `")[2].replace(r"\|", "|")
                    self.assertEqual(self.run_example(EXAMPLE.search(page)[1] + cell).err, "")

    def test_commands(self):
        for page in PAGES:
            if "```console" in page.read_text():
                self.setUp()
                self.assert_console_examples(page)

    def test_links(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                with self.subTest(page=page.name, link=path + "#" + anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))
