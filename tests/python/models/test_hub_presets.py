"""A repository's preprocessing is its own library's, or is refused by name."""

import json
import pickle

import huggingface_hub
import pytest
import timm
import torch
import transformers
from support import photo

from pyflame_vision import ValidationError, datasets, io, models, transforms
from pyflame_vision._hub.repository import HubError
from pyflame_vision._loader.batches.native import NativeRequest

# With margins of every remainder modulo 4, on which the roundings of a crop's offset differ.
SIZES = [(640, 427), (333, 500), (301, 200), (302, 200), (200, 303), (40, 31)]
CLASSES = ["ViT", "DeiT", "ConvNext", "Bit", "CLIP", "Siglip"]
FORMS = [
    {},
    {"size": 64},
    {"size": 400, "resample": 2},
    {"size": {"shortest_edge": 65}, "resample": 0},
    {"size": {"shortest_edge": 48}, "resample": 1, "do_normalize": False},
    {"size": 48, "do_rescale": False, "image_mean": [120, 110, 100], "image_std": [60, 61, 62]},
    {"size": 48, "rescale_factor": 1 / 127.5, "image_mean": 1.0, "image_std": 1.0},
    {"size": 50, "do_normalize": None, "do_center_crop": None, "crop_size": None},
    {"do_resize": False, "do_center_crop": True, "crop_size": {"height": 34, "width": 197}},
]
NOT_FOR_CONVNEXT = [
    {"size": [50, 70], "do_center_crop": False},
    {"size": {"height": 71, "width": 60}, "do_center_crop": True, "crop_size": 64},
    {"size": 61, "do_center_crop": True, "crop_size": 64},
]


def write(folder, **files):
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


