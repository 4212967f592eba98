"""A deferred picture behaves as Pillow's own."""

import copy
import gc
import io
import os
import pickle
import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from accelerator_support import PHOTO, accelerated, assert_same, attempt, jpeg
from PIL import Image, ImageDraw, ImageEnhance, ImageFile, ImageFilter, ImageOps, ImagePalette
from support import encoded, run_python

import pyflame_vision
from pyflame_vision import _core
from pyflame_vision._samples import deferred, recipes
from pyflame_vision._samples.pillow import share_bands

FILES = {
    "colour": jpeg(comment=b"note", dpi=(300, 300)),
    "unsubsampled": jpeg(subsampling=0, restart_marker_rows=1),
    "gray": jpeg("L"),
    "progressive": jpeg(progressive=True),
    "ink": jpeg("CMYK"),
    "png": encoded(PHOTO, "PNG", transparency=(1, 2, 3)),
    "alpha": encoded(PHOTO.convert("RGBA"), "PNG"),
    "palette": encoded(PHOTO.convert("P"), "GIF"),
}


def opened(name="colour"):
    return Image.open(io.BytesIO(FILES[name]))


def is_deferred(picture):
    return deferred.recipe_of(picture) is not None


def any_operation(rng):
    def side():
        return rng.choice([1, 2, 37, 150, 190, rng.randint(1, 260)])

    left, top, size = rng.randint(-20, 100), rng.randint(-20, 100), (side(), side())
    box = (left, top, left + size[0], top + size[1])
    resample, turn = rng.choice([None, *Image.Resampling]), rng.choice(list(Image.Transpose))
    sampling = rng.choice([Image.NEAREST, Image.BILINEAR, Image.BICUBIC])
    matrix = [one + rng.choice([0, rng.uniform(-0.4, 0.4)]) for one in (1, 0, 0, 0, 1, 0)]
    matrix[2], matrix[5] = rng.uniform(-30, 30), rng.choice([0, 7, -3.5])
    fill, angle = (
        rng.choice([None, None, None, 9, (1, 2, 3), (4, 5, 6), "red"]),
        rng.choice([90, rng.uniform(0, 360)]),
    )
    mode = rng.choice(["RGB", "RGB", "L", "RGBA", None])
    return rng.choice(
        [
            lambda p: p.convert(mode),
            lambda p: p.crop(box),
            lambda p: p.crop([edge + 0.5 for edge in box]),
            lambda p: p.resize(size, resample),
            lambda p: p.resize(size, resample),
            lambda p: p.resize(size, box=(1.5, 0, 20, 30)),
            lambda p: p.transpose(turn),
            lambda p: p.transform(size, Image.AFFINE, matrix, sampling, fillcolor=fill),
            lambda p: p.rotate(angle, sampling, expand=left > 0, fillcolor=fill),
            lambda p: p.copy(),
            lambda p: p.thumbnail(size),
            lambda p: p.paste(7, box),
            lambda p: p.load() and None,
            lambda p: p.close() if left < 0 else None,
            lambda p: p.filter(ImageFilter.SHARPEN),
            lambda p: ImageEnhance.Color(p).enhance(1.3),
            ImageOps.exif_transpose,
            np.asarray,
        ]
    )


