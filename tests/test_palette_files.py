import numpy as np
import pytest
from skimage import color, data

import napari_color_clustering as ncc
from napari_color_clustering.io.palettes import Palette, read_palette
from napari_color_clustering.methods.given_palette import palette_model

COLORS = ("#ff8800", "#001122", "#aabbcc")
NAMES = ("Burnt orange", "Café", "facade")
PHOTO = data.coffee()[::4, ::4]


def read(tmp_path, text):
    path = tmp_path / "card.txt"
    path.write_bytes(text.encode())
    return read_palette(path)


def lines(pattern, head=""):
    return head + "".join(
        pattern.format(*bytes.fromhex(code[1:]), hex=code[1:], HEX=code[1:].upper(), name=name, n=n)
        + "\n"
        for n, (code, name) in enumerate(zip(COLORS, NAMES, strict=True), start=100200)
    )


@pytest.mark.parametrize(
    "text",
    [
        lines("{:3} {:3} {:3}\t{name}", "GIMP Palette\nName: Wool\nColumns: 4\n# spring\n"),
        lines("{} {} {} 255 {name}\r", "\ufeffGIMP Palette\r\nChannels: RGBA\r\n"),
        lines("{name},#{hex}", "name,hex\n"),
        lines("{name};{HEX};1,5\r\n;;", "\ufeffWool, spring 2024;;\r\n\r\nName;Hex code;Price\r\n"),
        lines("{n}\t{name}\t{hex}", "Stock\tColour name\tHEX\n"),
        lines('"{name}", {2}, {1}, {0}', "Exported,2024,1,5\nColor, B, G, R\n"),
        lines("{name};{},0;{},0;{},0", "sep=;\nname;red;green;blue\n"),
        lines("{n};{name};#{hex}", "Nr;Bezeichnung;Farbe\n"),
        lines('{name},"rgb({}, {}, {})"', "name,color\n"),
        lines("{name},#{hex},{},{},{}", "name,hex,r,g,b\n"),
        lines("{name},{hex}"),
        lines("{},{},{},{name}"),
        lines("{} {} {} {name}"),
        lines("#{HEX}  {name}", "My wool\n"),
        lines("{name}: #{hex}"),
    ],
)
def test_named_colors(tmp_path, text):
    assert read(tmp_path, text) == Palette(COLORS, NAMES)


@pytest.mark.parametrize(
    "text",
    [
        lines("#{hex}"),
        lines("  {HEX} \r\n", "\ufeff"),
        lines("0x{HEX}", "Colors\n"),
        lines("{hex}\n// a remark, or two", "# from the shop\nhex\n"),
        lines("FF{HEX}", ";paint.net Palette File\n;Colors: 3\n"),
        lines("{} {} {}", "JASC-PAL\n0100\n3\n"),
        lines("{} {} {} Untitled", "GIMP Palette\n"),
        lines("{},{},{}"),
        lines("{:e},{:e},{:e}"),
        lines("#{hex},mm", "hex,unit\n"),
        "#F80, #001122,\n#abc",
        "ff8800 001122 aabbcc",
    ],
)
def test_colors_without_names(tmp_path, text):
    assert read(tmp_path, text) == Palette(COLORS, (None,) * 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#ff88zz\n#001122\n", "line 1: '#ff88zz'"),
        ("ff88o0\n001122\n", "line 1: 'ff88o0'"),
        ("red,#ff00\nblue,#0000ff\n", "line 1: '#ff00'"),
        ("red,\nblue,#0000ff\n", "line 1: 'red' has no color"),
        ("#ff8800\n\n#00112\n", "line 3: '#00112'"),
        ("#ff8800cc\n", "line 1: '#ff8800cc'"),
        ("name,hex\na,ff8800\nb,1122\n", "line 3: '1122'.*spreadsheet"),
        ("name,hex\na,ff8800\nb,\n", "line 3: 'b' has no color"),
        ("hex,name\nff8800,red, dark\n", "line 2: it has more cells"),
        ('hex,name\nff8800,"red\n001122,blue\n', "line 2: a quotation mark"),
        ("r,g,b\n0.5,0.2,1\n", "line 2: .*'0.5'"),
        ("r,g,b\n0,0,0\n1,0,0\n", "line 3: 1 may be full"),
        ("r,g,b\n0,256,0\n", "line 2: .*'256'"),
        ("L,a,b\n50,20,20\n", "line 1: it is not clear"),
        ("100200,ff8800\n100201,001122\n", "line 1: it is not clear"),
        ("1,255,0,0\n2,0,255,0\n", "line 1: it is not clear"),
        ("hex,r,g,b\nff8800,255,0,0\n", "line 2: .*differ"),
        ("GIMP Palette\n255 0\n", "line 2"),
        ("name,hex\n", "no colors"),
        ("", "no colors"),
        pytest.param("#ff8800\n" * 4097, "limit is 4,096", id="many"),
    ],
)
def test_unclear_files_are_refused(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"card.txt.*{message}"):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_refused_with_the_cure(tmp_path, encoding):
    (tmp_path / "card.csv").write_text(lines("{name},{hex}"), encoding)
    with pytest.raises(ValueError, match=r"Save .* UTF-8"):
        read_palette(tmp_path / "card.csv")


@pytest.mark.parametrize(("space", "convert"), [("lab", color.rgb2lab), ("rgb", np.float64)])
def test_pixels_get_the_nearest_given_color(space, convert):
    card = np.array([[250, 250, 250], [10, 10, 10], [200, 90, 30], [120, 30, 10]], np.uint8)
    result = palette_model(card, space=space).apply(PHOTO)
    distances = np.linalg.norm(convert(PHOTO)[:, :, None] - convert(card), axis=-1)
    chosen = np.take_along_axis(distances, result.labels[..., None] - 1, axis=-1)[..., 0]
    assert np.abs(chosen - distances.min(axis=-1)).max() < 0.02
    assert np.array_equal(result.palette, card)


def test_a_palette_model_keeps_names_and_serves_any_depth(tmp_path):
    palette_model(Palette(COLORS, ("a", None, "c"))).save(tmp_path / "card.json")
    model = ncc.load_model(tmp_path / "card.json")
    assert (model.hex, model.names) == (list(COLORS), ["a", "class 2", "c"])
    for image in (PHOTO.astype(np.uint16) * 257, PHOTO / 255):
        assert np.array_equal(model.apply(image).labels, model.apply(PHOTO).labels)


def test_the_first_of_equal_colors_takes_the_pixels():
    counts = palette_model(["#000", "#fff", "#000"]).apply(PHOTO).counts
    assert counts[0] > counts[2] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0.5, 0.2, 0.1]],), "0 to 255"),
        (([[1.0, 0.0, 0.0]],), "0 to 255"),
        (([[300, 0, 0]],), "0 to 255"),
        (([],), "row of 3"),
        (("card.gpl",), "read_palette"),
        ((COLORS, ["one"]), "3 colors but 1 names"),
        ((COLORS, None, "hsv"), "space"),
    ],
)
def test_bad_colors_are_refused(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        palette_model(*arguments)
