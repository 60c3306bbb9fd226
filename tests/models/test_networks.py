"""Each published network against its paper."""

import numpy as np
import pytest
import timm
import torch
from rich.progress import Progress
from safetensors.torch import save_file
from timm.layers import SEModule
from timm.layers.cbam import CbamModule
from timm.models import nasnet
from torch import nn

from config.errors import InputError
from models.classifier import load_classifier
from models.evaluation.scoring import evaluate
from models.explanation import explain
from models.networks import imagenet
from models.networks.attention import DualAttention, ExternalAttention
from models.networks.imagenet import Weights
from models.training.presets import choose
from models.training.trainer import Request, train

UNTRAINED = Weights(pretrained=False)


def build(name, classes=4, weights=UNTRAINED, **switches):
    preset = choose(name, {key: str(value) for key, value in switches.items()})
    return preset.design.build(classes, preset.schedule.crop_shape, weights).eval()


def parts(network, kind):
    return [module for module in network.modules() if isinstance(module, kind)]


def hidden_widths(network):
    return [layer.out_features for layer in parts(network.head, nn.Linear)[:-1]]


def megabytes(network):
    return network.parameter_count() * 4 / 2**20


def weights_file(name, path):
    source = timm.create_model(name)
    save_file(source.state_dict(), path)
    return source, Weights(file=path)


def test_inception_halves_every_module_and_keeps_matching_imagenet_filters(tmp_path):
    full, weights = weights_file("inception_v3.tv_in1k", tmp_path / "w.safetensors")
    network = build("tomato-inception", weights=weights)
    maps = network.feature_maps(torch.zeros(1, 299, 299, 3))
    assert [part.shape[1:3] for part in maps] == [(192, 35), (144, 35), (384, 17), (1024, 8), (1024, 8)]
    modules = nn.Sequential(*(module for name, module in full.named_children() if name.startswith("Mixed")))
    ours = parts(nn.Sequential(*list(network.body)[1:4]), nn.Conv2d)
    assert [2 * layer.out_channels for layer in ours] == [c.out_channels for c in parts(modules, nn.Conv2d)]
    assert torch.equal(ours[0].weight[8:16], full.Mixed_5b.branch1x1.conv.weight[16:24])
    assert isinstance(network.body[-1], DualAttention)
    assert hidden_widths(network) == [512]
    assert parts(network.head, nn.SELU)


def test_dual_attention_starts_as_the_identity_and_each_scale_lets_far_pixels_in():
    block, features = (
        DualAttention(16),
        torch.randn(1, 16, 4, 4, generator=torch.Generator().manual_seed(0)) / 4,
    )
    assert torch.equal(block(features), features)
    changed = features.clone()
    changed[..., 3, 3] += 1
    for scale in (block.position_scale, block.channel_scale):
        scale.data += 1
        assert not torch.allclose(block(changed)[..., 0, 0], block(features)[..., 0, 0])
        scale.data -= 1


def test_alexnet_has_batch_norm_mixed_kernels_and_a_small_head():
    network = build("peanut-alexnet")
    assert parts(network, nn.BatchNorm2d)
    assert not parts(network, nn.LocalResponseNorm)
    assert {layer.kernel_size[0] for layer in parts(network.body[1], nn.Conv2d)} == {1, 3, 5}
    assert hidden_widths(network) == [1024, 1024]
    with torch.device("meta"):
        original = build("peanut-alexnet", 1000, norm="local", kernels="single", head_width=4096)
    assert original.parameter_count() == 62_378_344  # AlexNet with its two halves joined


def test_nasnet_is_the_mobile_one_flattened_into_two_hidden_layers():
    network = build("corn-nasnet")
    normal = (nasnet.FirstCell, nasnet.NormalCell)
    assert [[isinstance(cell, normal) for cell in run] for run in network.body.runs] == [
        [False] + [True] * 4
    ] * 3
    assert parts(network.head, nn.Linear)[0].in_features == 7 * 7 * 1056
    assert hidden_widths(network) == [256, 256]
    assert len(parts(network.head, nn.LeakyReLU)) == 2


def test_jujube_resnet_has_a_branched_stem_cbam_in_every_block_and_its_published_size():
    network = build("jujube-resnet", classes=10)
    kernels = [[layer.kernel_size[0] for layer in parts(branch, nn.Conv2d)] for branch in network.body[0]]
    assert kernels == [[1], [3], [3, 3], [3, 3, 3]]
    assert [block.spatial.conv.conv.kernel_size for block in parts(network, CbamModule)] == [(7, 7)] * 8
    assert network.parameter_count() == pytest.approx(11.35e6, rel=0.02)
    assert megabytes(network) == pytest.approx(43.41, rel=0.02)


