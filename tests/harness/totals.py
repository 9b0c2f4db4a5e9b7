"""Long histories, written straight into the tables that docs/report.md describes."""

import contextlib
import sqlite3
from datetime import datetime

LEVELS = {"minutes": 60, "quarters": 900, "hours": 3600, "days": 86400}
FIGURES = ("gpu_mj", "cpu_mj", "gpu_ms", "held_ms", "unread_ms", "cost_nano", "co2e_ug")

# fmt: off
HOSTILE = (
    "=cmd|' /C calc'!A0", " +1+1", "-2,3", '@SUM(1);"x"', "＝1+1", "a\r\n=1+1", "\t=1+1",
    "<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "</title></svg><b id=out>",
    "</style><link rel=stylesheet href=x.css>", "&lt;i&gt; &#60; <!--", "' autofocus x='",
    "\x1b]0;title\x07\x1b[2J", "\u202egnp.exe", "%s%n", "w" * 3000,
)
# fmt: on


def unix(text):
    return int(datetime.fromisoformat(text).timestamp())


class History:
    """Empties a recording's totals, for use() and watch() to fill."""

    def __init__(self, path):
        self.path = path
        self.sql(*(f"DELETE FROM {table}" for table in (*LEVELS, "accounts", "stretches")))

    @contextlib.contextmanager
    def connection(self):
        with contextlib.closing(sqlite3.connect(self.path)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            yield db

    def sql(self, *statements):
        with self.connection() as db:
            return [db.execute(statement).fetchall() for statement in statements][-1]

    def watch(self, since, until, **columns):
        """Says that this time was recorded."""
        row = {"from_ms": unix(since) * 1000, "to_ms": unix(until) * 1000, "host": "node7"}
        row |= {"follows": "not_recording", "devices": 1, "simulated": 0, "currency": ""}
        with self.connection() as db:
            _insert(db, "stretches", row | {"has_price": 0, "has_carbon": 0} | columns)

    def use(self, since, until, part="process", device="gpu0", **columns):
        """A new account, which has those FIGURES in each minute. The other columns describe it."""
        figures = [columns.pop(name, None) for name in FIGURES]
        starts = range(unix(since), unix(until), 60)
        sums = ", ".join(f"sum({name})" for name in FIGURES)
        with self.connection() as db:
            account = _insert(
                db, "accounts", {"part": part, "device": device, "digest": 0} | columns
            )
            db.executemany(
                "INSERT INTO minutes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                ((start, account, *figures) for start in starts),
            )
            for table in ("quarters", "hours", "days"):
                db.execute(
                    f"INSERT INTO {table} SELECT start - start % ?, account, {sums} FROM minutes "
                    "WHERE start BETWEEN ? AND ? AND account = ? GROUP BY 1",
                    (LEVELS[table], starts[0], starts[-1], account),
                )

    def gpu(self, since, until, index=0, idle_w=50, rest_w=10, **columns):
        """The part of a GPU that is nobody's."""
        self.use(since, until, "idle", f"gpu{index}", gpu_mj=idle_w * 60_000, **columns)
        self.use(since, until, "unattributed", f"gpu{index}", gpu_mj=rest_w * 60_000)

    def add_hostile(self, since, until):
        self.watch(since, until, host="<i>h\x1b[2J", has_price=1, currency="=<b>\x1b[m")
        self.gpu(since, until, name="</small><b id=out>", cost_nano=10**6)
        for rank, text in enumerate(HOSTILE):
            names = dict.fromkeys(("user", "job", "container", "command"), text)
            self.use(
                since, until, gpu_mj=10**6 * (99 - rank), gpu_ms=1000, cost_nano=10**6, **names
            )


def _insert(db, table, row):
    marks = ", ".join("?" * len(row))
    statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})"
    return db.execute(statement, tuple(row.values())).lastrowid
