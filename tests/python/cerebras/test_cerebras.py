"""Wafer programs, run in the interpreter, against the CPU back end."""

import json
import logging
import re
import threading

import numpy as np
import pytest
import torch
from support import EXACT, MEAN, STD, assert_close, encoded, noise, photo, picture, seeded
from transform_table import CLASSES

import pyflame_vision.transforms as T1
import pyflame_vision.transforms.v2 as T
from pyflame_vision import ValidationError, cerebras, io, models, ops, with_layout

ONE_LEVEL = (1, 0.01)
FLOATS = (1e-5, 1e-5)
NOT_ONE_IMAGE = {"FiveCrop", "TenCrop", "containers of callables", "JPEG"}


def run(program, *inputs, **options):
    return program.run(*inputs, executor="interpreter", **options)


def assert_as_on_cpu(program, pipeline, image, tolerance, seeds=(0,)):
    for seed in seeds:
        got, state = seeded(seed, lambda seed=seed: run(program, image, schedule=seed))
        want, their_state = seeded(seed, pipeline, image)
        assert_close(got, want, tolerance)
        assert torch.equal(state, their_state)


def assert_work_is_estimated(last):
    for kind in ("operations", "scalar_operations", "vector_operations", "vector_starts"):
        estimated, counted = (getattr(each, f"{kind}_per_pe") for each in (last.report, last))
        assert 0.5 < estimated / counted < 2, kind


@pytest.mark.parametrize("name", sorted(set(CLASSES) - NOT_ONE_IMAGE))
def test_every_transform(name):
    pipeline = CLASSES[name].make(T)
    image = torch.from_numpy(np.array(photo("chelsea").resize((43, 37)))).permute(2, 0, 1)
    program = cerebras.compile(pipeline, image.shape, grid=(2, 3))
    assert_as_on_cpu(program, pipeline, image, ONE_LEVEL, seeds=range(3))
    assert_work_is_estimated(program.last_run)


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(9, 7), (50, 61)])
def test_8_bit_resizing_is_exact(mode, size):
    pipeline = T.Resize(size, T.InterpolationMode(mode))
    for image in (noise(3, 41, 47), picture(41, 47), picture(41, 47, "RGBA")):
        program = cerebras.compile(pipeline, (3, 41, 47), "wse2", grid=(4, 4))
        assert_as_on_cpu(program, pipeline, image, EXACT)


def test_pillows_colour_arithmetic_is_exact():
    pipeline = T1.Compose([T1.ColorJitter(0.5, 0.5, 0.9, 0.5), T1.RandomGrayscale(0.3)])
    program = cerebras.compile(pipeline, (3, 40, 50), grid=(1, 1))
    assert_as_on_cpu(program, pipeline, picture(40, 50), EXACT, seeds=range(6))


def test_results_have_the_type_that_came_in():
    pipeline = T.Compose([T.Resize(12), T.RandomHorizontalFlip(1)])
    program = cerebras.compile(pipeline, (3, 20, 30))
    file = io.open_image(encoded(picture(20, 30)))
    for image in (noise(20, 30, 3).numpy(), picture(20, 30, "L"), noise(0, 3, 20, 30), file):
        assert_as_on_cpu(program, pipeline, image, EXACT)


@pytest.mark.parametrize("shape", [(3, 12, 16), (2, 3, 12, 16)])
@pytest.mark.parametrize("step", [T.RandomHorizontalFlip(1), T.Resize((3, 4)), T.Grayscale()])
def test_a_channels_first_array(step, shape):
    image = noise(*shape)
    got = run(cerebras.compile(step, shape), image.numpy())
    assert np.array_equal(got, step(image).numpy())


def test_a_conversion_needs_the_layout_of_such_an_array():
    pipeline, array = T.Compose([T.Resize(6), T.ToImage()]), noise(3, 12, 16).numpy()
    program = cerebras.compile(pipeline, array.shape)
    with pytest.raises(ValidationError, match="with_layout"):
        run(program, array)
    assert_as_on_cpu(program, pipeline, with_layout(array, "CHW"), EXACT)


def test_a_preset():
    preset = models.ResNet18_Weights.IMAGENET1K_V1.transforms(crop_size=20, resize_size=24)
    assert_as_on_cpu(cerebras.compile(preset, (3, 40, 50)), preset, noise(3, 40, 50), FLOATS)