def test_flax_resnet_normalises_first_keeps_imagenet_fixed_and_has_its_published_size(tmp_path):
    plain, weights = weights_file("resnet18.tv_in1k", tmp_path / "w.safetensors")
    network = build("flax-resnet", classes=3, weights=weights)
    assert parts(network, CbamModule) == [network.body[0][-1], network.body[-1][-1]]
    block = network.body[2][0].residual
    assert [type(layer) for layer in block] == [nn.BatchNorm2d, nn.LeakyReLU, nn.Conv2d] * 2
    assert torch.equal(block[2].weight, plain.layer2[0].conv1.weight)
    assert sum(each.numel() for each in network.parameters() if each.requires_grad) < 50_000
    assert megabytes(network) == pytest.approx(42.80, rel=0.02)
    dull = torch.randint(0, 100, (1, 64, 64, 3), generator=torch.Generator().manual_seed(0))
    assert torch.allclose(network(dull), network(2 * dull + 30), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "switches", "kind", "count"),
    [
        ("tomato-inception", {"attention": "external", "width": 0.25}, ExternalAttention, 1),
        ("jujube-resnet", {"attention": "se", "stem": "plain"}, SEModule, 8),
        (
            "flax-resnet",
            {"block_order": "conv-first", "activation": "relu"},
            timm.models.resnet.BasicBlock,
            8,
        ),
        ("corn-nasnet", {"head_depth": 3, "activation": "elu", "height_px": 96, "width_px": 96}, nn.ELU, 3),
    ],
)
def test_switch_gives_the_papers_ablation(name, switches, kind, count):
    network = build(name, **switches)
    assert len(parts(network, kind)) == count
    assert network(torch.zeros(1, 96, 96, 3)).shape == (1, 4)


@pytest.mark.parametrize(
    ("name", "schedule"),
    [
        ("tomato-inception", {"learning_rate": 0.001, "pretrained": True}),
        ("peanut-alexnet", {"optimiser": "sgd", "learning_rate": 0.0001, "epochs": 50, "pretrained": False}),
        ("corn-nasnet", {"optimiser": "adam", "learning_rate": 0.0001, "batch": 32, "epochs": 120}),
        ("jujube-resnet", {"optimiser": "sgd", "learning_rate": 0.01, "batch": 32, "epochs": 100}),
    ],
)
def test_preset_is_the_papers_schedule(name, schedule):
    assert choose(name, {}).schedule.model_dump().items() >= (schedule | {"mixup": 0}).items()


def test_default_first_layer_sees_what_mobilenets_would_in_a_smaller_picture():
    def first_layer(stride):
        torch.manual_seed(0)
        return choose("default", {"stride": stride}).design.build(2, (96, 64), Weights(False)).body[0][0]

    down, right = torch.meshgrid(torch.arange(96.0), torch.arange(63.0), indexing="ij")
    picture = torch.stack([down / 96, right / 63, (down + 2 * right) / 200])[None]
    smaller = torch.nn.functional.interpolate(picture, (64, 42), mode="bilinear")
    coarse, fine = first_layer("3")(picture), first_layer("2")(smaller)[..., 1:]
    assert coarse.shape == fine.shape
    assert torch.allclose(coarse[..., 1:-1, 1:-1], fine[..., 1:-1, 1:-1], atol=0.03)


@pytest.mark.parametrize(
    ("name", "side", "switches"),
    [
        ("tomato-inception", 75, {"width": "0.25", "epochs": "3", "batch": "16", "learning_rate": "0.005"}),
        ("peanut-alexnet", 64, {"learning_rate": "0.003"}),
        ("corn-nasnet", 32, {"learning_rate": "0.0005", "epochs": "3"}),
        ("jujube-resnet", 32, {"epochs": "6"}),
        ("flax-resnet", 32, {}),
        ("test_vit", 160, {"learning_rate": "0.002"}),
    ],
)
def test_network_learns_a_small_set_exports_faithfully_and_is_explained(
    colours, tmp_path, name, side, switches
):
    small = {"pretrained": "no", "epochs": "2", "batch": "8", "height_px": str(side), "width_px": str(side)}
    # Training fails if the file's scores differ from torch's.
    train(Request([colours], tmp_path / "m.onnx", name, small | switches), Progress(disable=True))
    model = load_classifier(tmp_path / "m.onnx")
    assert evaluate(model, [colours], Progress(disable=True)).summary()["accuracy"] >= 0.9
    (explained,) = explain(model, colours / "test/red/0.png", tmp_path)
    assert explained.picture.is_file()
    assert len(list(tmp_path.glob("stage-*.png"))) >= 3


@pytest.mark.parametrize(
    ("name", "switches", "message"),
    [
        ("tomato-inceptoin", {}, 'Did you mean "tomato-inception"'),
        ("hf-hub:someone/resnet18", {}, "no architecture"),
        ("resnet18.nonsense", {}, "no such weights"),
        ("default", {"optimizer": "sgd"}, 'Did you mean "optimiser"'),
        ("tomato-inception", {"width": "0.3"}, "width=0.3 will not do"),
        ("default", {"learning_rate": "nan"}, "learning_rate=nan will not do"),
    ],
)
def test_unknown_network_or_switch_is_refused(name, switches, message):
    with pytest.raises(InputError, match=message):
        choose(name, switches)


def test_weights_that_are_pickled_or_of_another_network_are_refused(tmp_path):
    torch.save({}, tmp_path / "w.pth")
    with pytest.raises(InputError, match=r"not a \.safetensors file"):
        build("default", weights=Weights(file=tmp_path / "w.pth"))
    save_file({"other": torch.from_numpy(np.zeros(1))}, tmp_path / "w.safetensors")
    with pytest.raises(InputError, match="does not hold the weights"):
        build("default", weights=Weights(file=tmp_path / "w.safetensors"))


def test_without_a_network_the_error_says_how_to_supply_the_weights(monkeypatch):
    def offline(*_, **__):
        raise FileNotFoundError

    monkeypatch.setattr(imagenet, "hf_hub_download", offline)
    with pytest.raises(InputError, match=r"timm/mobilenetv3.*--weights FILE"):
        build("default", weights=Weights())
