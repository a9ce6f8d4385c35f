import base64
import json

import pytest

from tests.cluster.kit import Search, apply, bucket, claim, get, kubectl, mocnn, until
from tests.support.pictures import MESSY_CLASSES, class_files, messy_files, write_folder, write_zip
from tests.support.specs import blocks

ONE_CANDIDATE = {"population": 1}


def test_from_a_messy_zip_to_a_prediction(tmp_path):
    files = messy_files()
    source = mocnn("upload", write_zip(tmp_path / "My photos.zip", files)).strip()
    search = Search.apply(
        "messy",
        dataset={"source": source, "imageSize": 12},
        space={"blocks": blocks(growth=(4, 8), count=2)},
        training={"maxEpochs": 10, "batchSize": 32},
        finalTraining={"epochs": 12, "batchSize": 32},
    )
    dataset = search.ends()["dataset"]
    assert dataset["classes"] == 4
    assert dataset["images"] == 360
    assert dataset["skipped"] == 1
    assert "cut short.png" in dataset["skippedFiles"][0]

    search.patch(models=[{"name": "best", "pick": "mostAccurate"}])
    kubectl("wait", "--for=condition=Succeeded", "archsearch/messy", "--timeout=300s")
    (model,) = search.ends()["models"]
    mocnn("fetch", "messy", "best", "--output", tmp_path)
    test_folder = write_folder(tmp_path, files) / "My photos/Test"
    answers = json.loads(mocnn("predict", tmp_path / "best", test_folder, "--json"))
    right = [answer["class"] == answer["image"].split("/")[-2] for answer in answers]
    assert len(right) == 120
    assert sum(right) / 120 == pytest.approx(model["testAccuracy"], abs=1e-9)
    assert model["testAccuracy"] > 0.5
    assert json.loads((tmp_path / "best/card.json").read_text())["classes"] == sorted(MESSY_CLASSES)

    front = mocnn("front", "messy", "--csv")
    kubectl("delete", "archsearch", "messy")
    assert "messy" in mocnn("list")
    assert mocnn("front", "messy", "--csv") == front
    mocnn("fetch", "messy", "--output", tmp_path / "again")
    assert (tmp_path / "again/best/model.onnx").read_bytes() == (tmp_path / "best/model.onnx").read_bytes()
    mocnn("report", "messy", "--output", tmp_path / "report.html")
    assert "cut short.png" in (tmp_path / "report.html").read_text()


def test_a_claim_a_prefix_and_an_upload_of_the_same_images_share_their_results(tmp_path):
    files = class_files()
    on_claim = Search.apply("on-claim", dataset={"source": "pvc://photos/pets"}, search=ONE_CANDIDATE)
    assert "photos" in on_claim.waits_for("VolumeUnavailable")
    (job,) = on_claim.children("jobs")
    assert job["spec"]["template"]["spec"]["containers"][0]["volumeMounts"][1]["readOnly"]
    claim("photos", {f"pets/{name}": content for name, content in files.items()})
    assert on_claim.ends()["trained"] == 1

    uploaded = mocnn("upload", write_folder(tmp_path / "pets", files)).strip()
    assert Search.apply("uploaded", dataset={"source": uploaded}, search=ONE_CANDIDATE).ends()["cached"] == 1

    # Read with the key that dataset.secretName holds, which is wrong at first.
    root = {name: base64.b64decode(value).decode() for name, value in get("secret", "mocnn-minio")["data"].items()}
    with bucket() as store:
        for name, content in files.items():
            store.write(f"my pets/{name}", content)
    keys = {"AWS_ENDPOINT_URL": "http://mocnn-minio.default.svc:9000", "AWS_ACCESS_KEY_ID": root["MINIO_ROOT_USER"]}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "source"}}
    apply(secret | {"stringData": keys | {"AWS_SECRET_ACCESS_KEY": "wrong"}})
    dataset = {"source": "s3://mocnn-default/my pets/", "secretName": "source"}
    in_bucket = Search.apply("in-bucket", dataset=dataset, search=ONE_CANDIDATE)
    in_bucket.waits_for("StorageDenied")
    apply(secret | {"stringData": keys | {"AWS_SECRET_ACCESS_KEY": root["MINIO_ROOT_PASSWORD"]}})
    assert in_bucket.ends()["cached"] == 1


def test_a_missing_source_fails_with_its_name():
    search = Search.apply("nowhere", dataset={"source": "s3://mocnn-default/nothing/here"})
    status = search.ends("Failed")
    assert status["reason"] == "SourceNotFound"
    assert "s3://mocnn-default/nothing/here" in status["message"]
    until(lambda: not search.children("jobs"), 20)


def test_a_search_of_more_photos_starts_from_the_last_one(tmp_path):
    settings = {"search": ONE_CANDIDATE, "training": {"recipe": "fast", "maxEpochs": 3, "augmentation": "none"}}
    settings["models"] = [{"name": "best"}]
    may, june = (
        mocnn("upload", write_folder(tmp_path / name, class_files(classes, count=40))).strip()
        for name, classes in (("may", "ab"), ("june", "abc"))
    )
    retraining = Search.apply("june", dataset={"source": june}, startFrom="may", **settings)
    retraining.waits_for("WaitingForSearch")
    Search.apply("may", dataset={"source": may}, **settings).ends()
    assert "80 kept, 40 added" in retraining.ends()["dataset"]["notes"][0]
    mocnn("fetch", "june", "best", "--output", tmp_path)
    assert len(json.loads((tmp_path / "best/card.json").read_text())["grewFrom"]) >= 2
    assert mocnn("labels", "june").startswith('"file","split","label"')