def test_new_draws_compile_nothing():
    rare = T.RandomApply([T.GaussianBlur(5)], p=1e-6)
    pipeline = T.Compose([T.RandomResizedCrop(16), T.RandAugment(), T.ColorJitter(hue=0.2), rare])
    program = cerebras.compile(pipeline, (3, 40, 40), grid=(2, 2))
    sources = program.sources
    run(program, noise(3, 40, 40))
    before = cerebras.compilations()
    assert_as_on_cpu(program, pipeline, noise(3, 40, 40), (6, 0.1), seeds=range(30))
    again = cerebras.compile(pipeline, (3, 33, 57), grid=(2, 2))
    run(again, noise(3, 33, 57))
    assert cerebras.compilations() == before
    assert program.sources == again.sources == sources


def test_an_unlikely_step_is_in_the_program_and_an_absent_one_is_not():
    source = cerebras.compile(T.RandomApply([T.Grayscale()], p=1e-7), (3, 8, 8)).sources["pe.csl"]
    assert "{ gray(); }" in source
    assert "fn filter" not in source
    assert "fn saturation" not in source


def test_compiling_disturbs_no_generator():
    torch.manual_seed(0)
    state = torch.get_rng_state()
    cerebras.compile(T.RandomResizedCrop(8), (3, 20, 20))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("arch", ["wse2", "wse3"])
def test_a_corner_reaches_the_diagonal_neighbour_over_the_fabric(arch):
    blur, image = T.GaussianBlur(5, 2.0), torch.zeros(1, 16, 16)
    image[0, 7, 7] = 1
    program = cerebras.compile(blur, image.shape, arch, dtype="float32", grid=(2, 2))
    (only,) = program.report.passes
    assert (only.tile, only.window, only.halo) == ((8, 8), (8, 8), (2, 2))
    for schedule in range(8):
        got = run(program, image, schedule=schedule, starve=schedule % 2)
        assert got[0, 9, 9] > 0
        assert_close(got, blur(image), FLOATS)
    assert program.last_run.wavelets_per_link == program.report.wavelets_per_link > 0


def test_overlapping_tiles_give_the_same_bits_and_upload_more():
    pipeline, image = T.Compose([T.Resize(30), T.GaussianBlur(7, 2.0)]), noise(3, 100, 90)
    swapping, overlapping = (
        cerebras.compile(pipeline, image.shape, grid=(3, 3), halo_exchange=on)
        for on in (True, False)
    )
    assert torch.equal(run(swapping, image), run(overlapping, image))
    assert overlapping.last_run.wavelets_per_link == 0
    assert overlapping.report.uploaded_bytes > swapping.report.uploaded_bytes


def test_a_halo_wider_than_a_tile():
    blur, image = T.GaussianBlur(15, 4.0), noise(2, 17, 19, dtype=torch.float32)
    program = cerebras.compile(blur, image.shape, dtype=torch.float32, grid=(8, 8))
    assert_as_on_cpu(program, blur, image, FLOATS)


@pytest.mark.parametrize(("fabric", "rectangle"), [(None, (4, 6)), ((3, 5), (2, 4))])
def test_a_batch_spreads_over_the_fabric(fabric, rectangle):
    pipeline = T.Compose([T.Resize(15), T.ColorJitter(contrast=0.9)])
    batch = noise(5, 3, 30, 34) // torch.arange(1, 6, dtype=torch.uint8).view(5, 1, 1, 1)
    program = cerebras.compile(pipeline, batch.shape, grid=(2, 2), fabric=fabric)
    assert program.report.rectangle == rectangle
    assert_as_on_cpu(program, pipeline, batch, EXACT)


