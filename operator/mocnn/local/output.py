"""Opens an output folder of `mocnn run`."""

from pathlib import Path

from mocnn.api.errors import InputError
from mocnn.engine.state import State
from mocnn.engine.stored import find_state, stored_states
from mocnn.store import DirectoryStore, Store, keys


def output_folder(path: Path) -> DirectoryStore:
    if not (path / keys.RESOURCES).is_dir():
        raise InputError("SearchNotFound", f"{path} is not an output folder of `mocnn run`.")
    return DirectoryStore(path)


def last_run(folder: Store) -> str:
    """Returns the UID that `mocnn run` last worked on, which is empty if there is none."""
    return (folder.read(keys.LAST_RUN) or b"").decode()


def stored_run(folder: DirectoryStore) -> State:
    """Returns the run that `mocnn run` would resume, or else the newest."""
    return find_state(folder, last_run(folder)) or newest(stored_states(folder), "in that folder")


def newest(states: list[State], where: str) -> State:
    if not states:
        raise InputError("SearchNotFound", f"There is no search or federation {where}. See `mocnn list`.")
    return states[-1]