def assert_as_transformers(source, images=None):
    ours = pickle.loads(pickle.dumps(models.Weights.from_hub(source, progress=False).transforms()))
    theirs = transformers.AutoImageProcessor.from_pretrained(source)
    for image in images or [photo("chelsea").resize(size) for size in SIZES]:
        want = theirs(image, return_tensors="pt")["pixel_values"][0]
        torch.testing.assert_close(ours(image), want, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", CLASSES)
def test_each_processor_class(name, tmp_path):
    others = [{"size": 64, "crop_pct": 0.9}, {"size": 384, "crop_pct": None}]
    for form in FORMS + (others if name == "ConvNext" else NOT_FOR_CONVNEXT):
        processor = {"image_processor_type": f"{name}ImageProcessor", **form}
        assert_as_transformers(write(tmp_path, config={}, preprocessor_config=processor))


@pytest.mark.parametrize("name", CLASSES)
def test_every_way_to_name_the_class(name, tmp_path):
    config = {"model_type": name.lower()}
    for named in (
        {"feature_extractor_type": f"{name}FeatureExtractor"},
        {"image_processor_type": f"{name}ImageProcessorFast"},
        {},
    ):
        write(tmp_path, config=config, preprocessor_config={"size": 230, **named})
        assert_as_transformers(tmp_path)
    getattr(transformers, f"{name}ImageProcessor")().save_pretrained(tmp_path)
    assert_as_transformers(tmp_path)


def test_a_whole_processors_config_comes_first(tmp_path):
    nested = {"image_processor": {"image_processor_type": "ViTImageProcessor", "size": 40}}
    write(tmp_path, config={"model_type": "vit"}, preprocessor_config={}, processor_config=nested)
    assert_as_transformers(tmp_path)


def test_other_modes_become_rgb_or_are_refused(tmp_path):
    write(tmp_path, config={"model_type": "dinov2"}, preprocessor_config={})
    clear = photo().convert("RGBA")
    clear.putalpha(photo("coffee").convert("L").resize(clear.size))
    assert_as_transformers(tmp_path, [clear.convert(mode) for mode in ("L", "CMYK", "RGBA", "LA")])
    with pytest.raises(ValidationError, match="mode P may be transparent"):
        models.Weights.from_hub(tmp_path).transforms()(photo().convert("P"))


def test_files_and_batches_get_the_same_pixels(tmp_path, image_folder):
    write(tmp_path, config={"model_type": "resnet"}, preprocessor_config={"size": 25})
    preset = models.Weights.from_hub(tmp_path).transforms()
    photo("chelsea").save(tmp_path / "cat.png")
    assert torch.equal(preset(io.open_image(tmp_path / "cat.png")), preset(photo("chelsea")))
    dataset = datasets.ImageFolder(image_folder, transform=preset)
    assert NativeRequest.of(dataset, [0, 1]) is not None
    assert torch.equal(next(iter(datasets.DataLoader(dataset, 2)))[0][1], dataset[1][0])


@pytest.mark.parametrize(
    ("processor", "named"),
    [
        ({"image_processor_type": "DetrImageProcessor"}, "DetrImageProcessor"),
        ({"feature_extractor_type": "BeitFeatureExtractor"}, "BeitFeatureExtractor"),
        ({"size": {"shortest_edge": 800, "longest_edge": 1333}}, "size.*longest_edge"),
        ({"size": {"max_height": 80, "max_width": 80}}, "size.*max_height"),
        ({"size": "224"}, "size is '224'"),
        ({"size": None}, "size is None"),
        ({"image_mean": None}, "image_mean is None"),
        ({"size": 0}, "size is 0"),
        ({"do_center_crop": True}, "crop_size"),
        ({"do_pad": True}, "do_pad"),
        ({"do_resize": "no"}, "do_resize"),
        ({"resample": 4}, "resample"),
        ({"resample": -1}, "resample"),
        ({"crop_pct": 0.9}, "crop_pct"),
        ({"image_std": [0, 1, 1]}, "std"),
        ({"data_format": "channels_last"}, "data_format"),
        ({"do_flip_channel_order": True}, "do_flip_channel_order"),
        ({"auto_map": {"AutoImageProcessor": "mine.Processor"}}, "auto_map"),
        ({"image_processor_type": "ConvNextImageProcessor", "size": [64, 64]}, "size"),
        ({"image_processor_type": "CLIPImageProcessor", "use_square_size": True}, "use_square"),
        ([], "a list"),
    ],
)
def test_a_processors_setting_is_refused_by_name(processor, named, tmp_path):
    write(tmp_path, config={"model_type": "vit"}, preprocessor_config=processor)
    with pytest.raises(ValidationError, match=rf"preprocessor_config\.json of .*{named}"):
        models.Weights.from_hub(tmp_path)


@pytest.mark.parametrize(
    "name", ["microsoft/resnet-50", "google/vit-base-patch16-224", "facebook/dinov2-small"]
)
def test_real_processors(name):
    try:
        huggingface_hub.hf_hub_download(name, "preprocessor_config.json")
        models.Weights.from_hub(name, progress=False)
    except (HubError, huggingface_hub.errors.EntryNotFoundError) as error:
        pytest.skip(f"Hugging Face cannot be reached: {error}")
    assert_as_transformers(name)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"input_size": [3, 65, 65], "crop_pct": 0.95, "interpolation": "bilinear"},
        {"input_size": [3, 64, 64], "crop_pct": 1.15, "interpolation": "lanczos"},
        {"input_size": [3, 64, 64], "crop_pct": None, "interpolation": "nearest"},
        {"input_size": [3, 48, 80], "crop_mode": "squash", "mean": [0.5] * 3, "std": [0.2] * 3},
        {"input_size": [3, 64, 64], "test_input_size": [3, 96, 96], "test_crop_pct": 1.0},
    ],
)
def test_timms_preprocessing(given, tmp_path):
    write(tmp_path, config={"architecture": "resnet18", "pretrained_cfg": given})
    ours = models.Weights.from_hub(tmp_path).transforms()
    theirs = timm.data.create_transform(**timm.data.resolve_data_config({"": 0}, given))
    for image in (photo("chelsea").resize(size) for size in SIZES):
        torch.testing.assert_close(ours(image), theirs(image), rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    "given",
    [
        {"crop_mode": "border"},
        {"input_size": [3, 48, 80]},
        {"input_size": [1, 64, 64]},
        {"interpolation": "random"},
        {"crop_pct": -1},
        {"crop_border_pixels": 4},
        {"label_offset": 1},
        {"hf_hub_filename": "other.bin"},
    ],
)
def test_timms_setting_is_refused_by_name(given, tmp_path):
    write(tmp_path, config={"architecture": "resnet18", "pretrained_cfg": given})
    with pytest.raises(ValidationError, match=rf"config\.json of .*pretrained_cfg\.{min(given)}"):
        models.Weights.from_hub(tmp_path)


def test_a_folders_preset_can_be_saved_and_named_on_the_command_line(tmp_path, cli):
    transformers.ResNetConfig().save_pretrained(tmp_path / "repository")
    transformers.BitImageProcessor(size={"shortest_edge": 40}, crop_size=31).save_pretrained(
        tmp_path / "repository"
    )
    preset = models.Weights.from_hub(tmp_path / "repository").transforms()
    saved = transforms.Compose.from_json(transforms.Compose([preset]).to_json())
    assert saved(photo("chelsea")).equal(preset(photo("chelsea")))
    assert "31" in cli("explain", tmp_path / "repository").out
