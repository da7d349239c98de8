"""Writes Parquet files in every form that tsl reads, and reads a footer. It follows the format's specification, and
shares nothing with tsl's own reader and writer."""
import base64
import gzip
import os
import struct
import zlib
from dataclasses import dataclass, field

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTES, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
PLAIN, PLAIN_DICTIONARY, RLE, BIT_PACKED, DELTA, DELTA_LENGTH, DELTA_BYTES, RLE_DICTIONARY, SPLIT, ALP = 0, *range(2, 11)
FORMATS = {INT32: "<i", INT64: "<q", FLOAT: "<f", DOUBLE: "<d"}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def zigzag(number):
    return varint(2 * number if number >= 0 else -2 * number - 1)


class I8(int):
    pass


class I64(int):
    pass


class Raw(tuple):
    """A Thrift type's number, and the bytes of a value."""


def thrift(value):
    """The type's number and the bytes, in the compact protocol. A dict is a struct, by the ids of its fields."""
    match value:
        case Raw():
            return value
        case bool():
            return 2 - value, b""
        case I8():
            return 3, bytes([value])
        case int():
            return 5 + isinstance(value, I64), zigzag(value)
        case str():
            return thrift(value.encode())
        case bytes():
            return 8, varint(len(value)) + value
        case list():
            kind = thrift(value[0])[0] if value else 12
            header = bytes([len(value) << 4 | kind]) if len(value) < 15 else bytes([0xF0 | kind]) + varint(len(value))
            return 9, header + b"".join(thrift(item)[1] for item in value)
    result, last = b"", 0
    for number, item in sorted(value.items()):
        if item is not None:
            kind, data = thrift(item)
            result += (bytes([number - last << 4 | kind]) if number - last < 16 else bytes([kind]) + zigzag(number)) + data
            last = number
    return 12, result + b"\0"


def read_footer(content):
    """The footer as `thrift` takes it."""
    data = iter(content[-8 - int.from_bytes(content[-8:-4], "little"):-8])

    def unsigned():
        byte = next(data)
        return byte if byte < 128 else byte - 128 + (unsigned() << 7)

    def value(kind):
        if kind <= 3:
            return next(data) if kind == 3 else kind == 1
        if kind <= 6:
            number = unsigned()
            return number >> 1 ^ -(number & 1)
        if kind == 8:
            return bytes(next(data) for _ in range(unsigned()))
        if kind == 9:
            count, item_kind = divmod(next(data), 16)
            return [value(item_kind) for _ in range(unsigned() if count == 15 else count)]
        fields, last = {}, 0
        while header := next(data):
            last += header >> 4
            fields[last] = value(header & 15)
        return fields

    return value(12)


