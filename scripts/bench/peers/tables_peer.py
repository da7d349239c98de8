"""The peers' sides of `tables`: `python tables_peer.py PEER FOLDER QUERY`. It answers as tables.tsl."""

import json
import sys
from typing import Any

from peer import timed

FROM_FILE = ("read", "scan")
SQL = {
    "total": "select shop, sum(price) v from t group by all",
    "pairs": "select shop, day, avg(price) v from t group by all",
    "spread": "select item, max(price) - min(price) v from t group by all",
    "p95": "select customer, quantile_cont(price, 0.95) v from t group by all",
    "centre": "select *, abs(price - avg(price) over (partition by customer)) v from t",
    "running": "select *, sum(price) over (partition by customer order by rowid rows unbounded preceding) v from t",
    "top": "select customer, unnest(max(price, 3)) v from t group by customer",
    "join": "select * from t join items using (item)",
    "sort": "select * exclude price, price v from t order by shop, v",
    "filter": "select * exclude price, price v from t where price > 40 and shop != 'shop-3'",
    "read": "select * exclude price, price v from t",
    "scan": "select shop, sum(price) v from t group by all",
}


def with_polars(sales: str, items: str, name: str) -> dict[str, Any]:
    import polars

    price = polars.col("price")
    t, other = (None if name in FROM_FILE else polars.read_parquet(file) for file in (sales, items))
    queries: dict[str, Any] = {
        "total": lambda t: t.group_by("shop").agg(v=price.sum()),
        "pairs": lambda t: t.group_by("shop", "day").agg(v=price.mean()),
        "spread": lambda t: t.group_by("item").agg(v=price.max() - price.min()),
        "p95": lambda t: t.group_by("customer").agg(v=price.quantile(0.95, "linear")),
        "centre": lambda t: t.with_columns(v=(price - price.mean().over("customer")).abs()),
        "running": lambda t: t.with_columns(v=price.cum_sum().over("customer")),
        "top": lambda t: t.group_by("customer").agg(v=price.top_k(3)).explode("v"),
        "join": lambda t: t.join(other, "item"),
        "sort": lambda t: t.rename({"price": "v"}).sort("shop", "v"),
        "filter": lambda t: t.filter(price > 40, polars.col("shop") != "shop-3").rename({"price": "v"}),
        "read": lambda _: polars.read_parquet(sales).rename({"price": "v"}),
        "scan": lambda _: polars.scan_parquet(sales).group_by("shop").agg(v=price.sum()).collect(),
    }
    times, result = timed(lambda: queries[name](t), 3)
    return times | {"answer": [result["v"].sum(), len(result)]}


def with_duckdb(sales: str, items: str, name: str) -> dict[str, Any]:
    import duckdb

    database = duckdb.connect()
    database.execute("set enable_progress_bar = false")
    database.execute(f"create {'view' if name in FROM_FILE else 'table'} t as from '{sales}'")
    database.execute(f"create table items as from '{items}'")
    times, _ = timed(lambda: database.execute("create or replace temp table result as " + SQL[name]), 3)
    return times | {"answer": database.execute("select sum(v), count(*) from result").fetchone()}


if __name__ == "__main__":
    peer, folder, query = sys.argv[1:]
    side = {"polars": with_polars, "duckdb": with_duckdb}[peer]
    print(json.dumps(side(f"{folder}/sales.parquet", f"{folder}/items.parquet", query)))