def test_the_report():
    pipeline = T.Compose([T.Resize(64), T.CenterCrop(56), T.ColorJitter(0.2, 0.2, 0.2, 0.1)])
    program = cerebras.compile(pipeline, (3, 120, 160))
    run(program, noise(3, 120, 160))
    report = program.last_run.report
    assert 17 * 1024 < report.bytes_per_pe <= report.reserved_bytes <= 34 * 1024
    assert report.uploaded_bytes > 4 * 3 * 105 * 105
    assert_work_is_estimated(program.last_run)
    scalar, vector = report.scalar_operations_per_pe, report.vector_operations_per_pe
    cycles = 20 * scalar + vector + 44 * report.vector_starts_per_pe
    assert (report.operations_per_pe, report.estimated_cycles_per_pe) == (scalar + vector, cycles)
    rate = report.estimated_images_at_once * 850e6 / cycles
    assert report.estimated_images_per_second == pytest.approx(rate)
    assert f"an estimated {report.estimated_code_bytes} for code and stack" in str(report)
    assert "estimate for a full wafer, not measured" in str(report)
    assert json.loads(json.dumps(report.as_dict()))["grid"] == list(report.grid)
    assert len(report.picture().getcolors(1 << 16)) > 4


@pytest.mark.parametrize(
    "step",
    [
        T.Resize((30, 30)),
        T.GaussianBlur(9),  # Its padding is a remap, which is scalar.
        T.Compose([T.ToDtype(torch.float32, scale=True), T.Normalize(MEAN, STD)]),
        T.ToDtype(torch.float16, scale=True),
        T.ColorJitter(brightness=0.5, saturation=0.5, hue=0.3),
        T.RandomSolarize(99, 1),
        T.RandomPosterize(3, 1),
        T.RandomAdjustSharpness(2, 1),
    ],
    ids=lambda step: type(step).__name__,
)
def test_filters_and_point_ops_run_as_vectors(step):
    program = cerebras.compile(step, (3, 40, 40), grid=(2, 2))
    run(program, noise(3, 40, 40))
    last = program.last_run
    assert last.vector_operations_per_pe > 20 * last.scalar_operations_per_pe


def test_a_tile_too_wide_for_a_stride():
    pipeline, image = T.Resize((2, 150)), noise(3, 2, 200)
    program = cerebras.compile(pipeline, image.shape, grid=(1, 1))
    assert program.report.passes[0].window == (2, 200)
    assert_as_on_cpu(program, pipeline, image, EXACT)
    assert_work_is_estimated(program.last_run)


def test_code_takes_its_memory_from_the_data(tmp_path):
    small = cerebras.compile(T.RandomInvert(1), (3, 64, 64)).report
    assert 4176 < small.estimated_code_bytes < 14 * 1024
    assert small.reserved_bytes == 34 * 1024
    roomy = cerebras.compile(T.RandomInvert(1), (3, 64, 64), memory=44 * 1024).report
    assert roomy.reserved_bytes == 48 * 1024 - small.estimated_code_bytes

    pipeline = T.Compose([T.RandomResizedCrop(48), T.RandAugment(), T.ColorJitter(1, 1, 1, 0.5)])
    program = cerebras.compile(pipeline, (3, 64, 64))
    report = program.report
    assert report.bytes_per_pe <= report.reserved_bytes < 34 * 1024
    assert report.reserved_bytes + report.estimated_code_bytes == 48 * 1024
    program.save(tmp_path)
    arrays = re.findall(r"const \w+_WORDS: i16 = (\d{3,});", (tmp_path / "pe.csl").read_text())
    assert 0 < report.reserved_bytes - 4 * sum(map(int, arrays)) < 1024


def test_a_kernel_that_comes_later_takes_memory_too():
    pipeline = T.ColorJitter(1, 1, 1, 0.5)
    program = cerebras.compile(pipeline, (3, 60, 60), grid=(1, 1))
    assert_as_on_cpu(program, pipeline, picture(60, 60), EXACT)
    first, later = program.report, program.last_run.report
    assert later.estimated_code_bytes > first.estimated_code_bytes
    assert later.bytes_per_pe <= later.reserved_bytes == 48 * 1024 - later.estimated_code_bytes


def test_optimal_layout():
    assert cerebras.optimal_layout(16, 16).grid == (1, 1)
    plain, padded = (cerebras.optimal_layout(224, 448, halo=halo) for halo in (0, 4))
    for report in (plain, padded):
        (only,) = report.passes
        assert only.rounds == 1
        assert 25 * 1024 < report.bytes_per_pe <= 34 * 1024
        assert report.grid[0] < report.grid[1]
    assert (plain.passes[0].halo, padded.passes[0].halo) == ((0, 0), (4, 4))


