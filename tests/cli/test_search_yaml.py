"""The search.yaml of an output folder, which both the user and the options edit."""

from pathlib import Path

import pytest

from mocnn.api.errors import InputError
from mocnn.local.folder_manifest import Options, manifest_for
from mocnn.local.manifest import load_manifest

PHONE = "    - {name: phone, maxFlops: 20M}  # for the app\n"


class Output:
    """Stands for an output folder and the commands that name it."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / "out/search.yaml"

    def run(self, source="flowers", **options):
        (self.folder / source).mkdir(exist_ok=True)
        lines = []
        path = manifest_for(self.folder / source, self.file.parent, Options(**options), lines.append)
        self.said = "\n".join(lines)
        return load_manifest(path)

    def add(self, text):
        self.file.write_text(self.file.read_text() + text)

    def replace(self, old, new):
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))


@pytest.fixture
def output(tmp_path):
    output = Output(tmp_path)
    output.run(time_limit="15m")
    return output


def names(resource):
    return [model.name for model in resource.spec.models]


def test_a_line_added_at_the_end_is_a_model_beside_best_and_knee(output):
    output.add(PHONE)
    assert names(output.run(time_limit="15m")) == ["best", "knee", "phone"]


def test_a_file_that_no_option_changes_is_not_written(output):
    output.add("  parallelism:      1\n")
    typed = output.file.read_text()
    output.run(time_limit="15m")
    assert output.file.read_text() == typed


def test_an_edited_time_limit_stands_if_no_option_gives_one(output):
    output.replace("timeLimit: 15m", "timeLimit: 1h")
    assert output.run().spec.time_limit == "1h"


def test_an_option_wins_and_the_line_that_it_replaced_stays_as_a_comment(output):
    output.replace("timeLimit: 15m", "timeLimit: 1h # over lunch")
    assert output.run(time_limit="15m").spec.time_limit == "15m"
    assert "# An option replaced: timeLimit: 1h # over lunch\n" in output.file.read_text()
    assert "timeLimit: 1h" in output.said


@pytest.mark.parametrize(
    "typed",
    [
        PHONE,
        "    # for the app\n    - name: phone\n      int8: yes\n",
        "    - {name: phone,  # for the app\n       maxFlops: 20M}\n",
        "---\n# for the app\nkind: ConfigMap\n",
    ],
)
@pytest.mark.parametrize("options", [{"time_limit": "1h"}, {"models": [{"name": "phone", "maxBytes": "1M"}]}])
def test_a_comment_outlasts_any_option(output, typed, options):
    output.add(typed)
    output.run(**options)
    assert "# for the app" in output.file.read_text()


def test_a_cap_goes_to_best_and_leaves_the_rest_of_the_list(output):
    output.replace("pick: mostAccurate", "int8: true")
    best, knee = output.run(best={"max_flops": "20M"}).spec.models
    assert best.plain() == {"name": "best", "maxFlops": 20_000_000, "int8": True}
    assert knee.name == "knee"


def test_a_model_from_python_replaces_the_entry_of_its_name(output):
    best, _ = output.run(models=[{"name": "best", "candidate": "net-0123456789"}]).spec.models
    assert best.plain() == {"name": "best", "candidate": "net-0123456789"}


def test_a_file_of_an_earlier_release_keeps_the_models_that_it_did_not_list(output):
    output.file.write_text(output.file.read_text().partition("  models:")[0])
    assert names(output.run(models=[{"name": "phone"}])) == ["best", "knee", "phone"]


def test_another_folder_is_a_search_of_another_name_with_the_same_models(output):
    output.add(PHONE)
    resource = output.run("Wild Birds")
    assert resource.spec.dataset.source == str(output.folder / "Wild Birds")
    assert resource.metadata.name == "wild-birds"
    assert "phone" in names(resource)


def test_a_name_that_the_user_chose_outlasts_a_move_of_the_folder(output):
    output.replace("name: flowers", "name: garden")
    assert output.run("moved").metadata.name == "garden"


def test_the_same_folder_written_in_another_way_is_left_so(output):
    output.replace(str(output.folder / "flowers"), "../flowers")
    assert output.run().spec.dataset.source == "../flowers"


def test_start_from_is_written_as_a_whole_path(output, monkeypatch):
    monkeypatch.chdir(output.folder)
    (output.folder / "last month/resources").mkdir(parents=True)
    assert output.run(start_from=Path("last month")).spec.start_from == str(output.folder / "last month")


def test_a_setting_that_an_earlier_option_left_is_pointed_out(output):
    output.run(dataset={"label_column": "species"})
    output.run()
    assert "which also sets labelColumn" in output.said


@pytest.mark.parametrize("label", ["no", "n", "on", "010", "1e3", "12:30", "2026-01-31", "*a: #b", "été"])
def test_a_class_stays_text_whatever_it_looks_like(output, label):
    assert output.run(dataset={"exclude_labels": [label]}).spec.dataset.exclude_labels == [label]


@pytest.mark.parametrize(
    "options",
    [{"dataset": {"exclud": ["a"]}}, {"time_limit": "15"}, {"models": [{"maxFlops": "1M"}]}, {"models": ["phone"]}],
)
def test_a_mistaken_option_is_refused_and_not_written(output, options):
    typed = output.file.read_text()
    with pytest.raises(InputError):
        output.run(**options)
    assert output.file.read_text() == typed


@pytest.mark.parametrize(
    "typed",
    [
        "spec: [",
        "",
        "kind: FederatedTraining",
        "kind: ArchitectureSearch\nspec: [a]",
        "kind: ArchitectureSearch\nspec: 5",
    ],
)
def test_a_broken_file_is_refused_and_left_as_it_is(output, typed):
    output.file.write_text(typed)
    with pytest.raises(InputError, match=r"search\.yaml"):
        output.run(time_limit="1h")
    assert output.file.read_text() == typed
