import numpy as np
import pytest
import safetensors.torch
import torch
from flwr.server.strategy.aggregate import aggregate as flowers_average
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mocnn.api.errors import InputError, MocnnError
from mocnn.tasks.site import Share
from mocnn_trainer.federated.aggregation import GlobalState, aggregate
from mocnn_trainer.federated.recipes import SiteRecipe
from mocnn_trainer.federated.server import Record
from mocnn_trainer.federated.shares import deal
from mocnn_trainer.training.checkpoint import pack_checkpoint
from tests.support.federation import simulate
from tests.support.pictures import class_files, digits, encode, write_folder
from tests.support.tiles import tiled, write_tiles

FEDAVG = {"agent": "none"}


def digits_among(sites, **settings):
    return {"dataset": {"source": "builtin:digits"}, "sites": sites, **settings}


def recording(calls):
    return lambda call, replies: calls.setdefault(call.kind, replies) and replies


def test_a_round_without_tuning_is_flowers_fedavg():
    calls = {}
    with simulate(recording(calls), simulation=digits_among(3), tuning=FEDAVG) as server:
        before = server.state.weights
        server.play_round()
    trained = [
        ([(before[name] + update[name]).numpy() for name in before], answer.examples)
        for answer, update in calls["train"].values()
    ]
    assert len({examples for _, examples in trained}) == 3
    for (name, ours), flowers in zip(server.state.weights.items(), flowers_average(trained), strict=True):
        assert not torch.equal(ours, before[name])
        np.testing.assert_allclose(ours, flowers, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(("optimizer", "moved"), [("sgd", 2 * 0.5), ("adam", 2 * 0.05 / (0.05 + 0.001))])
def test_the_server_rate_never_scales_batch_norm_statistics(optimizer, moved):
    zeros = {"weight": torch.zeros(1), "variance": torch.zeros(1)}
    updates = {site: dict.fromkeys(zeros, torch.tensor([change])) for site, change in (("a", 2.0), ("b", 0.0))}
    weights = aggregate(GlobalState(zeros, {}, {}), updates, {"a": 0.25, "b": 0.75}, optimizer, 2, {"weight"}).weights
    assert (weights["weight"].item(), weights["variance"].item()) == pytest.approx((moved, 0.5))


def test_fedprox_keeps_a_site_nearer_the_global_weights():
    def distance(proximal):
        calls = {}
        with simulate(recording(calls), local={"proximal": proximal}, tuning=FEDAVG) as server:
            server.play_round()
        return sum(value.norm() for name, value in calls["train"]["site-1"].update.items() if "weight" in name)

    assert distance(proximal=3) < distance(proximal=0) / 2


def test_a_site_with_shuffled_labels_loses_its_weight():
    with simulate(
        simulation=digits_among(3, alpha=100, shuffledSites=1), local={"epochs": 1, "batchSize": 32}
    ) as server:
        rounds = [server.play_round() for _ in range(15)]
    assert np.mean([each.sites["site-1"].weight for each in rounds[-3:]]) < 0.05
    assert server.record.best.score.metric > 0.9


@pytest.mark.parametrize("agent", ["none", "discrete", "continuous", "mlp"])
def test_a_restored_server_goes_on_alike(agent):
    settings = {"tuning": {"agent": agent}, "server": {"optimizer": "adam"}, "local": {"epochs": 0.3}, "device": "cpu"}
    with simulate(**settings) as server:
        for _ in range(3):
            server.play_round()
        record, content = server.record.model_dump_json(), pack_checkpoint(server.record, server.tensors())
        expected = [server.play_round() for _ in range(3)], server.test()
    with simulate(saved=(Record.model_validate_json(record), safetensors.torch.load(content)), **settings) as server:
        assert ([server.play_round() for _ in range(3)], server.test()) == expected


def test_the_best_round_is_chosen_on_validation_data_and_only_it_is_tested():
    kinds = []

    def spoil_the_third(call, replies):
        kinds.append(call.kind)
        for _, update in replies.values() if (call.kind, call.round) == ("train", 3) else ():
            next(iter(update.values())).normal_(0, 10)
        return replies

    with simulate(spoil_the_third, tuning=FEDAVG) as server:
        weights = [server.play_round() and server.state.weights for _ in range(3)]
        assert "test" not in kinds
        assert server.record.best.number == 2
        assert server.best == weights[1]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda update, name: update | {name: update[name] * torch.nan}, "holds NaN"),
        (lambda update, name: update | {name: update[name][:1]}, "wrong shape"),
        (lambda update, name: update | {"extra": update[name]}, "not the network's"),
        (lambda update, name: None, "missing or damaged"),
    ],
)
def test_a_bad_update_is_rejected_and_named(spoil, words):
    def meddle(call, replies):
        if update := replies["site-2"].update:
            replies["site-2"] = replies["site-2"]._replace(update=spoil(update, next(iter(update))))
        return replies

    with simulate(meddle) as server:
        sites = server.play_round().sites
    assert words in sites["site-2"].rejection
    assert sites["site-1"].weight == 1
    assert sites["site-2"].weight is None
    assert all(value.isfinite().all() for value in server.state.weights.values())


