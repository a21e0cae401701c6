"""One worker's boxes in COCO's JSON or CVAT's XML, as a row for each image."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

from spark_lax.engines.base import FileSplit
from spark_lax.errors import InputError
from spark_lax.io.exports.rectangles import IMAGE_HEIGHT, IMAGE_WIDTH, angle_in, number_in, upright_box
from spark_lax.io.source import unzipped
from spark_lax.io.text.json_records import Record
from spark_lax.votes.text import json_text

_CVAT_FILE = "annotations.xml"


def coco_rows(dataset: Record, file: str) -> Iterator[Record]:
    """The ids of images and categories differ between files, so their names are used."""
    if "images" not in dataset:
        raise InputError(f"'{file}' lists no images. Give a COCO data set, with images, annotations and categories.")
    category_names = {category.get("id"): category.get("name") for category in dataset.get("categories") or []}
    boxes = defaultdict(list)
    for annotation in dataset.get("annotations") or []:
        category = annotation.get("category_id")
        if category not in category_names:
            raise InputError(f"'{file}' has a box of the category {category!r}, which it does not list. Add it.")
        x, y, width, height = map(number_in, [*(annotation.get("bbox") or []), None, None, None, None][:4])
        # CVAT puts a box's angle here.
        degrees = angle_in((annotation.get("attributes") or {}).get("rotation"))
        box = upright_box(x, y, width, height, degrees, turns_about_corner=False)
        boxes[annotation.get("image_id")].append(box | {"label": category_names[category]})
    if unlisted := boxes.keys() - {image.get("id") for image in dataset["images"]}:
        raise InputError(f"'{file}' has boxes on the image {unlisted.pop()!r}, which it does not list. Add it.")
    for image in dataset["images"]:
        yield _image_row(image.get("file_name"), image.get("width"), image.get("height"), boxes[image.get("id")])


def cvat_rows(file_split: FileSplit) -> Iterator[Record]:
    """From "CVAT for images 1.1", as its XML or as the zip file that CVAT hands out. Only the boxes are read."""
    try:
        with unzipped(file_split) as stream:
            for _, element in ElementTree.iterparse(_xml_in(stream, file_split.name)):
                if element.tag == "track":
                    raise InputError(f"'{file_split.name}' has the tracks of a video. Export it as CVAT for images.")
                if element.tag == "image":
                    boxes = [_cvat_box(box) for box in element.findall("box")]
                    yield _image_row(element.get("name"), element.get("width"), element.get("height"), boxes)
                    element.clear()
    except (ElementTree.ParseError, zipfile.BadZipFile, LookupError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"'{file_split.name}' is not CVAT's XML ({error}). Export it as CVAT for images.") from None


def _xml_in(stream: IO[bytes], name: str) -> IO[bytes]:
    return zipfile.ZipFile(io.BytesIO(stream.read())).open(_CVAT_FILE) if name.lower().endswith(".zip") else stream


def _cvat_box(box: ElementTree.Element) -> Record:
    left, top, right, bottom = (number_in(box.get(edge)) for edge in ("xtl", "ytl", "xbr", "ybr"))
    upright = upright_box(
        left, top, right - left, bottom - top, angle_in(box.get("rotation")), turns_about_corner=False
    )
    return upright | {"label": box.get("label")}


def _image_row(name: object, width: object, height: object, boxes: list[Record]) -> Record:
    row = {"image": name, "boxes": boxes, IMAGE_WIDTH: width, IMAGE_HEIGHT: height}
    return {column: json_text(value) for column, value in row.items()}
