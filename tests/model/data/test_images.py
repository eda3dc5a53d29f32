"""Reading images for a model that convolves, and to train one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from ramnet import InputError, Schema, Windowing
from ramnet.data import read_images, read_samples, read_training

COLOUR = np.random.default_rng(0).integers(0, 256, (12, 5, 6, 3), dtype=np.uint8)
GREY = COLOUR[..., :1]
LABELS = ["cat"] * 6 + ["dog"] * 6


def schema_of(images, bits=8):
    schema = Schema.uniform(images.shape[3], ["cat", "dog"], bits=bits)
    return replace(schema, windowing=Windowing.of_image(*images.shape[1:3]))


def write_pictures(folder, images):
    for index, (image, label) in enumerate(zip(images, LABELS, strict=True)):
        (folder / label).mkdir(exist_ok=True)
        Image.fromarray(image.squeeze()).save(folder / label / f"{index:02}.png")
    return folder


def table(images):
    return pd.DataFrame(images.reshape(len(images), -1)).add_prefix("pixel").assign(label=LABELS)


@pytest.mark.parametrize("images", [GREY, COLOUR])
@pytest.mark.parametrize("form", ["pictures", "shaped", "flat", "pixels", "channels first", "csv", "bare csv"])
def test_every_form_gives_the_same_images(tmp_path, images, form):
    path, shape = tmp_path / "data.npz", images.shape[1:]
    arrays = {"shaped": images.squeeze(), "flat": images.reshape(12, -1), "pixels": images.reshape(12, 30, -1)}
    arrays["channels first"] = np.moveaxis(images, 3, 1)
    if form in arrays:
        np.savez(path, X=arrays[form], y=LABELS)
    elif form == "pictures":
        path = write_pictures(tmp_path, images)
    else:
        table(images).to_csv(path, index=False, header=form == "csv")
    has_shape = form in ("pictures", "shaped", "channels first")
    for data in (
        read_images(path, None if has_shape else shape),
        read_images(path, schema=schema_of(images)),
        read_samples(path, schema_of(images), need_labels=True),
    ):
        assert_array_equal(data.X, images, strict=True)
        assert (data.y.tolist(), data.ids, data.recordings) == (LABELS, (), None)


@pytest.mark.parametrize("header", [True, False])
def test_a_model_remembers_where_the_pixels_of_its_table_were(tmp_path, header):
    frame = table(GREY).assign(id=range(1, 13))
    frame = frame[["id", "label", *frame.columns[:30]]]
    frame.to_csv(path := tmp_path / "data.csv", index=False, header=header)
    schema = read_images(path, (5, 6), label="2").placed(schema_of(GREY))
    assert Schema.from_dict(schema.to_dict()) == schema
    assert (schema.hash, schema.titles) == (schema_of(GREY).hash, ["1"])
    if header:
        frame = frame[sorted(frame.columns)]
        assert_array_equal(np.asarray(schema.convert(frame).integers), GREY.reshape(12, 30, 1))
    frame.to_csv(path, index=False, header=header)
    np.save(tmp_path / "one.npy", GREY[3, :, :, 0])
    assert_array_equal(read_samples(path, schema).X, GREY)
    assert_array_equal(read_images(path, schema=schema).X, GREY)
    assert_array_equal(read_samples(tmp_path / "one.npy", schema).X, GREY[3:4])


def test_pictures_of_any_mode_are_read_as_they_look(tmp_path):
    write_pictures(tmp_path, COLOUR)
    wanted, palette = COLOUR.copy(), Image.fromarray(COLOUR[2]).quantize(8)
    Image.fromarray(GREY[0, :, :, 0]).save(tmp_path / "cat/00.png")
    Image.fromarray(GREY[1, :, :, 0].astype(np.uint16) * 257).save(tmp_path / "cat/01.png")
    palette.save(tmp_path / "cat/02.png")
    Image.new("RGBA", (6, 5), (9, 9, 9, 0)).save(tmp_path / "cat/03.png")
    wanted[:2], wanted[2], wanted[3] = GREY[:2], palette.convert("RGB"), 255
    for data in read_images(tmp_path), read_samples(tmp_path, schema_of(COLOUR)):
        assert_array_equal(data.X, wanted, strict=True)
    assert_array_equal(read_samples(tmp_path / "cat/01.png", schema_of(COLOUR)).X, wanted[1:2])
    assert_array_equal(read_samples(tmp_path, schema_of(GREY)).X[:2], GREY[:2])


def test_16_bit_pictures_keep_their_depth_and_are_never_mixed_up_with_8_bit_ones(tmp_path):
    write_pictures(tmp_path, deep := GREY.astype(np.uint16) * 16)
    assert_array_equal(read_images(tmp_path).X, deep, strict=True)
    assert_array_equal(read_samples(tmp_path, schema_of(GREY, bits=12)).X, deep)
    with pytest.raises(InputError, match="not clear what white is"):
        read_samples(tmp_path, schema_of(GREY))
    Image.new("L", (6, 5)).save(tmp_path / "dog/07.png")
    with pytest.raises(InputError, match=r"07\.png has 8 bits a pixel, but the model takes 16"):
        read_samples(tmp_path, schema_of(GREY, bits=16))


def test_the_limit_on_columns_does_not_hold_for_images_to_convolve(tmp_path):
    write_pictures(tmp_path, large := np.tile(COLOUR, (1, 48, 54, 1)))
    np.savez(array := tmp_path / "large.npz", X=large, y=LABELS)
    for path in tmp_path, array:
        assert read_images(path).X.shape == read_samples(path, schema_of(large)).X.shape == (12, 240, 324, 3)
        with pytest.raises(InputError, match="the limit is 65,536"):
            read_training(path)


@pytest.mark.parametrize(
    ("X", "shape", "message"),
    [
        (np.zeros((12, 48)), None, "needs the images' shape.*Give --image-shape.*it is 4x4x3"),
        (np.zeros((12, 48)), (4, 4), "have 16 values.*For colour, give 4x4x3"),
        (np.zeros((12, 90)), (3, 5, 6), "the channels come last: 5x6x3"),
        (GREY, (6, 5), "--image-shape is 6x5, but the images in .* are 5x6"),
        (np.where(np.arange(12)[:, None, None] == 4, np.nan, np.ones((5, 6))), None, "sample 5 has a pixel with no"),
    ],
)
def test_training_data_that_makes_no_images_is_refused(tmp_path, X, shape, message):
    np.savez(tmp_path / "data.npz", X=X, y=LABELS)
    with pytest.raises(InputError, match=message):
        read_images(tmp_path / "data.npz", shape)


def test_images_of_another_size_are_refused_even_with_as_many_pixels(tmp_path):
    write_pictures(tmp_path, GREY)
    Image.new("L", (5, 6)).save(tmp_path / "dog/07.png")
    np.save(tmp_path / "turned.npy", GREY.swapaxes(1, 2))
    with pytest.raises(InputError, match=r"07\.png is 5 × 6 pixels, but cat/00\.png is 6 × 5\. Scale all"):
        read_images(tmp_path)
    with pytest.raises(InputError, match=r"07\.png is 5 × 6 pixels, but the model takes 6 × 5\. Scale"):
        read_samples(tmp_path, schema_of(GREY))
    with pytest.raises(InputError, match="has images of 6 × 5, but the model takes images of 5 × 6 × 1"):
        read_samples(tmp_path / "turned.npy", schema_of(GREY))