def test_the_default_grid_has_room_for_every_set_of_channels():
    assert cerebras.optimal_layout(56, 56, 256).passes[0].rounds == 1
    assert {each.rounds for each in cerebras.optimal_layout(224, 224, halo=60).passes} == {1}
    pipeline, image = T.Resize(17), noise(23, 40, 60)
    program = cerebras.compile(pipeline, image.shape, memory=16384)
    (only,) = program.report.passes
    assert only.slabs > 1
    assert (only.rounds, min(only.halo)) == (1, 1)
    assert_as_on_cpu(program, pipeline, image, EXACT)
    assert_as_on_cpu(program, pipeline, noise(23, 70, 30), EXACT)


def test_a_full_wafer_is_planned_and_saved(tmp_path):
    chain = T.Compose([T.Resize(256), T.CenterCrop(224), T.ToDtype(torch.float32, scale=True)])
    program = cerebras.compile(T.Compose([chain, T.Normalize(MEAN, STD)]), (9000, 3, 375, 500))
    program.save(tmp_path)
    assert np.prod(program.report.rectangle) > 850_000
    with pytest.raises(ValidationError, match="fabric="):
        run(program, noise(3, 375, 500))


def test_a_step_too_large_for_a_pe_names_both_sizes():
    with pytest.raises(ValidationError, match=r"filter .* needs \d{5,} bytes, and only 34816 are"):
        cerebras.compile(T.Resize((1, 1)), (1, 1, 9000))


def test_a_chain_too_large_for_a_pe_is_split():
    pipeline, image = T.Compose([T.Resize((2, 2)), T.Grayscale()]), noise(3, 70, 90)
    program = cerebras.compile(pipeline, image.shape, grid=(2, 2), memory=8192)
    assert len(program.report.passes) > 1
    assert_as_on_cpu(program, pipeline, image, EXACT)


@pytest.mark.parametrize(
    ("pipeline", "options", "error", "text"),
    [
        (T.Resize(4), {"arch": "wse1"}, ValidationError, "'wse1' is not one of"),
        (T.Resize(4), {"grid": (0, 2)}, ValidationError, "0"),
        (T.Resize(4), {"grid": (995, 2), "arch": "wse2"}, ValidationError, "994x750"),
        (T.Resize(4), {"grid": (4, 4), "fabric": (2, 8)}, ValidationError, "4x4 .* 2x8"),
        (T.Resize(4), {"memory": 50_000}, ValidationError, "50000"),
        (T.RandomHorizontalFlip(), {"dtype": "int64"}, TypeError, "int64"),
        (T.JPEG(50), {}, TypeError, "no wafer kernel"),
        (T.Patchify(4), {}, TypeError, "Patchify"),
        (T.Compose([T.Lambda(abs)]), {}, TypeError, "Lambda runs Python code"),
        (ops.nms, {}, TypeError, "ops.NMS; got nms"),
        (T.Normalize(MEAN, STD), {}, TypeError, "and dtype uint8 describe"),
        (T.Resize(4), {"picture": True, "dtype": "float32"}, ValidationError, "a picture is uint8"),
        (ops.RoIPool(2), {}, TypeError, "RoIPool"),
    ],
)
def test_refusals(pipeline, options, error, text):
    with pytest.raises(error, match=text):
        cerebras.compile(pipeline, (3, 8, 8), **options)


def test_it_says_that_the_interpreter_ran(monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    program = cerebras.compile(T.RandomInvert(1), (1, 2, 2))
    with caplog.at_level(logging.WARNING):
        program.run(noise(1, 2, 2))
    assert (cerebras.sdk_path(), program.last_run.executor) == (None, "interpreter")
    assert "ran in the interpreter" in caplog.text
    with pytest.raises(RuntimeError, match="cslc is not on the PATH"):
        program.run(noise(1, 2, 2), executor="sdk")


def test_threads_share_a_program():
    pipeline, results = T.Resize(11), {}
    program = cerebras.compile(pipeline, (3, 30, 30), grid=(3, 1))
    images = [noise(3, 30, 30, seed=seed) for seed in range(4)]
    threads = [
        threading.Thread(target=lambda i=i: results.update({i: run(program, images[i])}))
        for i in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for i, image in enumerate(images):
        assert torch.equal(results[i], pipeline(image))
