"""Datetimes against Python's datetime and zoneinfo, and in the files that hold them."""
import json
import os
import random
import struct
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

from support import TslTest

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NAT = -(2**63)
# Between them: changes at midnight, of half an hour and of a whole day, and offsets that are no whole hours.
ZONES = ["UTC", "America/New_York", "Europe/Dublin", "America/Sao_Paulo", "America/Havana", "Australia/Lord_Howe",
         "Pacific/Apia", "Asia/Kathmandu"]


def iso(moment):
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat() + "Z"


def changes(zone, year):
    """The moments in a year at which the zone's clocks change, to the quarter of an hour."""
    def offset(moment):
        return moment.astimezone(zone).utcoffset()

    week, step = timedelta(days=7), timedelta(minutes=15)
    for start in (datetime(year, 1, 1, tzinfo=UTC) + i * week for i in range(53)):
        if offset(start) != offset(start + week):
            yield next(start + i * step for i in range(673) if offset(start + i * step) != offset(start))


def npy(descr, values, order="<"):
    header = repr({"descr": descr, "fortran_order": False, "shape": (len(values),)}).encode()
    data = struct.pack(f"{order}{len(values)}q", *values)
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data


class AgainstPython(TslTest):
    def setUp(self):
        super().setUp()
        self.random = random.Random(int(os.environ.get("TSL_SEED", 1)))

    def moments(self, count, first=1002, last=9998):
        span = (datetime(last, 1, 1) - datetime(first, 1, 1)) // timedelta(microseconds=1)
        start = datetime(first, 1, 1, tzinfo=UTC)
        return [start + timedelta(microseconds=self.random.randrange(span)) for _ in range(count)]

    def on(self, data, program):
        return self.value(program, stdin=json.dumps(data))

    def floors(self, moment, zone):
        """Steps back over the periods' possible starts, for as long as the clocks show the same period."""
        def start(period, step):
            at = moment - (moment - EPOCH) % step
            while period((at - step).astimezone(zone)) == period(moment.astimezone(zone)):
                at -= step
            return at

        step = timedelta(minutes=15)
        return [iso(start(datetime.date, step)), iso(start(lambda local: (local.hour, local.utcoffset()), step))]

    def test_parts_formats_and_local_times(self):
        pattern = "%Y-%m-%d %H:%M:%S.%f %a %B %j %U %W %G-%V %I%p %Z"
        for name in ZONES:
            zone = ZoneInfo(name)
            near = [change + timedelta(minutes=self.random.randrange(-150, 150))
                    for year in (1986, 2011, 2018, 2050) for change in changes(zone, year) for _ in range(8)]
            moments = self.moments(100) + self.moments(100, 1900, 2040) + near
            shown = [moment.astimezone(zone) for moment in moments]
            # An hour from what the clocks showed, some were skipped and some shown twice.
            naive = [local.replace(tzinfo=None, fold=0) + timedelta(hours=self.random.randint(-1, 1)) for local in shown]
            parts, texts, parsed = self.on(
                {"t": [iso(moment) for moment in moments], "naive": [str(local) for local in naive]},
                f'zone = "{name}"; t = time.parse(input.t); '
                f'(time.parts(t, zone), time.format(t, "{pattern}", zone), time.parse(input.naive, zone=zone))')
            with self.subTest(name):
                self.assertEqual(list(zip(*parts.values())), [(*t.timetuple()[:6], t.isoweekday()) for t in shown])
                self.assertEqual(texts, [local.strftime(pattern) for local in shown])
                self.assertEqual(parsed, [iso(local.replace(tzinfo=zone)) for local in naive])

    def test_floors_near_changes_of_the_clocks(self):
        for name in ZONES[1:]:
            zone = ZoneInfo(name)
            moments = [change + timedelta(seconds=self.random.randrange(-hours * 3600, hours * 3600))
                       for year in (2011, 2018) for change in changes(zone, year) for hours in (1, 1, 2, 2, 20, 30)]
            moments += self.moments(5, 1990, 2030)
            days, hours = self.on([iso(moment) for moment in moments],
                                  f'map(("day", "hour"), unit => time.floor(input, unit, zone="{name}"))')
            for moment, day, hour in zip(moments, days, hours, strict=True):
                with self.subTest(name, moment=moment):
                    expected_day, expected_hour = self.floors(moment, zone)
                    self.assertEqual(day, expected_day)
                    # Where the clocks go back by half an hour, the hour that they go back into goes on.
                    if name != "Australia/Lord_Howe":
                        self.assertEqual(hour, expected_hour)

    def test_formats_are_read_as_strptime_reads_them(self):
        patterns = ["%d/%m/%Y %H:%M:%S.%f%z", "%y%m%d%H%M", "%A %B %d %Y %I:%M %p", "%Y %j %H", "%G-W%V-%u %H",
                    "%Y %U %w %H", "%Y %W %a %H", "%c", "%x %X", "100%% %d.%b.%Y %H"]
        zone = timezone(timedelta(hours=-3, minutes=-30))
        columns = [[moment.astimezone(zone).strftime(pattern) for moment in self.moments(100)] for pattern in patterns]
        parsed = self.on({"columns": columns, "patterns": patterns},
                         "map(range(len(input.patterns)), i => time.parse(input.columns[i], input.patterns[i]))")
        for pattern, column, times in zip(patterns, columns, parsed, strict=True):
            expected = [datetime.strptime(text, pattern) for text in column]
            self.assertEqual(times, [iso(t if t.tzinfo else t.replace(tzinfo=UTC)) for t in expected], pattern)

    def test_everyday_forms_need_no_format(self):
        patterns = ["%a, %d %b %Y %H:%M:%S %z", "[%d/%b/%Y:%H:%M:%S %z]", "%B %-d, %Y %-I:%M:%S %p %z",
                    "%-m/%-d/%Y %T%z", "%d.%m.%Y %T %z", "%Y%m%dT%H%M%S%z", "%G-W%V-%uT%T%z", "%Y-%j %T%z"]
        moments = [moment.replace(microsecond=0) for moment in self.moments(100)]
        shown = [moment.astimezone(timezone(timedelta(minutes=self.random.randint(-720, 840)))) for moment in moments]
        parsed = self.on([[local.strftime(pattern) for local in shown] for pattern in patterns], "map(input, time.parse)")
        for pattern, times in zip(patterns, parsed, strict=True):
            self.assertEqual(times, [iso(moment) for moment in moments], pattern)


