"""The verbs as plain loops. A table is its names and a list of rows, and a gap is None."""
from dataclasses import dataclass


@dataclass
class Table:
    names: list
    rows: list

    def __getitem__(self, name):
        return [row[name] for row in self.rows]

    def __len__(self):
        return len(self.rows)

    def having(self, rows):
        return Table(self.names, list(rows))


def key_of(row, keys):
    return tuple(row[key] for key in keys)


def sort_by(t, keys, descending):
    rows = t.rows
    for key, down in reversed(list(zip(keys, descending))):
        present = [row for row in rows if row[key] is not None]
        rows = sorted(present, key=lambda row, key=key: row[key], reverse=down) + [r for r in rows if r[key] is None]
    return t.having(rows)


def groups(t, keys):
    """The rows of each group, in order of first appearance."""
    found = {}
    for row in t.rows:
        found.setdefault(key_of(row, keys), []).append(row)
    return found


def distinct(t, keys):
    return t.having(rows[0] for rows in groups(t, keys).values())


def count_by(t, keys):
    counted = [{**dict(zip(keys, key)), "count": len(rows)} for key, rows in groups(t, keys).items()]
    return Table([*keys, "count"], sorted(counted, key=lambda row: -row["count"]))


def group(t, keys, f):
    """`f` gives a value, or a list of them, which is the column `v`."""
    members = groups(t, keys)
    rows = []
    for first in sort_by(distinct(t, keys), keys, [False] * len(keys)).rows:
        values = f(t.having(members[key_of(first, keys)]))
        for value in values if isinstance(values, list) else [values]:
            rows.append({**{key: first[key] for key in keys}, "v": value})
    return Table([*keys, "v"], rows)


def within(t, keys, f):
    results = {}
    for key, rows in groups(t, keys).items():
        values = f(t.having(rows))
        results[key] = iter(values if isinstance(values, list) else [values] * len(rows))
    return Table([*t.names, "v"], [{**row, "v": next(results[key_of(row, keys)])} for row in t.rows])


def joined(a, b, keys, pairs):
    """The table of pairs of rows, either of which may be None."""
    others = {name: name + "_2" if name in a.names else name for name in b.names if name not in keys}
    rows = []
    for left, right in pairs:
        ours = left or {name: right[name] if name in keys else None for name in a.names}
        rows.append({**ours, **{new: right and right[name] for name, new in others.items()}})
    return Table([*a.names, *others.values()], rows)


def join(a, b, keys, how):
    partners = {key: rows for key, rows in groups(b, keys).items() if None not in key}
    if how in ("semi", "anti"):
        return a.having(row for row in a.rows if (key_of(row, keys) in partners) == (how == "semi"))
    unmatched = [] if how == "inner" else [None]
    pairs = [(row, partner) for row in a.rows for partner in partners.get(key_of(row, keys), unmatched)]
    if how == "outer":
        pairs += [(None, row) for row in join(b, a, keys, "anti").rows]
    return joined(a, b, keys, pairs)


def join_asof(a, b, on, by):
    pairs = []
    for row in a.rows:
        best = None
        for other in b.rows:
            if None in key_of(row, [on, *by]) or other[on] is None or key_of(row, by) != key_of(other, by):
                continue
            if other[on] <= row[on] and (best is None or other[on] >= best[on]):
                best = other
        pairs.append((row, best))
    return joined(a, b, [on, *by], pairs)


def concat(a, b):
    names = a.names + [name for name in b.names if name not in a.names]
    return Table(names, [{name: row.get(name) for name in names} for row in a.rows + b.rows])


def pivot(t, index, column, values):
    """For a `column` of integers."""
    cells = {(row[index], row[column]): row[values] for row in t.rows}
    headings = sorted(set(t[column]))
    labels = sort_by(distinct(t, [index]), [index], [False])[index]
    rows = [{index: label, **{str(heading): cells.get((label, heading)) for heading in headings}} for label in labels]
    return Table([index, *map(str, headings)], rows)


def melt(t, keep, melted):
    rows = [{keep: row[keep], "name": name, "value": row[name]} for name in melted for row in t.rows]
    return Table([keep, "name", "value"], rows)
