"""Keeps a SQLite table `members(id, component)` equal to a graph's components.

    python3 examples/mirror_to_sqlite.py http://127.0.0.1:7070/v1/graphs/payments mirror.db

Each message is applied in one transaction together with its cursor, so this program and the server
can both stop at any moment. A token is read from ANABRANCH_TOKEN.
"""

import json
import os
import sqlite3
import sys
import time
from collections.abc import Iterator
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

Message = dict[str, Any]

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS members (id TEXT PRIMARY KEY, component TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS members_by_component ON members (component);
CREATE TABLE IF NOT EXISTS position (seq INTEGER NOT NULL, cursor TEXT NOT NULL);
CREATE TEMP TABLE renames (old TEXT PRIMARY KEY, new TEXT NOT NULL);
"""

# One statement, because a message's renames apply all at once: two labels can swap.
RENAME = """
UPDATE members SET component = (SELECT new FROM renames WHERE old = component)
WHERE component IN (SELECT old FROM renames)
"""


def messages(graph_url: str, cursor: str | None) -> Iterator[Message]:
    """Yields whole messages, their parts joined, until the connection ends."""
    request = Request(f"{graph_url}/changes?topics=members")
    if cursor:
        request.add_header("Last-Event-ID", cursor)
    if token := os.environ.get("ANABRANCH_TOKEN"):
        request.add_header("Authorization", f"Bearer {token}")
    whole: Message = {}
    # A heartbeat comes every 15 s, so a longer silence means that the connection is dead.
    with urlopen(request, timeout=45) as events:
        for line in events:
            if line.startswith(b"data:") and line.endswith(b"\n"):
                for key, value in json.loads(line.removeprefix(b"data:")).items():
                    if isinstance(value, list):
                        whole.setdefault(key, []).extend(value)
                    else:
                        whole[key] = value
                if not whole.get("more"):
                    yield whole
                    whole = {}


def apply(db: sqlite3.Connection, message: Message) -> None:
    with db:
        if message["type"] == "snapshot":
            db.execute("DELETE FROM members")
        db.executemany("INSERT INTO renames VALUES (?, ?)", message.get("renames", []))
        db.execute(RENAME)
        db.execute("DELETE FROM renames")
        for vertex, label in message.get("members", []):
            if label is None:
                db.execute("DELETE FROM members WHERE id = ?", (vertex,))
            else:
                db.execute("REPLACE INTO members VALUES (?, ?)", (vertex, label))
        db.execute("DELETE FROM position")
        db.execute("INSERT INTO position VALUES (:seq, :cursor)", message)


def main(graph_url: str, path: str) -> None:
    db = sqlite3.connect(path)
    db.executescript(SCHEMA)
    while True:
        (cursor,) = db.execute("SELECT max(cursor) FROM position").fetchone()
        try:
            for message in messages(graph_url.rstrip("/"), cursor):
                if message["type"] in ("snapshot", "changes", "heartbeat"):
                    apply(db, message)
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code < 500 and error.code != 429:
                sys.exit(f"{error}: {error.read().decode(errors='replace')}")
            print(f"{error}; reconnecting", file=sys.stderr)
        time.sleep(1)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
