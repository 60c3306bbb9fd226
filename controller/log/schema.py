"""The tables, the same in SQLite and PostgreSQL. A change here needs a revision in `migrations`.

Items are stored in blocks: consecutive items of one session, lot, grading and minute. A block's tallies are
both its rollup and its index. Each transaction takes the next `revision` and stamps the rows that it changes,
which is how the forwarder finds them.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, Double, Integer, LargeBinary, SmallInteger, Text

BLOCK_ITEMS = 20_000
"""An item's id is its block's id times this, plus its place in the block."""
MINUTE_MS = 60_000

SCALES = {
    "length_mm": 100,
    "width_mm": 100,
    "diameter_mm": 100,
    "elongation": 1000,
    "roundness": 10_000,
    "hue_deg": 100,
    "chroma": 100,
    "lightness": 100,
    "lobes": 100,
    "bare_tip": 10_000,
    "confidence": 10_000,
    "position_mm": 10,
    "across_mm": 10,
}
"""These are stored as whole numbers, times their scale: two bytes where a float takes eight."""

_Id = BigInteger().with_variant(Integer, "sqlite")  # only INTEGER makes the key SQLite's own row id
_Json = sa.JSON(none_as_null=True)
metadata = sa.MetaData()


def _key(name: str, kind: Any, serial: bool = False) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=serial)


def _given(name: str, kind: Any, index: bool = False) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, index=index)


def _revision() -> sa.Column[Any]:
    return _given("revision", BigInteger, index=True)


counters = sa.Table("counters", metadata, _key("name", Text), _given("value", BigInteger))

sessions = sa.Table(
    "sessions",
    metadata,
    _key("uid", Text),
    _given("line", Text),
    _given("simulated", Boolean),
    _given("started_ms", BigInteger),
    _given("heard_ms", BigInteger),
    _given("ended", Boolean),
    sa.Column("plc_boot", BigInteger),
    _given("counts_per_mm", Double),
    _given("last_batch", BigInteger),
    _revision(),
)

lots = sa.Table(
    "lots",
    metadata,
    _key("uid", Text),
    _given("line", Text),
    _given("label", Text),
    _given("grower", Text),
    _given("note", Text),
    _given("started_ms", BigInteger, index=True),
    sa.Column("ended_ms", BigInteger),
    _revision(),
)

# The ids of gradings, decisions and fates are hashes of their content, so every line agrees on them.
gradings = sa.Table(
    "gradings",
    metadata,
    _key("id", _Id),
    _given("recipe_name", Text),
    _given("recipe_version", Text),
    _given("recipe_text", Text),
    sa.Column("model_name", Text),
    sa.Column("model_version", Text),
    _given("attributes", _Json),
    _given("outlets", _Json),
    _revision(),
)

decisions = sa.Table(
    "decisions",
    metadata,
    _key("id", _Id),
    _given("classes", _Json),
    sa.Column("class_name", Text),
    sa.Column("doubt", Text),
    sa.Column("rule", Text),
    _given("outlet", Text),
    _given("outlet_kind", Text),
    _revision(),
)

fates = sa.Table(
    "fates",
    metadata,
    _key("id", _Id),
    _given("outcome", Text),
    sa.Column("landed", Text),
    sa.Column("landed_kind", Text),
    _revision(),
)

blocks = sa.Table(
    "blocks",
    metadata,
    _key("id", _Id, serial=True),
    _given("session_uid", Text),
    _given("first_number", BigInteger),
    _given("size", Integer),
    _given("minute_ms", BigInteger, index=True),
    sa.Column("lot_uid", Text, index=True),
    _given("grading_id", BigInteger),
    _given("pruned", Boolean),
    _revision(),
    sa.Index("ix_blocks_numbers", "session_uid", "first_number", unique=True),
)

item_rows = sa.Table(
    "item_rows",
    metadata,
    _key("id", _Id),
    _given("decision_id", BigInteger),
    _given("fate_id", BigInteger),
    _given("lane", SmallInteger),
    _given("time_ms", BigInteger),
    *(
        sa.Column(f"{name}_x{scale}", BigInteger if name == "position_mm" else Integer, key=name)
        for name, scale in SCALES.items()
    ),
    _given("camera", SmallInteger),
    _given("frame", BigInteger),
    _given("views", SmallInteger),
    _given("scores", LargeBinary),  # 16 bits a class, little-endian, scaled as the confidence is
    _given("revision", BigInteger),
)

tallies = sa.Table(
    "tallies",
    metadata,
    _key("block_id", BigInteger),
    _key("facet", SmallInteger),
    _key("bin", BigInteger),
    _given("total", Integer),
    _given("saleable", Integer),
    _given("waste", Integer),
    _given("recirculated", Integer),
    # For searches: a bit for each of the bin's hundred values that occurs, and where in the block it does.
    _given("seen_low", BigInteger),
    _given("seen_high", BigInteger),
    _given("first", Integer),
    _given("last", Integer),
    sqlite_with_rowid=False,
)

coverage = sa.Table(
    "coverage",
    metadata,
    _key("camera", SmallInteger),
    _given("session_uid", Text),
    _given("to_mm", Double),
    _given("time_ms", BigInteger),
    _given("speed_mm_s", Double),
)

gaps = sa.Table(
    "gaps",
    metadata,
    _key("uid", Text),
    _given("line", Text),
    _given("camera", SmallInteger),
    _given("from_session", Text),
    _given("from_mm", Double),
    _given("from_ms", BigInteger),
    _given("to_session", Text),
    _given("to_mm", Double),
    _given("to_ms", BigInteger, index=True),
    _given("length_mm", Double),
    _given("estimated", Boolean),
    _revision(),
)

states = sa.Table(
    "states",
    metadata,
    _key("uid", Text),
    _given("line", Text),
    _given("session_uid", Text),
    _given("state", Text),
    _given("reason", Text),
    _given("from_ms", BigInteger),
    sa.Column("to_ms", BigInteger, index=True),
    _revision(),
)

alarms = sa.Table(
    "alarms",
    metadata,
    _key("uid", Text),
    _given("line", Text),
    _given("code", Text),
    _given("priority", Text),
    _given("title", Text),
    _given("cause", Text),
    _given("action", Text),
    _given("raised_ms", BigInteger, index=True),
    sa.Column("cleared_ms", BigInteger),
    sa.Column("acknowledged_ms", BigInteger),
    sa.Column("acknowledged_by", Text),
    _revision(),
)

pictures = sa.Table(
    "pictures",
    metadata,
    _key("item_id", _Id),
    _given("review_rank", SmallInteger, index=True),
    _given("jpeg", LargeBinary),
)

labels = sa.Table(
    "labels",
    metadata,
    _key("item_id", _Id),
    sa.Column("classes", _Json),  # null once it is taken back
    _given("labelled_by", Text),
    _given("labelled_ms", BigInteger),
    _revision(),
)

audits = sa.Table(
    "audits",
    metadata,
    _key("uid", Text),
    _given("lot_uid", Text, index=True),
    _given("outlet", Text),
    _given("kind", Text),
    _given("drawn_by", Text),
    _given("drawn_ms", BigInteger),
    _revision(),
)

audited = sa.Table(
    "audited", metadata, _key("item_id", _Id), _given("audit_uid", Text, index=True), _revision()
)

recipes = sa.Table(
    "recipes",
    metadata,
    _key("id", _Id, serial=True),
    _given("name", Text, index=True),
    _given("version", Text),
    _given("text", Text),
    _given("saved_ms", BigInteger),
    sa.Column("saved_by", Text),
)

users = sa.Table(
    "users",
    metadata,
    _key("name", Text),
    _given("role", Text),
    _given("password_hash", Text),
    _given("created_ms", BigInteger),
)

tokens = sa.Table(
    "tokens",
    metadata,
    _key("name", Text),
    sa.Column("digest", Text, nullable=False, unique=True),
    _given("role", Text),
    _given("created_by", Text),
    _given("created_ms", BigInteger),
    sa.Column("expires_ms", BigInteger),
)

trail = sa.Table(
    "trail",
    metadata,
    _key("id", _Id, serial=True),
    sa.Column("uid", Text, nullable=False, unique=True),
    _given("time_ms", BigInteger),
    sa.Column("who", Text, nullable=False, key="by"),
    _given("action", Text),
    _given("subject", Text),
    sa.Column("before", Text),
    sa.Column("after", Text),
)