@pytest.mark.parametrize("seed", range(6))
def test_any_program_on_a_tree_of_pictures_gives_pillows_results(seed):
    def program():
        rng, results = random.Random(seed), []
        for name in [*FILES, *["colour"] * 24]:
            pictures = [opened(name)]
            for _ in range(8):
                made = attempt(any_operation(rng), rng.choice(pictures[-3:]))
                (pictures if isinstance(made, Image.Image) else results).append(made)
            rng.shuffle(pictures)
            results += [attempt(lambda p: (p.tobytes(), p)[1], picture) for picture in pictures]
        return results

    taken = assert_same(program).taken
    assert taken.keys() >= {"load", "crop", "resize", "transform", "tobytes"}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_the_usual_steps_compute_nothing(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = jpeg(exif=exif)

    def program():
        picture = Image.open(io.BytesIO(data))
        picture.load()
        upright = ImageOps.exif_transpose(picture.convert("RGB"))
        upright.load()
        return [picture, upright, ImageOps.mirror(upright.crop((3, 4, 90, 99)).resize((20, 30)))]

    assert_same(program)
    with accelerated():
        assert all(map(is_deferred, program()))


@pytest.fixture
def decodes(monkeypatch):
    """Counts the reads of a recipe whose graph still starts at the file."""
    count, renewed = [], recipes.Recipe._renewed

    def counting(recipe):
        if recipe._from is None and not recipe.is_kept:
            count.append(recipe)
        return renewed(recipe)

    monkeypatch.setattr(recipes.Recipe, "_renewed", counting)
    monkeypatch.setattr(recipes, "_files_expected_twice", 0)
    return count


def test_ten_crops_cost_one_decode(decodes):
    with accelerated():
        picture = opened().convert("RGB").resize((100, 100))
        for crop in [picture.crop((at, at, at + 9, at + 9)) for at in range(10)]:
            crop.getextrema()
    assert len(decodes) == 1


@pytest.mark.parametrize("side", [9, 130])
def test_a_program_that_reads_each_file_again_soon_decodes_each_once(side, decodes):
    with accelerated():
        for _ in range(20):
            picture = opened().convert("RGB")
            for at in range(10):
                picture.crop((at, at, at + side, at + side)).getextrema()
    assert len(decodes) == 20 + 1


def test_later_changes_to_the_file_or_the_parent_do_not_reach_a_result(tmp_path):
    def program():
        path = tmp_path / "photo.jpg"
        path.write_bytes(FILES["colour"])
        with Image.open(path) as file:
            parent = file.convert("RGB")
        path.write_bytes(b"gone")
        before = parent.crop((0, 0, 50, 50))
        ImageDraw.Draw(parent).rectangle((5, 5, 30, 30), "red")
        after, resized = parent.crop((0, 0, 50, 50)), parent.resize((40, 40))
        parent.info["note"] = 1
        parent.paste(0, (0, 0, 100, 100))
        parent.close()
        return file, file.fp, file.tile, before, after, resized, attempt(parent.copy)

    assert assert_same(program).taken["load"] == 1


def test_pixel_access_reads_and_writes_the_picture():
    def program():
        picture = opened()
        pixels, earlier = picture.load(), picture.copy()
        pixels[1, 2] = (9, 8, 7)
        closed, dropped = opened(), opened().convert("L").load()
        outliving = closed.load()
        closed.close()
        outside = attempt(pixels.__getitem__, (999, 0))
        return picture.crop((0, 0, 5, 5)), earlier, outliving[3, 3], dropped[4, 4], outside

    assert_same(program)


def test_drafts_copies_pickles_and_saved_files_are_pillows():
    def program():
        draft, late = opened(), opened()
        draft.draft("L", (60, 60))
        late.load()
        crop = late.crop((1, 1, 60, 60))
        return [
            draft.convert("RGB"),
            late.draft("L", (60, 60)),
            pickle.dumps([late, crop]),
            copy.copy(late.copy()),
            copy.deepcopy(late.copy()),
            encoded(late, quality="keep"),
            encoded(crop.copy(), "PNG"),
            crop.copy() == crop,
            attempt(opened().verify),
        ]

    assert_same(program)


@pytest.mark.parametrize("allows_cuts", [False, True])
@pytest.mark.parametrize("name", ["colour", "unsubsampled", "progressive"])
def test_a_damaged_file_fails_where_it_does_in_pillow(name, allows_cuts, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", allows_cuts)
    rng, files = random.Random(1), []
    for _ in range(120):
        data = bytearray(FILES[name])
        at = rng.choice([rng.randrange(150, 700), rng.randrange(len(data))])
        patch = rng.choice([rng.randbytes(1), rng.randbytes(9), b"\xff" + rng.randbytes(1), b""])
        data[at : rng.choice([at + len(patch)] * 5 + [at + 300, None])] = patch
        files.append(bytes(data) + rng.choice([b"", b"", b"\xff\xd9", bytes(99)]))

    def load(data):
        try:
            picture = Image.open(io.BytesIO(data)).convert("RGB")
        except Exception as error:
            return type(error), str(error).partition(" <")[0]
        return picture.crop((70, 60, 150, 140))

    calls = assert_same(lambda: list(map(load, files)))
    assert calls.taken["load"] > 5
    assert "a JPEG that is damaged or unusual" in calls.reasons["load"]


def test_a_crop_over_pillows_limit_still_warns(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 30_000)
    assert_same(lambda: [attempt(opened().crop, (0, 0, side, side)) for side in (200, 400)])


def test_our_own_limits_only_make_a_call_fall_through():
    pyflame_vision.limits.max_image_width = 170
    assert_same(lambda: opened().resize((160, 100)).resize((300, 300)))


def test_a_large_picture_is_computed_straight_into_pillows_memory():
    assert_same(lambda: opened().resize((2100, 2100), Image.NEAREST))
    with accelerated():
        assert share_bands(opened().resize((2100, 2100), Image.NEAREST)) is not None


def test_a_long_chain_of_steps_works():
    def program():
        picture = opened()
        for _ in range(1500):
            picture = ImageOps.flip(picture)
        return picture

    assert_same(program)


def test_kept_thumbnails_let_go_of_their_files(monkeypatch):
    monkeypatch.setattr(deferred, "_RECENT_BYTES", 1 << 20)
    monkeypatch.setattr(recipes, "_files_expected_twice", 0)
    with accelerated():
        kept = [opened().resize((8, 8)) for _ in range(20)]
        assert [is_deferred(picture) for picture in kept] == [False] * 15 + [True] * 5


def test_thumbnails_and_closed_pictures_soon_let_go_of_decoded_pixels():
    with accelerated():
        kept = []
        for _ in range(10):
            picture = opened()
            np.asarray(picture)
            kept += [picture.resize((8, 8)), picture]
            picture.close()
        assert ["load" in vars(picture) for picture in kept] == [False] * 12 + [True] * 8


def test_smallish_files_that_pillow_needs_whole_are_mostly_left_to_it(monkeypatch):
    monkeypatch.setattr(deferred, "_files_to_skip", 0)

    def deferred_of_32(use):
        count = 0
        for _ in range(32):
            picture = opened().convert("RGB")
            count += is_deferred(picture)
            use(picture).getextrema()
        return count

    with pyflame_vision.accelerate():
        assert deferred_of_32(lambda picture: picture) == 2
        assert deferred_of_32(lambda picture: picture.resize((9, 9))) == 32


def test_a_dropped_picture_is_freed_at_once():
    gc.disable()
    try:
        with accelerated():
            reference = weakref.ref(opened().convert("RGB"))
            assert reference() is None
    finally:
        gc.enable()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_finds_the_pixels_computed():
    with accelerated():
        picture = opened().convert("RGB")
        if (child := os.fork()) == 0:
            os._exit(is_deferred(picture))
        assert os.waitpid(child, 0)[1] == 0


def test_threads_may_share_a_picture():
    def program():
        with ThreadPoolExecutor(4) as pool:
            jobs = [np.array, Image.Image.getextrema, lambda p: p.resize((9, 9)).tobytes()] * 2
            pictures = [opened().convert("RGB").crop((1, 1, 150, 140)) for _ in range(30)]
            return [job.result() for job in [pool.submit(f, p) for p in pictures for f in jobs]]

    assert_same(program)


def test_a_pool_that_loads_for_another_thread_does_the_work_itself(decodes, monkeypatch):
    monkeypatch.setattr(recipes, "_threads_hand_over", False)

    def load(_):
        return opened().convert("RGB").resize((50, 50))

    def program():
        with ThreadPoolExecutor(2) as pool:
            return [picture.getextrema() for n in (1, 9) for picture in pool.map(load, range(n))]

    assert_same(program)
    assert len(decodes) == 1
    with accelerated(), ThreadPoolExecutor(1) as pool:
        list(pool.map(lambda n: load(n).getextrema(), range(9)))
    assert len(decodes) == 1 + 8


def test_a_picture_that_is_deferred_during_an_undo_still_works():
    with accelerated():
        parent = opened().convert("RGB")
        recipe = deferred.recipe_of(parent)
    assert deferred.made_from(parent, recipe).getextrema() == parent.getextrema()


def test_the_frames_of_a_phones_photograph_are_pillows():
    data = encoded(PHOTO, "MPO", save_all=True, append_images=[PHOTO.rotate(180)])

    def program():
        picture = Image.open(io.BytesIO(data))
        first = picture.resize((40, 30))
        picture.seek(1)
        second = picture.resize((40, 30))
        picture.seek(0)
        return first, second, picture

    assert assert_same(program).taken["load"] == 1


def test_a_palette_that_only_load_installs_is_followed():
    def program():  # This is `putpalette` before Pillow 13.
        picture = opened("gray").copy()
        picture._mode, picture.palette = "P", ImagePalette.raw("RGB", bytes(range(256)) * 3)
        picture.load()
        return picture.convert("RGB")

    assert_same(program)


def test_a_stream_need_not_seek_to_its_end_or_read_all_at_once():
    class Trickle(io.BytesIO):
        def seek(self, offset, whence=io.SEEK_SET):
            if whence == io.SEEK_END:
                raise NotImplementedError
            return super().seek(offset, whence)

        def read(self, size):
            return super().read(min(size, 999))

    assert assert_same(lambda: Image.open(Trickle(FILES["colour"])).copy()).taken["load"]


def test_our_transforms_decode_an_opened_file_themselves():
    run_python(
        """
        import io, sys
        import numpy as np, PIL.Image, PIL.ImageFile
        import pyflame_vision.transforms as T
        data = bytes.fromhex(sys.argv[1])
        chain = T.Compose([T.CenterCrop(64), T.ToTensor()])
        loaded = PIL.Image.open(io.BytesIO(data)).copy()
        decoder, PIL.Image._getdecoder = PIL.Image._getdecoder, None
        with PIL.Image.open(io.BytesIO(data)) as picture:
            assert np.array_equal(chain(picture), chain(loaded))
        assert picture.tobytes() == loaded.tobytes() and "torch" not in sys.modules
        """,
        FILES["colour"].hex(),
    )


def test_only_a_jpeg_that_cannot_fail_is_sound():
    def is_sound(data):
        return _core.open_sound_jpeg(_core.share_array(data), _core.ReadMode.RGB) is not None

    assert [name for name, data in FILES.items() if is_sound(data)] == list(FILES)[:4]
    assert not is_sound(FILES["colour"][:-2])
