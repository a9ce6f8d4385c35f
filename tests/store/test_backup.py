"""Backup and restore, and a damaged state, on a real MinIO."""

from dataclasses import replace

import pytest
from click.testing import CliRunner

from mocnn.api.errors import InputError
from mocnn.cli import main
from mocnn.engine.backup import back_up, restore
from mocnn.engine.stored import load_state
from mocnn.kinds.search import archive
from mocnn.store import DirectoryStore, S3Store, keys
from tests.support.world import MemoryStore, World

MODELS = [{"name": "best", "pick": "mostAccurate"}]


class CopyableStore(MemoryStore):
    def fetch(self, key, scratch):
        (scratch / "copy").write_bytes(self.read(key))
        return scratch / "copy"


@pytest.fixture
def world(bucket):
    """A finished search, with a model, an upload and pretrained weights."""
    world = World(models=MODELS)
    world.finish()
    objects = world.store.objects | dict.fromkeys(["uploads/ab/pets.zip", "assets/cd/model.safetensors"], b"x")
    world.store = S3Store(bucket)
    for key, content in objects.items():
        world.store.write(key, content)
    return world


def contents(store):
    return {entry.key: store.read(entry.key) for entry in store.entries("") if not entry.key.startswith(keys.DATASETS)}


def test_a_backup_restores_everything_and_nothing_is_trained_again(world, bucket, tmp_path):
    folder, empty = DirectoryStore(tmp_path), S3Store(replace(bucket, prefix=f"{bucket.prefix}-new"))
    list(back_up(world.store, folder, pytest.fail))
    assert [entry.key for entry in back_up(world.store, folder, pytest.fail)] == [world.state.key]

    restored = [entry.key for entry in restore(folder, empty, pytest.fail)]
    assert contents(empty) == contents(world.store)
    model = world.state.ready_models()["best"]
    assert restored.index(model.file(keys.WEIGHTS)) < restored.index(model.key) < restored.index(world.state.key)
    assert list(restore(folder, empty, pytest.fail)) == []

    again = World("applied-again", empty, models=MODELS)
    assert again.finish().front == world.step().front
    assert list(again.tasks) == ["prepare-1", "labels-1"]


def test_a_damaged_state_never_replaces_its_backup_and_is_mended_from_it(world, tmp_path):
    folder, state, warnings = DirectoryStore(tmp_path), world.state, []
    list(back_up(world.store, folder, warnings.append))
    world.store.write(state.key, b"{")
    list(back_up(world.store, folder, warnings.append))
    assert state.key in warnings[0]
    assert [entry.key for entry in restore(folder, world.store, pytest.fail)] == [state.key]
    assert world.state == state


def test_a_backup_of_a_search_that_goes_on_meanwhile_is_whole(monkeypatch, tmp_path):
    monkeypatch.setattr(archive, "PAGE_SIZE", 10)
    search = {"algorithm": "random", "population": 20, "generations": 4}
    world, folder = World(store=CopyableStore(), search=search), DirectoryStore(tmp_path)
    world.begin()
    world.store.write(keys.checkpoint("uid", "x"), b"x")
    for _ in back_up(world.store, folder, pytest.fail):
        world.finish()
    assert world.store.stat(keys.archive_page("uid", 0))
    assert load_state(folder, "uid").phase == "Searching"
    list(back_up(world.store, folder, pytest.fail))
    assert load_state(folder, "uid") == world.state


def test_a_key_cannot_lead_out_of_the_folder(tmp_path):
    store = MemoryStore()
    store.write("uploads/../../outside", b"x")
    with pytest.raises(InputError, match="can't be a file's name"):
        list(back_up(store, DirectoryStore(tmp_path / "backup"), pytest.fail))


def test_the_commands_open_a_backup_and_get_past_a_damaged_state(world, tmp_path):
    def mocnn(command, *options):
        done = CliRunner().invoke(main, [command, str(tmp_path), *options], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    list(back_up(world.store, folder := DirectoryStore(tmp_path), pytest.fail))
    folder.write(keys.state("bad", "FederatedTraining"), b"\xff")
    assert "Succeeded" in mocnn("list")
    assert world.state.candidates[0].id[:4] in mocnn("front")
    assert "resources/bad/FederatedTraining.json is damaged" in mocnn("list")
    assert "Skipping bad" in mocnn("prune", "--yes")
    mocnn("prune", "--search", "bad", "--yes")
    assert "bad" not in mocnn("list")
