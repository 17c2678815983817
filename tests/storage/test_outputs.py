import errno
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from odpipe.errors import StoreError
from odpipe.storage.outputs import Output


@pytest.fixture
def output(tmp_path):
    return Output(tmp_path / "store", "group/one", ("odpipe.metrics",), {"source": "1"}, {"year": 2018})


def writes(**files):
    def build(staging):
        for name, text in files.items():
            (staging / name).write_text(text)
        return {"count": len(files)}

    return build


def alter_unseen(path):
    before = path.stat()
    path.write_text("2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def never(staging):
    raise AssertionError("rebuilt a fresh output")


def test_a_fresh_output_is_not_rebuilt_even_in_a_copy(output, tmp_path):
    assert output.freshness() == "missing"
    output.ensure(writes(a="1"))
    shutil.copytree(output.root, tmp_path / "copy", copy_function=shutil.copyfile)
    assert replace(output, root=tmp_path / "copy").ensure(never).details == {"count": 1}


@pytest.mark.parametrize(
    "change", [{"inputs": {"source": "2"}}, {"settings": {"year": 2019}}, {"code": ("odpipe.area",)}]
)
def test_inputs_settings_and_code_make_it_stale(output, change):
    output.ensure(writes(a="1", b="2"))
    changed = replace(output, **change)
    assert changed.freshness() == "stale"
    changed.ensure(writes(a="3"))
    assert (output.root / "a").read_text() == "3"
    assert not (output.root / "b").exists()


@pytest.mark.parametrize(
    "damage", [lambda path: path.unlink(), lambda path: path.write_text("2"), alter_unseen]
)
def test_a_deleted_or_altered_file_makes_it_stale(output, damage):
    output.ensure(writes(a="1", b="1"))
    time.sleep(0.02)
    damage(output.root / "a")
    assert output.freshness() == "stale"


def test_a_full_disk_gets_a_message_and_loses_nothing(output):
    output.ensure(writes(a="1"))

    def fill(staging):
        (staging / "a").write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(StoreError, match="the disk is full"):
        replace(output, inputs={}).ensure(fill)
    assert (output.freshness(), (output.root / "a").read_text()) == ("built", "1")
    assert not list((output.root / ".staging").iterdir())


def test_two_builders_share_one_build(output):
    builds = []

    def slow(staging):
        builds.append(staging)
        time.sleep(0.2)
        return writes(a="1")(staging)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(output.ensure, [slow, slow])
    assert (len(builds), first.version) == (1, second.version)


def test_a_killed_builder_frees_its_lock_and_leaves_no_file(output):
    script = f"""
import os, pathlib
from odpipe.storage.outputs import Output
def build(staging):
    (staging / "half").write_text("x")
    os.kill(os.getpid(), 9)
Output(pathlib.Path({str(output.root)!r}), "group/one", ()).ensure(build)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    # Any build sweeps up, since the killed one may never run again.
    assert list(replace(output, name="other").ensure(writes(b="1")).files) == ["b"]
    assert not list((output.root / ".staging").iterdir())
    assert list(output.ensure(writes(a="1")).files) == ["a"]


def test_a_build_does_not_sweep_up_one_that_runs(output):
    def outer(staging):
        writes(a="1")(staging)
        replace(output, name="other").ensure(writes(b="1"))
        return {}

    assert list(output.ensure(outer).files) == ["a"]


def test_an_output_whose_files_are_all_deleted_is_missing(output):
    output.ensure(writes(a="1"))
    (output.root / "a").unlink()
    assert output.freshness() == "missing"


@pytest.mark.parametrize(
    "damage",
    [
        lambda _: b"",
        lambda text: bytes(len(text)),
        lambda text: text[:40],
        lambda _: b"\xff\xfe[",
        lambda _: b"[]",
        lambda text: json.dumps(json.loads(text) | {"files": {"a": [1]}}).encode(),
        lambda text: json.dumps(json.loads(text) | {"recipe": {}}).encode(),
    ],
)
def test_a_damaged_receipt_heals(output, damage):
    output.ensure(writes(a="1"))
    (receipt,) = output.root.glob(".receipts/*/*.json")
    receipt.write_bytes(damage(receipt.read_bytes()))
    assert output.freshness() == "missing"
    output.ensure(writes(a="1"))
    assert output.freshness() == "built"


def test_an_unknown_field_in_a_receipt_is_ignored(output):
    output.ensure(writes(a="1"))
    (receipt,) = output.root.glob(".receipts/*/*.json")
    receipt.write_text(json.dumps(json.loads(receipt.read_text()) | {"later": 1}))
    assert output.ensure(never).details == {"count": 1}


def test_files_are_synced_before_they_are_renamed(output, monkeypatch):
    synced = []
    monkeypatch.setattr("odpipe.storage.outputs.sync", synced.append)
    output.ensure(writes(a="1"))
    assert synced == [output.root / ".staging/group--one/a", output.root]
