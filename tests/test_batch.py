import csv
import shutil
import threading

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

import napari_color_clustering as ncc
from napari_color_clustering.batch import run_batch
from napari_color_clustering.core.progress import report

PHOTO = data.coffee()[::8, ::8]


def three(image):
    return ncc.kmeans(image, 3)


def four(image):
    return ncc.kmeans(image, 4)


def save(folder, *names):
    """Images that differ in height."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        height = 20 + sum(path.is_file() for path in folder.rglob("*"))
        Image.fromarray(PHOTO[:height]).save(folder / name)


def summary(out):
    with (out / "summary.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name[0] != "."}


@pytest.fixture
def photos(tmp_path):
    save(tmp_path / "photos", "a.png", "b.png", "c.png")
    return tmp_path / "photos"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results" / "today"


def test_a_messy_folder(photos, out):
    save(photos, "a.JPG", "Café au lait.TIF", "=1+1.bmp", "inner/d.png")
    (photos / "notes.txt").write_text("hello")
    (photos / "._a.png").write_text("resource fork")
    (photos / "broken.png").write_bytes((photos / "a.png").read_bytes()[:200])
    batch = run_batch(three, [photos, photos / "b.png", photos / "gone.png"], out)
    assert [path.name for path in batch.failed] == ["broken.png", "gone.png"]
    assert all(message.startswith(str(path)) for path, message in batch.failed.items())
    assert [path.name for path in batch.ignored] == ["inner", "notes.txt"]
    assert not batch.ok
    stems = ["=1+1", "Café au lait", "a-JPG", "a-png", "b", "c"]
    endings = ("-labels.tif", "-palette.csv")
    assert set(contents(out)) == {stem + end for stem in stems for end in endings} | {"summary.csv"}
    rows = summary(out)
    assert len(rows) == 3 * len(stems)
    assert rows[0]["file"] == "'=1+1.bmp"
    for row in rows:
        labels = tifffile.imread(out / row["labels_file"].lstrip("'"))
        with Image.open(photos / row["file"].lstrip("'")) as picture:
            assert np.array_equal(labels, three(np.array(picture)).labels)
        assert int(row["pixels"]) == (labels == int(row["label"])).sum()


def test_equal_names_get_files_of_their_own(tmp_path, out):
    names = ["x/a.png", "y/a.png", "z/y/a.png", "z/A.png", "z/a-png.png", "z/x-a.png"]
    names += [f"z/{'é' * 124}{end}.png" for end in "12"]
    save(tmp_path / "in", *names)
    run_batch(three, [tmp_path / "in" / name for name in names], out)
    files = {row["file"]: row["labels_file"].casefold() for row in summary(out)}
    assert list(files) == names
    assert len(set(files.values())) == len(names)


def test_named_results(photos, out):
    run_batch(lambda image: {"../up": three(image), "..?up": four(image)}, photos / "a.png", out)
    assert [row["result"] for row in summary(out)] == ["../up"] * 3 + ["..?up"] * 4
    assert tifffile.imread(out / "a-.._up-2-labels.tif").max() == 4


def test_a_process_that_returns_nothing_is_reported_and_leaves_nothing(photos, out):
    batch = run_batch(lambda image: None, photos, out)
    assert "must return a Result" in batch.failed[photos / "a.png"]
    assert not any(out.iterdir())


def test_earlier_results_are_replaced_only_when_asked(photos, out):
    run_batch(three, photos, out)
    before = contents(out)
    with pytest.raises(FileExistsError, match=r"--overwrite.*--resume"):
        run_batch(four, photos, out)
    assert contents(out) == before
    run_batch(four, photos, out, overwrite=True)
    assert len(summary(out)) == 12


@pytest.mark.parametrize("name", ["summary.csv", "b-labels.tif"])
def test_files_of_others_are_kept(photos, out, name):
    out.mkdir(parents=True)
    (out / name).write_text("mine")
    with pytest.raises(FileExistsError, match=name):
        run_batch(three, photos, out)
    if name != "summary.csv":
        assert list(run_batch(three, photos, out, resume=True).failed) == [photos / "b.png"]
    assert (out / name).read_text() == "mine"


def test_results_beside_their_inputs(photos):
    save(photos, "a-labels.tif")
    inputs = contents(photos)
    first = run_batch(three, photos, photos)
    for again in (photos, sorted(photos.glob("[!.]*"))):
        assert run_batch(four, again, photos, overwrite=True).done == first.done
    assert len(first.done) == 4
    assert inputs.items() <= contents(photos).items()


def test_a_link_to_an_input_is_not_written_through(photos, out):
    out.mkdir(parents=True)
    (out / "a-labels.tif").symlink_to(photos / "b.png")
    with pytest.raises(FileExistsError, match="is an input"):
        run_batch(three, photos, out, overwrite=True)


@pytest.mark.parametrize("settings", [None, "three"])
def test_resume_does_only_what_is_missing_or_changed(photos, out, settings):
    run_batch(three, photos, out, settings=settings)
    (out / "b-palette.csv").unlink()
    save(photos, "a.jpg", "c.png")
    with (out / ".color-cluster.jsonl").open("a") as journal:
        journal.write('{"source": "cut sho')
    batch = run_batch(three, photos, out, resume=True, settings=settings)
    assert [path.name for path in batch.done] == ["a.jpg", "b.png", "c.png"]
    assert batch.resumed == (photos / "a.png",)
    run_batch(three, photos, out.parent / "fresh")
    for resumed, fresh in zip(summary(out), summary(out.parent / "fresh"), strict=True):
        assert resumed | {"labels_file": ""} == fresh | {"labels_file": ""}
    assert len({row["labels_file"] for row in summary(out)}) == 4


@pytest.mark.parametrize(("first", "second"), [(None, None), ("3", "4"), ("3", None), (None, "4")])
def test_resume_never_mixes_settings(photos, out, first, second):
    run_batch(three, photos / "a.png", out, settings=first)
    before = contents(out)
    with pytest.raises(FileExistsError, match="other settings"):
        run_batch(four, photos / "b.png", out, resume=True, settings=second)
    assert contents(out) == before
    run_batch(four, photos, out, resume=True, overwrite=True, settings=second)
    assert len(summary(out)) == 12


def test_resume_adds_to_the_summary_and_follows_a_move(photos, out):
    run_batch(three, photos / "a.png", out, settings="3")
    run_batch(three, photos / "b.png", out, settings="3", resume=True)
    assert len(summary(out)) == 6
    moved = shutil.move(photos, photos.with_name("moved"))
    assert len(run_batch(three, moved, out, settings="3", resume=True).resumed) == 2
    assert [row["file"] for row in summary(out)[::3]] == ["a.png", "b.png", "c.png"]


@pytest.mark.parametrize("stop", [ncc.Cancelled, KeyboardInterrupt])
@pytest.mark.parametrize("over_earlier_results", [False, True])
def test_a_stopped_batch_resumes(photos, out, stop, over_earlier_results):
    if over_earlier_results:
        run_batch(four, photos, out)
    stuck = threading.Event()

    def endless_after_the_first(image):
        while len(image.data) > 20:
            stuck.set()
            report("Fitting", 0)
        return three(image)

    def watch(stage, done):
        if stuck.is_set():
            raise stop

    with pytest.raises(stop), ncc.progress(watch), ncc.threads(1):
        run_batch(endless_after_the_first, photos, out, overwrite=True)
    assert [row["file"] for row in summary(out)] == ["a.png"] * 3
    assert len(run_batch(three, photos, out, resume=True).done) == 2
    run_batch(three, photos, out.parent / "fresh")
    assert contents(out) == contents(out.parent / "fresh")


def test_files_run_side_by_side_and_progress_ends_at_one(photos, out):
    together, shares = threading.Barrier(3, timeout=30), []

    def meet(image):
        together.wait()
        return three(image)

    with ncc.threads(3), ncc.progress(lambda stage, done: shares.append(done)):
        assert run_batch(meet, photos, out).ok
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_nothing_to_do_is_refused(tmp_path, photos):
    with pytest.raises(ValueError, match="no PNG"):
        run_batch(three, tmp_path, tmp_path / "out")
    with pytest.raises(NotADirectoryError):
        run_batch(three, photos, photos / "a.png")
