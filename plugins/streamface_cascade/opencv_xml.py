"""Reads OpenCV's Haar cascade files, of the present layout and of the one before 2.4."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError, parse

import numpy as np

from streamface import StreamfaceError
from streamface_cascade.cascade import DEEPEST_TREE, TAPS, Cascade, FeatureTable, Tree
from streamface_cascade.planes import GREY, OPENCV, OPENCV_TILTED, TILTED
from streamface_cascade.scanner import Scanner, corners

_THRESHOLD_SLACK = 1e-5
"""OpenCV lowers each stage's threshold by this."""
_FACE_IN_WINDOW = (0.1, 0.8, 1.05)
"""The left, width and height of a face's box, in sides of the face cascades' square windows."""


class _Node(NamedTuple):
    feature: Element
    split: float
    left: "_Node | float"
    right: "_Node | float"


def read_xml(path: Path, is_face: bool) -> Scanner:
    try:
        root = parse(path).getroot()[0]
        kind = root.findtext("featureType", "HAAR").strip()
        if kind != "HAAR":
            raise StreamfaceError(
                f"{path} is a cascade of {kind} features; only HAAR cascades can be loaded."
            )
        scanner = _scanner(root, is_face)
    except OSError as error:
        raise StreamfaceError(f"Cannot read the model {path}: {error.strerror}.") from None
    except (ParseError, LookupError, ValueError, OverflowError) as error:
        raise StreamfaceError(
            f"{path} is damaged, or is no OpenCV Haar cascade ({error})."
        ) from None
    return scanner


def _scanner(root: Element, is_face: bool) -> Scanner:
    is_old = root.find("size") is not None
    size = _numbers(root, "size") if is_old else _numbers(root, "width") + _numbers(root, "height")
    width, height = map(int, size)
    cascade = Cascade()
    for stage in _child(root, "stages"):
        if is_old:
            trees = [_old_node(tree, 0) for tree in _child(stage, "trees")]
        else:
            features = _child(root, "features")
            trees = [_node(tree, features, 0) for tree in _child(stage, "weakClassifiers")]
        (threshold,) = _numbers(stage, "stage_threshold" if is_old else "stageThreshold")
        if not trees:
            raise ValueError("a stage has no trees")
        cascade = cascade.extended(
            [_complete(tree) for tree in trees], threshold - _THRESHOLD_SLACK
        )
    left, across, down = _FACE_IN_WINDOW if is_face else (0, 1, 1)
    kind = OPENCV_TILTED if (cascade.taps[..., 0] == TILTED).any() else OPENCV
    box, part = (across * width, down * height), np.array([[-left * width, 0]])
    scanner = Scanner(kind, cascade, (width, height), box, part, 1.1)
    if not (len(cascade) and 2 < min(size) <= max(size) <= 256):
        raise ValueError(f"it has {len(cascade)} stages and a window of {width} x {height}")
    if not scanner.reads_within_its_window():
        raise ValueError("a feature lies outside the window")
    return scanner


def _child(element: Element, tag: str) -> Element:
    if (child := element.find(tag)) is None:
        raise ValueError(f"<{tag}> is missing")
    return child


def _numbers(element: Element, tag: str) -> list[float]:
    return [float(word) for word in (_child(element, tag).text or "").split()]


def _deeper(depth: int) -> int:
    if depth >= DEEPEST_TREE:
        raise ValueError(f"a tree is more than {DEEPEST_TREE} deep")
    return depth + 1


def _node(tree: Element, features: Element, index: int, depth: int = 1) -> _Node:
    *children, feature, split = _numbers(tree, "internalNodes")[4 * index : 4 * index + 4]
    left, right = (
        _node(tree, features, int(child), _deeper(depth))
        if child > 0
        else _numbers(tree, "leafValues")[-int(child)]
        for child in children
    )
    return _Node(features[int(feature)], split, left, right)


def _old_node(tree: Element, index: int, depth: int = 1) -> _Node:
    node = tree[index]
    left, right = (
        _numbers(node, f"{side}_val")[0]
        if node.find(f"{side}_node") is None
        else _old_node(tree, int(_numbers(node, f"{side}_node")[0]), _deeper(depth))
        for side in ("left", "right")
    )
    return _Node(_child(node, "feature"), _numbers(node, "threshold")[0], left, right)


def _complete(root: _Node) -> Tree:
    """Leaves that end early are carried down by nodes that read nothing."""
    level: list[_Node | float] = [root]
    nodes: list[_Node | float] = []
    while any(isinstance(each, _Node) for each in level):
        nodes += level
        level = [
            child
            for each in level
            for child in ((each.left, each.right) if isinstance(each, _Node) else (each, each))
        ]
    taps, weights = np.zeros((len(nodes), TAPS, 3), np.int16), np.zeros((len(nodes), 4))
    splits = np.zeros(len(nodes))
    for row, node in enumerate(nodes):
        if isinstance(node, _Node):
            splits[row] = node.split
            for place, (points, weight) in enumerate(_rectangles(node.feature)):
                taps[row, 4 * place : 4 * place + 4], weights[row, place] = points, weight
    return Tree(FeatureTable(taps, weights), splits, np.array(level))


def _rectangles(feature: Element) -> Iterator[tuple[list[tuple[int, int, int]], float]]:
    for rectangle in _child(feature, "rects"):
        *sides, weight = (rectangle.text or "").split()
        x, y, w, h = map(int, sides)
        if int(feature.findtext("tilted", "0")):
            points = (y, x), (y + h, x - h), (y + w, x + w), (y + w + h, x + w - h)
            yield [(TILTED, row, column) for row, column in points], float(weight)
        else:
            yield corners(GREY, x, y, w, h), float(weight)