def pack(numbers, width):
    return sum(number << i * width for i, number in enumerate(numbers)).to_bytes((len(numbers) * width + 7) // 8, "little")


def hybrid(numbers, width):
    result, at = b"", 0
    while at < len(numbers):
        run = next((i for i in range(at, len(numbers)) if numbers[i] != numbers[at]), len(numbers)) - at
        if run >= 4:
            result += varint(run << 1) + numbers[at].to_bytes((width + 7) // 8, "little")
        else:
            run = min(24, (len(numbers) - at + 7) // 8 * 8)
            result += varint(run // 4 + 1) + pack(numbers[at:at + run], width).ljust(run * width // 8, b"\0")
        at += run
    return result


def counted(data):
    return struct.pack("<I", len(data)) + data


def deltas(numbers, bits=32):
    """The widths of miniblocks that are not needed are nonsense, as they may be."""
    half = 1 << bits - 1
    result = varint(128) + varint(4) + varint(len(numbers)) + zigzag(numbers[0] if numbers else 0)
    steps = [(b - a + half) % (2 * half) - half for a, b in zip(numbers, numbers[1:])]
    for block in (steps[i:i + 128] for i in range(0, len(steps), 128)):
        least = min(block)
        minis = [[step - least for step in block[i:i + 32]] for i in range(0, len(block), 32)]
        widths = [max(mini).bit_length() for mini in minis]
        result += zigzag(least) + bytes(widths).ljust(4, b"\xff")
        result += b"".join(pack(mini, width).ljust(4 * width, b"\0") for mini, width in zip(minis, widths))
    return result


def alp(values, form):
    """Vectors of 8, in hundredths, by way of an exponent of 3 and a factor of 1."""
    def rounded(x):
        return struct.unpack(form, struct.pack(form, x))[0]

    vectors = []
    for part in (values[i:i + 8] for i in range(0, len(values), 8)):
        integers = [round(x * 100) if abs(x) < 1e4 else 0 for x in part]
        odd = [i for i, n in enumerate(integers) if rounded(rounded(n * 10.0) * rounded(1e-3)) != part[i]]
        least, width = min(integers), (max(integers) - min(integers)).bit_length()
        vector = struct.pack("<BBH" + ("i" if form == "<f" else "q") + "B", 3, 1, len(odd), least, width)
        vector += pack([n - least for n in integers], width) + struct.pack(f"<{len(odd)}H", *odd)
        vectors.append(vector + b"".join(struct.pack(form, part[i]) for i in odd))
    offsets = [4 * len(vectors) + sum(map(len, vectors[:i])) for i in range(len(vectors))]
    return struct.pack(f"<BBBi{len(offsets)}I", 0, 0, 3, len(values), *offsets) + b"".join(vectors)


def encode(values, physical, encoding):
    if encoding == RLE:
        return counted(hybrid(values, 1))
    if physical == BOOLEAN:
        return pack(values, 1)
    if encoding == DELTA:
        return deltas(values, 32 if physical == INT32 else 64)
    if encoding == ALP:
        return alp(values, FORMATS[physical])
    stored = [struct.pack(FORMATS[physical], x) for x in values] if physical in FORMATS else values
    stored = [x.encode() if isinstance(x, str) else x for x in stored]
    if encoding == DELTA_LENGTH:
        return deltas([len(x) for x in stored]) + b"".join(stored)
    if encoding == DELTA_BYTES:
        shared = [len(os.path.commonprefix(pair)) for pair in zip([b"", *stored], stored)]
        return deltas(shared) + encode([x[n:] for x, n in zip(stored, shared)], BYTES, DELTA_LENGTH)
    if encoding == SPLIT:
        return b"".join(map(bytes, zip(*stored)))
    return b"".join(map(counted, stored) if physical == BYTES else stored)


# Each of these makes a valid stream of nothing but literal bytes.

def snappy(data):
    return varint(len(data)) + (b"\xfc" + struct.pack("<I", len(data) - 1) + data if data else b"")


def lz4(data):
    more = len(data) - 15
    return (bytes([len(data) << 4]) if more < 0 else b"\xf0" + b"\xff" * (more // 255) + bytes([more % 255])) + data


def hadoop_lz4(data):
    def frame(*blocks):
        return struct.pack(">I", sum(map(len, blocks))) + b"".join(struct.pack(">I", len(lz4(x))) + lz4(x) for x in blocks if x)
    return frame(data[:1]) + frame(data[1:3], data[3:])


def zstd(data):
    return b"\x28\xb5\x2f\xfd\x00\x38" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def brotli(data):
    return (len(data) - 1 << 4 | 1 << 20).to_bytes(3, "little") + data + b"\3" if data else b"\6"


CODECS = {
    "none": (0, bytes), "snappy": (1, snappy), "gzip": (2, lambda data: gzip.compress(data[:3]) + gzip.compress(data[3:])),
    "brotli": (4, brotli), "hadoop_lz4": (5, hadoop_lz4), "unframed_lz4": (5, lz4), "zstd": (6, zstd), "lz4": (7, lz4),
}


def element(name, repetition=OPTIONAL, children=None, physical=None, converted=None, logical=None, length=None, scale=None):
    precision = None if scale is None else 9
    return {1: physical, 2: length, 3: repetition, 4: name, 5: children, 6: converted, 7: scale, 8: precision, 10: logical}


@dataclass
class Column:
    """A leaf, with the groups that open just before it. A row is a list of (repetition, definition, value)."""
    schema: list
    rows: list
    max_definition: int = 1
    max_repetition: int = 0
    encodings: tuple = (PLAIN,)  # of its pages in turn; the last goes on
    metadata: dict = field(default_factory=dict)  # these replace fields of each chunk, and of each data page's header
    header: dict = field(default_factory=dict)
    chunk: dict = field(default_factory=dict)


def flat(name, physical, values, *encodings, repetition=OPTIONAL, **annotations):
    rows = [[(0, int(value is not None) * repetition, value)] for value in values]
    return Column([element(name, repetition, physical=physical, **annotations)], rows, repetition, 0, encodings or (PLAIN,))


def list_rows(lists, item, highest):
    """`item` is the least definition level of an item."""
    def row(items):
        if not items:
            return [(0, item - 1 - (items is None), None)]
        return [(min(i, 1), item if x is None else highest, x) for i, x in enumerate(items)]
    return [row(items) for items in lists]


def lists(name, physical, values, *encodings):
    schema = [element(name, children=1, converted=3), element("list", REPEATED, 1), element("element", physical=physical)]
    return Column(schema, list_rows(values, 2, 3), 3, 1, encodings or (PLAIN,))


@dataclass
class Writer:
    version: int = 1
    codec: str = "none"
    group_rows: int = 1 << 40
    page_values: int = 1 << 40
    statistics: bool = True
    crc: bool = False
    bit_packed_levels: bool = False
    compress_values: bool = True  # in pages of the second version
    empty_pages: bool = False
    dictionary_offset: str = "given"  # or "zero", or "missing", which also leaves its header out of the chunk's size
    footer: dict = field(default_factory=dict)

    def page(self, kind, fields, levels, body, compress=True):
        stored = levels + (CODECS[self.codec][1](body) if compress and body else body)
        crc = struct.unpack("<i", struct.pack("<I", zlib.crc32(stored)))[0] if self.crc else None
        return thrift({1: kind, 2: len(levels + body), 3: len(stored), 4: crc, **fields})[1], stored

    def levels(self, levels, highest):
        width = highest.bit_length()
        if highest == 0 or self.version == 2:
            return hybrid(levels, width) if highest else b""
        if not self.bit_packed_levels:
            return counted(hybrid(levels, width))
        bits = "".join(f"{level:0{width}b}" for level in levels)
        return bytes(int(bits[i:i + 8].ljust(8, "0"), 2) for i in range(0, len(bits), 8))

    def data_page(self, column, items, encoding, codes):
        values = [value for _, _, value in items if value is not None]
        if encoding in (PLAIN_DICTIONARY, RLE_DICTIONARY):
            width = max(len(codes) - 1, 0).bit_length()
            body = bytes([width]) + hybrid([codes[x] for x in values], width) if values else b""
        else:
            body = encode(values, column.schema[-1][1], encoding)
        repetitions = self.levels([item[0] for item in items], column.max_repetition)
        definitions = self.levels([item[1] for item in items], column.max_definition)
        if self.version == 1:
            packing = BIT_PACKED if self.bit_packed_levels else RLE
            fields = {5: {1: len(items), 2: encoding, 3: packing, 4: packing}, **column.header}
            return self.page(0, fields, b"", repetitions + definitions + body)
        fields = {1: len(items), 2: len(items) - len(values), 3: sum(item[0] == 0 for item in items), 4: encoding,
                  5: len(definitions), 6: len(repetitions), 7: None if self.compress_values else False}
        return self.page(3, {8: fields, **column.header}, repetitions + definitions, body, self.compress_values)

    def chunk(self, column, rows, offset):
        items = [item for row in rows for item in row]
        physical, header, dictionary, codes = column.schema[-1][1], b"", b"", {}
        if column.encodings[0] in (PLAIN_DICTIONARY, RLE_DICTIONARY):
            codes = {x: i for i, x in enumerate(dict.fromkeys(x for _, _, x in items if x is not None))}
            fields = {7: {1: len(codes), 2: column.encodings[0] % RLE_DICTIONARY}}
            header, dictionary = self.page(2, fields, b"", encode(list(codes), physical, PLAIN))
        data = header + dictionary
        metadata = {9: I64(offset + len(data)), 11: I64(offset) if data else None}
        if self.dictionary_offset != "given":
            metadata = {9: I64(offset), 11: I64(0) if self.dictionary_offset == "zero" else None}
        for number, first in enumerate(range(0, len(items), self.page_values)):
            encoding = column.encodings[min(number, len(column.encodings) - 1)]
            if self.empty_pages:
                data += b"".join(self.data_page(column, [], encoding, codes))
            data += b"".join(self.data_page(column, items[first:first + self.page_values], encoding, codes))
        size = I64(len(data) - len(header) * (self.dictionary_offset == "missing"))
        statistics = {3: I64(sum(x is None for _, _, x in items))} if self.statistics else None
        metadata |= {1: physical, 2: list(column.encodings), 3: [part[4] for part in column.schema], 4: CODECS[self.codec][0],
                     5: I64(len(items)), 6: size, 7: size, 12: statistics, **column.metadata}
        return data, {2: I64(0), 3: metadata, **column.chunk}

    def write(self, *columns):
        content, groups, height = b"PAR1", [], len(columns[0].rows)
        for first in range(0, height, self.group_rows):
            chunks = []
            for column in columns:
                data, chunk = self.chunk(column, column.rows[first:first + self.group_rows], len(content))
                content += data
                chunks.append(chunk)
            groups.append({1: chunks, 2: I64(0), 3: I64(min(self.group_rows, height - first))})
        schema = [part for column in columns for part in column.schema]
        root = element("schema", None, len(schema) - sum(part[5] or 0 for part in schema))
        return with_footer(content, {1: 1, 2: [root, *schema], 3: I64(height), 4: groups, **self.footer})


def with_footer(content, fields):
    footer = thrift(fields)[1]
    return content + footer + struct.pack("<I", len(footer)) + b"PAR1"


def flatbuffer(value):
    """The offset of the value, and its bytes. A dict is a table, by the ids of its fields, and a list is a vector of
    tables. Each field has four bytes, and what it points to comes after it."""
    if isinstance(value, list):
        start, head, items = 0, struct.pack("<I", len(value)), value
    else:
        slots = [4 + 4 * list(value).index(i) if i in value else 0 for i in range(max(value, default=-1) + 1)]
        start, items = 4 + 2 * len(slots), list(value.values())
        head = struct.pack(f"<{2 + len(slots)}Hi", start, 4 + 4 * len(items), *slots, start)
    rest = b""
    for i, item in enumerate(items):
        if not isinstance(item, int):
            offset, data = flatbuffer(item)
            item = 4 * (len(items) - i) + len(rest) + offset
            rest += data
        head += struct.pack("<I", item)
    return start, head + rest


def arrow_message(fields):
    start, data = flatbuffer({0: 4, 1: 1, 2: {1: fields}})
    return struct.pack("<iII", -1, 4 + len(data), 4 + start) + data


def with_arrow_schema(message, *columns):
    pairs = [{1: "pandas", 2: "{}"}, {1: "ARROW:schema", 2: base64.b64encode(message)}]
    return Writer(footer={5: pairs}).write(*columns)
