"""A teacher's features show which labels are wrong."""

from mocnn.documents.plan import Teacher
from mocnn.documents.suspects import Suspects
from mocnn.families.pretrained import Variant
from mocnn.tasks.labels import CheckLabels
from tests.support.backbones import RESNET
from tests.support.pictures import class_files, write_folder
from tests.support.tasks import perform, prepare_source, train_task


def test_wrong_labels_head_the_list_whichever_split_they_are_in(stocked, tmp_path):
    store, _, assets = stocked
    source = write_folder(tmp_path / "noisy", class_files("abcd", count=100))
    planted = set()
    for file in sorted((source / "a").iterdir())[::10]:
        planted.add(file.rename(source / "b" / f"stray-{file.name}").relative_to(source).as_posix())
    dataset = prepare_source(source, store, largest_size=64, fit="stretch")
    architecture = Variant(backbone=RESNET, resolution=48, fine_tune=False, dropped_stages=2).architecture
    shape = train_task(dataset, family="pretrained", architecture=architecture, asset=assets[RESNET]).plan.shape

    check = perform(
        CheckLabels(shape=shape, judge=Teacher(architecture=architecture, asset=shape.asset), seconds=60), store
    )
    first = store.load(check.file.key, Suspects).images[:10]
    assert check.checked == 400
    assert len(planted & {each.file for each in first if each.answer == "a"}) >= 8