def test_it_gives_up_when_every_site_diverges():
    with simulate(local={"learningRate": 1e30}) as server:
        start = server.state
        for _ in range(2):
            server.play_round()
        assert server.state is start
        with pytest.raises(MocnnError, match=r"3 rounds in a row.*Site site-1: .* holds NaN"):
            server.play_round()


def sites_with(tmp_path, **files):
    return [
        {"name": name, "dataset": {"source": str(write_folder(tmp_path / name, each))}} for name, each in files.items()
    ]


def test_sites_agree_on_classes_and_size_where_they_lack_some(tmp_path):
    everything = class_files(("ant", "bee", "cat"), count=60)
    north = {name: content for name, content in everything.items() if not name.startswith("ant")} | {"ant/": b""}
    south = {f"ant/{index}.png": encode(digits(0)[index].resize((12, 12))) for index in range(60, 120)}
    south["cat/only.png"] = encode(digits(2)[99].resize((12, 12)))
    settings = {"local": {"epochs": 1, "batchSize": 16}, "tuning": FEDAVG, "model": {"family": "vgg9"}}
    with simulate(sites=sites_with(tmp_path, north=north, south=south), **settings) as server:
        assert server.terms.classes == ["ant", "bee", "cat"]
        assert server.terms.shape == [3, 12, 12]
        for _ in range(15):
            server.play_round()
        # With a map of its own, each site would call its first class 0, and one of them would score nothing.
        assert min(each.score for each in server.test()[0]) > 0.7


def test_the_default_model_learns_at_the_default_rate():
    with simulate(model={}) as server:
        assert max(server.play_round().score.metric for _ in range(4)) > 0.6


def test_a_run_too_short_for_three_bad_rounds_gives_no_untrained_model():
    with simulate(local={"learningRate": 1e30}, rounds=1) as server, pytest.raises(MocnnError, match="no usable"):
        server.play_round()


def test_a_round_from_before_a_site_joined_is_never_the_best():
    def late_and_hard(call, replies):
        for score in replies["site-2"].answer.scores:
            score.metric = 0
        return replies if call.round > 3 else {"site-1": replies["site-1"]}

    with simulate(late_and_hard) as server:
        rounds = [server.play_round() for _ in range(4)]
    assert rounds[2].score.metric > rounds[3].score.metric
    assert server.record.best is rounds[3]


def test_the_models_image_size_wins():
    with simulate(model={"imageSize": 9}) as server:
        assert server.terms.shape == [3, 9, 9]


