import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl
import pytest

import extval
from extval.evidence import store

# It writes more than SQLite's cache holds, so that part of the change has reached the file.
STALLED_WRITER = """
import sys
from pathlib import Path
from extval.evidence import fields, store
with store.opened(Path(sys.argv[1]), write=True) as registry:
    registry.put(fields.MODELS, [{"model_id": name, "notes": "x" * 9000} for name in ["A", *map(str, range(900))]])
    print("written", flush=True)
    input()
"""


def models(*ids):
    return pl.DataFrame({"model_id": ids, "name": ids})


def test_a_killed_write_loses_nothing(registry):
    before, size = store.read(registry.path), registry.path.stat().st_size
    command = [sys.executable, "-c", STALLED_WRITER, registry.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer:
        assert writer.stdout.readline() == "written\n"
        assert registry.path.stat().st_size > 10 * size
        writer.kill()
    assert store.read(registry.path) == before
    assert registry.import_(models("C")).added == {"models": 1}


def test_writers_at_once_lose_nothing_and_add_nothing_twice(tmp_path):
    def write(number):
        return extval.registry(tmp_path / "new.sqlite").import_(models("shared", *(f"{number}-{i}" for i in range(50))))

    with ThreadPoolExecutor(6) as pool:
        added = [changes.added["models"] for changes in pool.map(write, range(6))]
    assert sorted(added) == [50] * 5 + [51]
    assert extval.registry(tmp_path / "new.sqlite").models.height == 301


def test_a_writer_that_waits_too_long_says_why(registry, monkeypatch):
    monkeypatch.setattr(store, "WAIT_SECONDS", 0.05)
    with store.opened(registry.path, write=True):
        with pytest.raises(extval.ExtvalError, match="Another program is writing"):
            registry.import_(models("C"))
        assert registry.models.height == 2


@pytest.mark.parametrize(("pragma", "message"), [("user_version = 3", "format 3"), ("application_id = 0", "another")])
def test_another_format_or_program_is_left_alone(registry, pragma, message):
    with closing(sqlite3.connect(registry.path)) as connection:
        connection.execute(f"PRAGMA {pragma}")
    before = registry.path.read_bytes()
    with pytest.raises(extval.ExtvalError, match=message):
        registry.import_(models("C"))
    assert registry.path.read_bytes() == before


def test_a_table_given_as_the_registry_is_left_alone(cli, tmp_path):
    table = tmp_path / "models.csv"
    table.write_text("model_id,name\nA,Model A\n")
    run = cli("registry", "import", table, table)
    assert (run.exit_code, table.read_text()) == (2, "model_id,name\nA,Model A\n")
    assert "registry's file comes first" in run.output


def test_reading_makes_no_file(cli, tmp_path):
    assert "There is no registry" in cli("registry", "search", tmp_path / "typo.sqlite").output
    assert not any(tmp_path.iterdir())


def test_any_file_name_serves(tmp_path):
    path = tmp_path / "new folder" / "100% #1 é.sqlite"
    extval.registry(path).import_(models("A"))
    assert list(path.parent.iterdir()) == [path]
