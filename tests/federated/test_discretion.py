import errno

import pytest

from mocnn.api.errors import BlockedError, InputError, MocnnError
from mocnn_trainer.federated import discretion


@pytest.mark.parametrize(
    ("error", "kind", "words"),
    [
        (InputError("InvalidDataset", "Jo.png", nameless="1 of 9 files."), InputError, "1 of 9 files."),
        (InputError("SourceUnreadable", "Jo/"), InputError, "site's own log"),
        (BlockedError("StorageUnavailable", "s3://north/Jo.png"), BlockedError, "site's own log"),
        (KeyError("Jo.png"), MocnnError, "KeyError in test_"),
        (OSError(errno.ENOSPC, "Full", "Jo.png"), OSError, "No space"),
    ],
)
def test_an_error_leaves_a_site_without_names_which_stay_in_its_log(tmp_path, monkeypatch, caplog, error, kind, words):
    monkeypatch.setattr(discretion, "TERMINATION_LOG", last_words := tmp_path / "termination-log")
    last_words.touch()
    with pytest.raises(kind, match=words) as told, discretion.withholding_names(in_pod=True):
        raise error
    assert "Jo" in caplog.text
    assert last_words.read_text()
    assert "Jo" not in f"{told.value} {last_words.read_text()}"