def test_the_folders_inside_a_sites_only_class_are_not_taken_for_classes(tmp_path):
    patients = class_files(("Jo", "Al"), prefix="benign/")
    with (
        pytest.raises(InputError, match="folders in benign are classes"),
        simulate(sites=sites_with(tmp_path, north=patients)),
    ):
        pass
    with simulate(sites=sites_with(tmp_path, north=patients | {"other/": b""}, south=class_files())) as server:
        assert server.terms.classes == ["benign", "cat", "dog"]


def test_classes_that_differ_only_in_case_are_refused(tmp_path):
    sites = sites_with(tmp_path, north=class_files(("cat", "dog")), south=class_files(("Cat", "dog")))
    with pytest.raises(InputError, match="Cat, cat"), simulate(sites=sites):
        pass


@given(st.integers(1, 6), st.sampled_from([0.1, 0.5, 100]), st.integers(0, 99))
def test_shares_cover_the_data_once(sites, alpha, seed):
    labels = {"train": np.arange(400) % 7, "validation": np.arange(100) % 7, "test": np.arange(9) % 7}
    shares = [
        deal(labels, Share(index=index, sites=sites, alpha=alpha, shuffled=False), seed) for index in range(sites)
    ]
    for split, each in labels.items():
        assert sorted(np.concatenate([share[split] for share in shares])) == list(range(len(each)))
    assert all(len(share["train"]) >= 2 and len(share["validation"]) for share in shares)


def rates_over(rounds, rate, **settings):
    with simulate(local={"learningRate": rate, "epochs": 0.5}, rounds=20, **settings) as server:
        played = [server.play_round() for _ in range(rounds)]
        return played, server.record.rate_search.factor


@pytest.mark.parametrize("steps", [1, 5, 100])
def test_batch_norms_statistics_keep_up_however_short_a_round_is(steps):
    norm = torch.nn.BatchNorm2d(1)
    SiteRecipe(norm).pace_statistics(steps)
    for _ in range(steps):
        norm(torch.full((8, 1, 2, 2), 10.0))
    assert norm.running_mean.item() > 9.5


def test_the_range_of_the_rate_moves_toward_one_that_works():
    assert rates_over(3, 0.001)[1] >= 9
    played, factor = rates_over(2, 30)
    assert [each.undone for each in played] == [True, True]
    assert factor == pytest.approx(1 / 9)


@pytest.mark.parametrize(
    "settings",
    [{"tuning": {"agentLearningRate": 0}}, {"tuning": {"learningRate": {"min": 1e-4, "max": 1e-3}}}],
)
def test_it_stays_if_it_was_given_or_nothing_learns(settings):
    assert rates_over(1, 0.001, **settings)[1] == 1


@pytest.mark.parametrize("damage", [torch.nan, 1000])
def test_rounds_that_diverge_after_a_good_one_are_undone_and_never_fatal(damage):
    def spoil(call, replies):
        for _, update in replies.values() if call.kind == "train" and call.round > 1 else ():
            update[[*update][-1]][0] = damage
        return replies

    with simulate(spoil, local={"epochs": 0.2}) as server:
        first, kept = server.play_round(), server.state
        assert [server.play_round().undone for _ in range(3)] == [True] * 3
        assert server.state is kept
        assert server.record.best is first


def test_sites_with_dim_sixteen_bit_images_share_one_window(tmp_path):
    def dim(gain):
        pictures = {f"{label}/{row}.png": digits(label)[row].convert("L") for label in (0, 1) for row in range(10)}
        return {name: encode(Image.fromarray(np.array(each, np.uint16) * gain)) for name, each in pictures.items()}

    calls = {}
    with simulate(recording(calls), sites=sites_with(tmp_path, north=dim(4), south=dim(16))) as server:
        north, south = (reply.answer.terms.window for reply in calls["join"].values())
    assert north[1] < south[1] == server.terms.window[1]


def test_simulated_sites_refuse_a_table_of_several_labels(tmp_path):
    dataset = {"source": str(write_tiles(tmp_path, *tiled(60)))}
    with pytest.raises(InputError, match="a federation gives each image one class"):
        simulate(simulation={"dataset": dataset, "sites": 2}).__enter__()