class InFiles(TslTest):
    def test_npy_of_every_unit(self):
        cases = {"Y": "1969-01-01", "M": "1969-12-01", "W": "1969-12-25", "D": "1969-12-31", "3M": "1969-10-01",
                 "h": "1969-12-31T23:00:00Z", "15m": "1969-12-31T23:45:00Z", "s": "1969-12-31T23:59:59Z",
                 "ms": "1969-12-31T23:59:59.999000Z"}
        cases |= dict.fromkeys(["us", "ns", "ps", "fs", "as"], "1969-12-31T23:59:59.999999Z")
        for i, unit in enumerate(cases):
            self.write(f"{i}.npy", npy(f"{'<>'[i % 2]}M8[{unit}]", [-1, NAT], "<>"[i % 2]))
        loaded = self.value(f'for_each = i => load(f"{{i}}.npy"); ({", ".join(f"for_each({i})!" for i in range(len(cases)))})')
        self.assertEqual(loaded, [[text, None] for text in cases.values()])

    def test_npy_out_of_range(self):
        for descr, mention in (("<M8[D]", "element 1"), ("<M8[Y]", "element 1"), ("<M8[x]", "no dtype")):
            self.assert_fails(self.tsl("-e", "input", self.write("t.npy", npy(descr, [0, 2**62]))), 1, mention)

    def test_npy_is_written_in_microseconds(self):
        raw = self.tsl("-o", "npy", "-e", 'time.parse(["1970-01-01T00:00:01", ""])').raw
        self.assertIn(b"'descr': '<M8[us]'", raw)
        self.assertEqual(struct.unpack("<2q", raw[-16:]), (10**6, NAT))

    def test_checkpoints(self):
        for name in ("t.safetensors", "t.npz"):
            program = f"""t = time.parse([["2024-03-01 10:00", ""]]); save("{name}", {{t, one: t[0, 0], n: 1}})
                          back <- load("{name}"); v <- initialized_variable(t + 1)
                          restore("{name}", {{t: v}}); (back, dtype(back.t), v!)"""
            times = [["2024-03-01T10:00:00Z", None]]
            self.assertEqual(self.value(program), [{"t": times, "one": times[0][0], "n": 1}, "datetime", times])

    def test_a_checkpoint_without_datetimes_does_not_mention_them(self):
        self.output("-e", 'save("plain.safetensors", {n: 1})')
        self.assertNotIn(b"datetime", (self.folder / "plain.safetensors").read_bytes())


class AsOptions(TslTest):
    def test_an_option_is_read_as_iso_8601(self):
        program = 'options({since: time.parse("2024")})!.since'
        self.assertEqual(self.value(program, "--", "--since", "2025-02-03T04:00+01"), "2025-02-03T03:00:00Z")
        self.assert_fails(self.tsl("-e", program, "--", "--since", "soon"), 2, "expected a datetime")
