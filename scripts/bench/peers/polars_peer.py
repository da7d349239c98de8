"""Polars' side of `csv`."""

import polars
from peer import Inputs, Work, serve


def column_means(d: Inputs) -> Work:
    return lambda: polars.read_csv(d["file"], has_header=False).mean().row(0)


if __name__ == "__main__":
    serve({"csv": column_means}, polars.Series)
