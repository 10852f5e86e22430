import struct
import warnings
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import color, data

import napari_color_clustering as ncc
from napari_color_clustering.io.images import napari_misreads, read_image

RGB = np.ascontiguousarray(data.astronaut()[100:340:6, 100:388:6])
GRAY = RGB[..., 1].copy()
ALPHA = np.where(RGB[..., 0] > 120, 255, 0).astype(np.uint8)
RGBA = np.dstack([RGB, ALPHA])
GRAY_RGBA = np.dstack([GRAY, GRAY, GRAY, ALPHA])
DEEP = RGB.astype(np.uint16) * 256 + GRAY[::-1, :, None]
INDEX = GRAY // 64
TABLE = np.array([[200, 0, 0], [0, 150, 30], [10, 20, 250], [255, 255, 0]], np.uint8)
BITS = (GRAY > 100).astype(np.uint8) * 255
INKS = np.dstack([255 - RGB, GRAY // 3])
CMYK = Image.frombytes("CMYK", GRAY.shape[::-1], INKS.tobytes())
STACK = np.stack([GRAY, GRAY[::-1], 255 - GRAY, GRAY // 2, GRAY // 3])
COLORMAP = np.zeros((3, 256), np.uint16)
COLORMAP[:, :4] = TABLE.T.astype(np.uint16) * 257
ROTATION = Image.Exif()
ROTATION[0x0112] = 6


def pillow(picture, **options):
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    return lambda path: picture.save(path, **options)


def indexed(**options):
    picture = Image.fromarray(INDEX)
    picture.putpalette(TABLE.tobytes())
    return pillow(picture, **options)


def png(array):
    return lambda path: path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(array)))


def tiff(array, photometric="minisblack", **options):
    return lambda path: tifffile.imwrite(path, array, photometric=photometric, **options)


def lab_samples():
    lab = np.rint(color.rgb2lab(RGB) * [2.55, 1, 1]).astype(np.int16)
    return lab.astype(np.uint8)


# Each file: how to write it, what a person sees, and the mean error that its encoding allows.
FILES = {
    "rgb.png": (pillow(RGB), RGB, 0),
    "rgba.png": (pillow(RGBA), RGBA, 0),
    "gray.png": (pillow(GRAY), GRAY, 0),
    "small.png": (pillow(RGB[:30]), RGB[:30], 0),
    "gray-alpha.png": (pillow(np.dstack([GRAY, ALPHA])), GRAY_RGBA, 0),
    "deep.png": (png(DEEP), DEEP, 0),
    "deep-gray.png": (png(DEEP[..., 0]), DEEP[..., 0], 0),
    "deep-gray-alpha.png": (png(DEEP[..., :2]), DEEP[..., [0, 0, 0, 1]], 0),
    "palette.png": (indexed(), TABLE[INDEX], 0),
    "clear.png": (indexed(transparency=1), np.dstack([TABLE[INDEX], (INDEX != 1) * 255]), 0),
    "keyed.png": (
        pillow(TABLE[INDEX], transparency=(200, 0, 0)),
        np.dstack([TABLE[INDEX], (INDEX != 0) * 255]),
        0,
    ),
    "bits.png": (pillow(BITS > 0), BITS, 0),
    "frames.png": (
        pillow(RGB, save_all=True, append_images=[Image.fromarray(255 - RGB)]),
        np.stack([RGB, 255 - RGB]),
        0,
    ),
    "rotated.jpg": (pillow(RGB, quality=98, subsampling=0, exif=ROTATION), RGB, 3),
    "gray.jpg": (pillow(GRAY, quality=98), GRAY, 2),
    "cmyk.jpg": (pillow(CMYK, quality=98), np.array(CMYK.convert("RGB")), 3),
    "rgb.bmp": (pillow(RGB), RGB, 0),
    "palette.bmp": (indexed(), TABLE[INDEX], 0),
    "bits.bmp": (pillow(BITS > 0), BITS, 0),
    "rgba.webp": (pillow(RGBA, lossless=True, exact=True), RGBA, 0),
    "rgb.webp": (pillow(RGB, lossless=True), RGB, 0),
    "lzw.tif": (pillow(RGB, compression="tiff_lzw"), RGB, 0),
    "jpeg.tif": (tiff(RGB, "rgb", compression="jpeg", subsampling=(1, 1)), RGB, 5),
    "deep.tif": (tiff(DEEP, "rgb", byteorder=">", bigtiff=True, tile=(16, 16)), DEEP, 0),
    "rgba.tif": (pillow(RGBA), RGBA, 0),
    "planar.tif": (tiff(np.moveaxis(RGB, -1, 0), "rgb", planarconfig="separate"), RGB, 0),
    "named.tif": (tiff(RGB, "rgb", metadata={"axes": "YXC"}), RGB, 0),
    "cmyk.tif": (pillow(CMYK), np.array(CMYK.convert("RGB")), 0.1),
    "ycbcr.tif": (pillow(Image.fromarray(RGB).convert("YCbCr")), RGB, 1.5),
    "lab.tif": (tiff(lab_samples(), "cielab"), RGB, 1.5),
    "palette.tif": (tiff(INDEX, "palette", colormap=COLORMAP), TABLE[INDEX], 0),
    "inverse.tif": (tiff(255 - GRAY, "miniswhite"), GRAY, 0),
    "deep-inverse.tif": (tiff(65535 - DEEP[..., 0], "miniswhite"), DEEP[..., 0], 0),
    "fax.tif": (pillow(BITS > 0, compression="group4"), BITS, 0),
    "inverse-bits.tif": (tiff(BITS == 0, "miniswhite"), BITS, 0),
    "gray-alpha.tif": (pillow(np.dstack([GRAY, ALPHA])), GRAY_RGBA, 0),
    "multiplied.tif": (
        tiff(np.dstack([RGB // 3, np.full_like(GRAY, 85)]), "rgb", extrasamples=["assocalpha"]),
        np.dstack([RGB // 3 * 3, np.full_like(GRAY, 85)]),
        0,
    ),
    "spot.tif": (tiff(RGBA, "rgb", extrasamples=["unspecified"]), RGB, 0),
    "float.tif": (tiff(GRAY / np.float32(7)), GRAY / np.float32(7), 0),
    "stack.tif": (tiff(STACK), STACK, 0),
    "channels.ome.tif": (tiff(STACK, metadata={"axes": "CYX"}), STACK, 0),
    "samples.tif": (tiff(STACK, planarconfig="separate"), np.moveaxis(STACK, 0, -1), 0),
}


@pytest.mark.parametrize("name", FILES)
def test_colors_are_what_a_person_sees(tmp_path, name):
    write, seen, tolerance = FILES[name]
    write(tmp_path / name)
    image = read_image(tmp_path / name)
    assert image.data.shape == seen.shape
    assert np.abs(image.data.astype(float) - seen).mean() <= tolerance
    assert image.options["rgb"] == (seen.shape[-1] in (3, 4))


@pytest.mark.parametrize("name", FILES)
def test_misreads_agrees_with_naparis_reader(tmp_path, name):
    from napari.layers import Image as Layer
    from napari_builtins.io import napari_get_reader

    path = tmp_path / name
    FILES[name][0](path)
    with warnings.catch_warnings(action="ignore"):
        [(array, *_)] = napari_get_reader(str(path))(str(path))
    image = read_image(path)
    has_channels = "channel_axis" in image.options
    same = np.array_equal(array, image.data) and Layer(array).rgb == has_channels
    assert napari_misreads(path) == (not same)


def test_misreads_is_false_for_other_files(tmp_path):
    np.save(tmp_path / "array.npy", RGB)
    assert not any(map(napari_misreads, [tmp_path / "array.npy", tmp_path, tmp_path / "gone.png"]))


def test_content_decides_the_format(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "é b.JPG", "PNG")
    assert np.array_equal(read_image(tmp_path / "é b.JPG"), RGB)


def test_cmyk_goes_through_its_profile(tmp_path):
    # A press on which only the black ink prints, and lowers L* in proportion.
    ramp = bytes(range(256))
    matrix = struct.pack(">9i", 65536, 0, 0, 0, 65536, 0, 0, 0, 65536)
    corners = bytes([255, 128, 128, 0, 128, 128]) * 8
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + matrix + ramp * 4 + corners + ramp * 3
    header = struct.pack(">I4xI12s12x4s88x", 144 + len(table), 2 << 24, b"prtrCMYKLab ", b"acsp")
    profile = header + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
    for name in ("press.jpg", "press.tif"):
        CMYK.save(tmp_path / name, icc_profile=profile)
        lab = color.rgb2lab(read_image(tmp_path / name).data)
        assert np.abs(lab[..., 0] - (100 - INKS[..., 3] / 2.55)).mean() < 2
        assert np.abs(lab[..., 1:]).max() < 2


OME = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 250, "PhysicalSizeYUnit": "nm", "PhysicalSizeZ": 2}
IMAGEJ = {"imagej": True, "resolution": (2, 4)}


@pytest.mark.parametrize(
    ("array", "options", "expected"),
    [
        (GRAY, {}, None),
        (GRAY, {"resolution": (72, 72), "resolutionunit": "INCH"}, None),
        (GRAY, {"resolution": (254, 508), "resolutionunit": "INCH"}, (50, 100)),
        (GRAY, {"resolution": (2e4, 4e4), "resolutionunit": "CENTIMETER"}, (0.25, 0.5)),
        (GRAY, {"ome": True, "metadata": OME}, (0.25, 0.5)),
        (STACK, {"ome": True, "metadata": OME | {"axes": "TYX"}}, (0.25, 0.5)),
        (STACK, {"ome": True, "metadata": OME | {"axes": "ZYX"}}, (2, 0.25, 0.5)),
        (STACK, IMAGEJ | {"metadata": {"axes": "ZYX", "unit": "um"}}, (0.25, 0.5)),
        (
            np.stack([STACK, STACK]),
            IMAGEJ | {"metadata": {"axes": "ZCYX", "unit": "micron", "spacing": 3}},
            (3, 0.25, 0.5),
        ),
    ],
)
def test_pixel_size_reaches_the_table(tmp_path, array, options, expected):
    tiff(array, **options)(tmp_path / "a.tif")
    result = ncc.kmeans(read_image(tmp_path / "a.tif"), 2)
    if expected is None:
        assert "area" not in result.table
        return
    column, unit = ("area", "µm²") if len(expected) == 2 else ("volume", "µm³")
    assert result.table[column].sum() == pytest.approx(result.labels.size * np.prod(expected))
    assert result.layout.spacing[-len(expected) :] == pytest.approx(expected)
    assert set(result.table["unit"]) == {unit}


@pytest.mark.parametrize("name", ["rgb.png", "rotated.jpg", "rgb.bmp", "rgb.webp", "deep.tif"])
@pytest.mark.parametrize("share", [0, 0.004, 0.6])
def test_a_cut_file_is_refused_by_name(tmp_path, name, share):
    path = tmp_path / name
    FILES[name][0](path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(ValueError, match=name):
        read_image(path)


@pytest.mark.parametrize("name", ["rgb.png", "gray.jpg", "rgb.bmp", "lzw.tif"])
def test_a_small_file_that_declares_a_huge_image_is_refused(tmp_path, name):
    path = tmp_path / name
    FILES[name][0](path)
    content = bytearray(path.read_bytes())
    if name.endswith("png"):
        struct.pack_into(">II", content, 16, 30000, 30000)
        struct.pack_into(">I", content, 29, zlib.crc32(content[12:29]))
    elif name.endswith("jpg"):
        struct.pack_into(">HH", content, content.index(b"\xff\xc0") + 5, 30000, 30000)
    elif name.endswith("bmp"):
        struct.pack_into("<II", content, 18, 30000, 30000)
    path.write_bytes(content)
    if name.endswith("tif"):
        with tifffile.TiffFile(path, mode="r+") as file:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                file.pages[0].tags[tag].overwrite(30000)
    with pytest.raises(ValueError, match=r"declares 30,000 × 30,000|900000000 pixels"):
        read_image(path)


def test_missing_planes_are_not_filled_with_black(tmp_path):
    path = tmp_path / "a.ome.tif"
    tiff(STACK, metadata={"axes": "ZYX"})(path)
    tifffile.tiffcomment(path, tifffile.tiffcomment(path).replace('SizeZ="5"', 'SizeZ="7"'))
    with pytest.raises(ValueError, match="planes are missing"):
        read_image(path)
