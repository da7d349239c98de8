"""zstd, xz and bzip2, read and written. The zstd frames are made here from blocks that are not compressed."""
import bz2
import gzip
import lzma
import struct

import support

TABLE = b"name,x\nAnn,1\nBo,2\n"
VALUE = {"name": ["Ann", "Bo"], "x": [1, 2]}
RAW_BLOCK, RUN_BLOCK, BLOCK_BYTES = 0, 1, 1 << 17


def zstd_frame(blocks, window_log=17):
    """`blocks` are (type, size, bytes)."""
    frame = b"\x28\xb5\x2f\xfd\0" + bytes([(window_log - 10) << 3])
    for position, (kind, size, data) in enumerate(blocks, 1):
        frame += (size << 3 | kind << 1 | (position == len(blocks))).to_bytes(3, "little") + data
    return frame


def zstd(data, **options):
    return zstd_frame([(RAW_BLOCK, len(data), data)], **options)


def skippable(data):
    return struct.pack("<II", 0x184D2A50, len(data)) + data


def xz(data):
    return lzma.compress(data, preset=0)


KINDS = {"zstd": zstd, "xz": xz, "bzip2": bz2.compress}


class CompressionTest(support.TslTest):
    def errors(self, files):
        """What loading each of the files says, from one process."""
        for position, content in enumerate(files):
            self.write(f"f{position}", content)
        program = f'dataset.range({len(files)}) |> map(i => attempt(() => load(f"f{{i}}"))) |> collect!'
        results = self.value(program)
        self.assertEqual(results["ok"], [False] * len(files))
        return results["error"]

    def test_files_and_pipes_are_read_whole_and_by_rows(self):
        for name, compress in KINDS.items():
            with self.subTest(name):
                self.write("t", compress(TABLE))
                program = '(input, load("t")!, collect(dataset.rows("t"))!, collect(dataset.lines("t"))!)'
                self.assertEqual(self.value(program, stdin=compress(TABLE)), [VALUE] * 3 + [TABLE.decode().split()])

    def test_joined_streams_empty_ones_and_layers(self):
        files = [compress(TABLE[:9]) + compress(b"") + compress(TABLE[9:]) for compress in KINDS.values()]
        files.append(skippable(b"size") + zstd(TABLE[:9]) + skippable(b"x" * 100) + zstd(TABLE[9:]) + skippable(b""))
        files.append(zstd(xz(gzip.compress(bz2.compress(TABLE)))))
        files += [compress(b"") for compress in KINDS.values()]
        paths = [self.write(f"f{position}", content) for position, content in enumerate(files)]
        self.assertEqual(self.value("input.x", *paths), [1, 2] * 5)

    def test_a_name_tells_json_lines_through_compression(self):
        self.write("a.jsonl.zst", zstd(b'{"x": 1}\n'))
        self.write("a.json.XZ", xz(b'"one"\n'))
        self.assertEqual(self.value('(load("a.jsonl.zst")!, load("a.json.XZ")!)'), [{"x": [1]}, "one"])

    def test_text_that_starts_as_bzip2_does_is_text(self):
        self.assertEqual(self.value("input", stdin="BZh9,x\n1,2\n"), {"BZh9": [1], "x": [2]})

    def test_a_stream_that_is_cut_anywhere_is_an_error(self):
        for name, compress in KINDS.items():
            with self.subTest(name):
                first = compress(TABLE)
                whole = first + compress(b"Cy,3\n")
                cuts = [whole[:length] for length in range(10, len(whole)) if length != len(first)]
                for message in self.errors(cuts):
                    self.assertRegex(message, f"its {name} data is (damaged or )?cut short")

    def test_damage_and_trailing_bytes_are_errors(self):
        def flip(data, at):
            return data[:at] + bytes([data[at] ^ 0x06]) + data[at + 1:]

        files = [flip(zstd(TABLE), 6), flip(xz(TABLE), 30), flip(bz2.compress(TABLE), 12)]
        files += [compress(TABLE) + flip(compress(TABLE), 1) for compress in KINDS.values()]
        for message, name in zip(self.errors(files), [*KINDS] * 2):
            self.assertIn(f"its {name} data is damaged", message)
        self.assertIn("more than 4 times", self.errors([zstd(zstd(zstd(zstd(zstd(TABLE)))))])[0])

    def test_bombs_and_huge_windows_stop_at_the_limit(self):
        rows = b"1\n" * (BLOCK_BYTES // 2)
        blocks = [(RAW_BLOCK, BLOCK_BYTES, rows)] + [(RUN_BLOCK, BLOCK_BYTES, b"\n")] * 100_000
        wide_xz = lzma.compress(rows * 20, filters=[{"id": lzma.FILTER_LZMA2, "preset": 0, "dict_size": 1 << 23}])
        bomb = self.tsl("--max-memory", "16M", "-e", "input", stdin=zstd_frame(blocks))
        self.assert_fails(bomb, 1, "4 times the memory limit")
        for content, mention in [
            (skippable(b"size") + zstd_frame(blocks, window_log=27), "zstd window of 134217728 bytes is more than"),
            (zstd(TABLE, window_log=31), "zstd -dc --long=31"),
            (wide_xz, "xz window of 8388608 bytes is more than"),
        ]:
            # Lines that are skipped take no memory, so only the window can pass the limit.
            result = self.tsl("--max-memory", "2M", "--skip", 10**9, "-e", "input", stdin=content)
            self.assert_fails(result, 1, mention)

    def test_a_paused_producer_does_not_hold_up_the_end(self):
        process = self.start("-e", "rows |> prefetch(2) |> take(2)")
        process.stdin.write(zstd(b"7\n" * 30_000) + zstd_frame([(RAW_BLOCK, BLOCK_BYTES, b"7\n" * (BLOCK_BYTES // 2))]))
        self.assertEqual(process.wait(support.TIMEOUT), 0)
        self.assertEqual(process.stdout.read(), b"7\n7\n")

    def test_save_compresses_any_format_by_the_name(self):
        names = [f"t.{kind}.{packing}" for kind in ("csv", "jsonl", "npz") for packing in ("gz", "zst", "xz", "bz2")]
        saves = "".join(f'save("{name}", t); ' for name in names)
        loads = ", ".join(f'load("{name}")!' for name in names)
        self.assertEqual(self.value(f"t = input; {saves}({loads})", stdin=TABLE), [VALUE] * len(names))
        for packing, module in (("gz", gzip), ("xz", lzma), ("bz2", bz2)):
            self.assertEqual(module.decompress((self.folder / f"t.csv.{packing}").read_bytes()), TABLE)
        self.assertEqual((self.folder / "t.csv.zst").read_bytes()[:4], zstd(b"")[:4])
        self.assertEqual((self.folder / "t.csv.gz").read_bytes()[4:8], bytes(4), "the header holds no time")

    def test_a_save_that_fails_keeps_the_old_file(self):
        old = self.write("t.csv.gz", b"old")
        self.assert_fails(self.tsl("-e", 'save("t.csv.gz", ones([2, 2, 2]))'), 1, "rows and columns")
        self.assertEqual(old.read_bytes(), b"old")
        self.assert_fails(self.tsl("-e", 'save("t.gz", [1])'), 1, "none of the extensions")
        (self.folder / "full.npy.zst").symlink_to("/dev/full")
        self.assert_fails(self.tsl("-e", 'save("full.npy.zst", rand([100_000])!)'), 1, "No space left")
