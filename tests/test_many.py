import weakref

import numpy as np
import pytest
from PIL import Image
from skimage import data

import napari_color_clustering as ncc
from napari_color_clustering import many
from napari_color_clustering.methods import METHODS

FIRST, SECOND = data.coffee()[:384:6, :576:6], data.astronaut()[::8, :480:5]
RED, BLUE = (np.full((40, 40, 3), color, np.uint8) for color in ([200, 0, 0], [0, 0, 90]))


def save(folder, images):
    paths = [folder / f"{number}.png" for number in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        Image.fromarray(image).save(path)
    return paths


def test_a_fit_on_parts_is_the_fit_on_the_whole(tmp_path):
    whole = ncc.kmeans(np.concatenate([FIRST, SECOND]), 5).palette
    paths = save(tmp_path, [FIRST, SECOND])

    def refilled():
        buffer = np.empty_like(FIRST)
        for image in (FIRST, SECOND):
            buffer[:] = image
            yield buffer

    deeper = SECOND.astype(np.uint16) * 257
    mixed = [str(paths[0]), ncc.ImageData(deeper)]
    for images in ([FIRST, SECOND], paths, iter(paths), tmp_path, mixed, refilled()):
        assert np.array_equal(many.fit(images, ncc.kmeans, n_clusters=5).palette, whole)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_a_class_that_only_one_image_has(method):
    noise = np.random.default_rng(0).integers(0, 9, RED.shape, np.uint8)
    count = {"n_clusters": 2} if "n_clusters" in METHODS[method].parameters else {}
    model = many.fit((image + noise for image in (RED, BLUE)), method, **count)
    assert model.apply(BLUE + noise).counts.tolist() == [1600, 0]
    assert model.apply(RED + noise).counts.tolist() == [0, 1600]


@pytest.mark.parametrize("wrap", [list, iter])
def test_each_image_has_its_own_mask(wrap):
    both, top = np.concatenate([RED, BLUE]), np.arange(80)[:, None].repeat(40, axis=1) < 40
    images = [ncc.ImageData(BLUE, {"mask": np.zeros((40, 40))}), ncc.ImageData(both, {"mask": top})]
    assert many.fit(wrap(images), n_clusters=1).palette.tolist() == [[200, 0, 0]]


def test_one_array_is_one_image():
    assert many.fit(FIRST, n_clusters=3).to_dict() == ncc.kmeans(FIRST, 3).model.to_dict()


@pytest.mark.parametrize("from_files", [True, False])
def test_images_are_made_once_and_let_go(tmp_path, monkeypatch, from_files):
    made, alive = [], []

    def make(path=None):
        image = FIRST.copy()
        made.append(weakref.ref(image))
        alive.append(sum(each() is not None for each in made))
        return image

    monkeypatch.setattr(many, "read_image", make)
    many.fit(tmp_path / f"{number}.png" if from_files else make() for number in range(12))
    assert len(made) == 12
    assert max(alive) <= 3


def test_errors_name_the_image(tmp_path):
    paths = save(tmp_path, [FIRST, SECOND[..., 0], SECOND[:9]])
    with pytest.raises(ValueError, match=r"1\.png .*gray.*RGB"):
        many.fit(paths)
    with pytest.raises(ValueError, match=r"2\.png: The mask"):
        many.fit(paths[::2], mask=np.ones(FIRST.shape[:2]))
    paths[1].write_text("not an image")
    with pytest.raises(ValueError, match=r"1\.png is not an image"):
        many.fit(paths)
    with pytest.raises(ValueError, match="Image 2 comes with another value_range"):
        many.fit([FIRST, ncc.ImageData(SECOND, {"value_range": 100})])


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="no images"):
        many.fit([])
    with pytest.raises(ValueError, match="Choose from kmeans"):
        many.fit([FIRST], "k-means")
    with pytest.raises(TypeError, match="no parameter 'clusters'"):
        many.fit([FIRST], clusters=3)


def test_notes_are_warned_at_the_caller():
    with pytest.warns(ncc.ClusteringWarning, match="only 2 colors") as caught:
        many.fit([RED, BLUE], n_clusters=5)
    assert caught[0].filename == __file__


def test_progress_rises_through_the_images_and_can_cancel():
    seen = []

    def follow(stage, done):
        seen.append(done)
        if done == 0.75:
            raise ncc.Cancelled

    with pytest.raises(ncc.Cancelled), ncc.progress(follow):
        many.fit([FIRST, SECOND, FIRST, SECOND])
    assert seen == sorted(seen)
    assert set(seen) == {0, 0.25, 0.5, 0.75}
