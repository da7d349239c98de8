"""tf.data's side of `histogram`."""

from typing import Any

import tensorflow as tf
from peer import Inputs, Work, serve


def tally(counts: Any, which: Any) -> tuple[Any, Any]:
    counts = tf.tensor_scatter_nd_add(counts, [[which]], tf.ones([1], tf.int64))
    return counts, counts[which]


def histogram(d: Inputs) -> Work:
    seen = tf.data.Dataset.from_tensor_slices(d["ids"]).scan(tf.zeros([16], tf.int64), tally)
    return lambda: seen.reduce(tf.constant(0, tf.int64), lambda total, count: total + count)


if __name__ == "__main__":
    serve({"histogram": histogram}, tf.constant)
