"""The scanner against plain implementations that sum pixels, one window at a time."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamface import Frame, StreamfaceError
from streamface_cascade.cascade import TAPS, Cascade, FeatureTable
from streamface_cascade.combined import Combined, Geometry, Rule
from streamface_cascade.opencv_xml import read_xml
from streamface_cascade.planes import EDGES
from streamface_cascade.scanner import Scanner, everywhere, zones_near
from streamface_cascade.sheets import lay_out
from streamface_cascade.training.srm import segment

SIDE = 12
# For each node: its left and right child (a leaf where it is 0 or less), as OpenCV writes them.
SHAPES = {
    "stumps": [(0, -1)],
    "trees": [(1, 2), (0, -1), (3, -2), (-3, -4)],
}


def random_feature(rng, tilted):
    """Rectangles whose weights cancel on a flat picture."""
    boxes = []
    for _ in range(rng.integers(2, 4)):
        w, h = rng.integers(1, 6, 2)
        room = (rng.integers(h, SIDE - w), rng.integers(SIDE - w - h))
        boxes.append((*(room if tilted else rng.integers(SIDE - 5, size=2)), w, h))
    weights = [1 / (w * h) for _, _, w, h in boxes]
    weights[0] *= 1 - len(boxes)
    return tilted, [(*box, weight) for box, weight in zip(boxes, weights, strict=True)]


def random_stages(rng, shape, tilted):
    def tree():
        nodes = [
            (*children, random_feature(rng, tilted and rng.random() < 0.5), rng.normal(0, 0.003))
            for children in SHAPES[shape]
        ]
        return nodes, rng.normal(size=len(nodes) + 1).tolist()

    stages = [[tree() for _ in range(5)] for _ in range(5)]
    return [(trees, sum(np.mean(leaves) for _, leaves in trees) - 0.01) for trees in stages]


def feature_xml(feature):
    tilted, rectangles = feature
    rows = "".join(f"<_>{' '.join(map(str, each))}</_>" for each in rectangles)
    return f"<rects>{rows}</rects><tilted>{int(tilted)}</tilted>"


def as_xml(stages):
    features, text = [], ""
    for trees, threshold in stages:
        text += f"<_><stageThreshold>{threshold}</stageThreshold><weakClassifiers>"
        for nodes, leaves in trees:
            text += "<_><internalNodes>"
            for left, right, feature, split in nodes:
                text += f" {left} {right} {len(features)} {split}"
                features.append(f"<_>{feature_xml(feature)}</_>")
            text += f"</internalNodes><leafValues>{' '.join(map(str, leaves))}</leafValues></_>"
        text += "</weakClassifiers></_>"
    return (
        f"<opencv_storage><cascade><featureType>HAAR</featureType><height>{SIDE}</height>"
        f"<width>{SIDE}</width><stages>{text}</stages><features>{''.join(features)}</features>"
        "</cascade></opencv_storage>"
    )


def as_old_xml(stages):
    text = ""
    for trees, threshold in stages:
        text += f"<_><stage_threshold>{threshold}</stage_threshold><trees>"
        for nodes, leaves in trees:
            text += "<_>"
            for left, right, feature, split in nodes:
                text += (
                    f"<_><feature>{feature_xml(feature)}</feature><threshold>{split}</threshold>"
                )
                for side, child in (("left", left), ("right", right)):
                    tag, value = ("node", child) if child > 0 else ("val", leaves[-child])
                    text += f"<{side}_{tag}>{value}</{side}_{tag}>"
                text += "</_>"
            text += "</_>"
        text += "</trees></_>"
    return (
        f"<opencv_storage><c><size>{SIDE} {SIDE}</size><stages>{text}</stages></c></opencv_storage>"
    )


@cache
def covered(tilted, x, y, w, h):
    rows, columns = np.indices((SIDE, SIDE))
    if not tilted:
        return (y <= rows) & (rows < y + h) & (x <= columns) & (columns < x + w)
    along, across = rows - y + (columns - x + 1), rows - y - (columns - x + 1)
    return (along >= 0) & (along < 2 * w) & (across >= 0) & (across < 2 * h)


def feature_value(window, feature):
    tilted, rectangles = feature
    return sum(weight * window[covered(tilted, *box)].sum() for *box, weight in rectangles)


def passes(window, stages):
    inner = window[1:-1, 1:-1]
    if (contrast := inner.std()) <= 10:
        return False
    for trees, threshold in stages:
        score = 0
        for nodes, leaves in trees:
            node = None
            while node is None or node > 0:
                left, right, feature, split = nodes[node or 0]
                value = feature_value(window, feature) / (inner.size * contrast)
                node = left if value < split else right
            score += leaves[-node]
        if score < threshold:
            return False
    return True


@pytest.mark.parametrize(
    ("shape", "tilted", "write"),
    [("stumps", False, as_xml), ("trees", True, as_xml), ("trees", True, as_old_xml)],
)
def test_the_scanner_passes_the_windows_that_a_plain_cascade_does(
    tmp_path, portrait, shape, tilted, write
):
    stages = random_stages(np.random.default_rng(1), shape, tilted)
    (tmp_path / "c.xml").write_text(write(stages))
    scanner = read_xml(tmp_path / "c.xml", is_face=False)
    grey = cv2.cvtColor(portrait[60:160:2, 150:300:2], cv2.COLOR_RGB2GRAY)
    places = [(x, y) for x in range(75 - SIDE + 1) for y in range(50 - SIDE + 1)]
    wanted = {p for p in places if passes(grey[p[1] :, p[0] :][:SIDE, :SIDE].astype(float), stages)}
    assert 10 < len(wanted) < len(places) / 4

    # Doubled, so that the scanner tries every window of the level that is this picture.
    frame = Frame((cv2.cvtColor(grey.repeat(2, 0).repeat(2, 1), cv2.COLOR_GRAY2RGB),))
    hits = scanner.find(frame, everywhere(frame), 2 * SIDE)
    assert {tuple(corner) for corner in hits.corners[hits.steps == 2] / 2} == wanted

    # A few windows at a time take the sparse path.
    near = zones_near(np.array([[2 * x, 2 * y, 24, 24] for x, y in sorted(wanted)[::3]]), 0.1, 1.01)
    found = {tuple(corner) for corner in scanner.find(frame, near, 2 * SIDE).corners / 2}
    assert set(sorted(wanted)[::3]) <= found <= wanted


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("HAAR", "LBP", "c.xml is a cascade of LBP features"),
        ("</stages>", "", "c.xml is damaged, or is no OpenCV Haar cascade"),
        (f"<width>{SIDE}", "<width>4", "a feature lies outside the window"),
        ("stageThreshold", "other", "<stageThreshold> is missing"),
        (" 3 -2 ", " 2 -2 ", "a tree is more than 6 deep"),
    ],
)
def test_a_bad_xml_file_is_refused_by_name(tmp_path, old, new, message):
    text = as_xml(random_stages(np.random.default_rng(0), "trees", False))
    (tmp_path / "c.xml").write_text(text.replace(old, new))
    with pytest.raises(StreamfaceError, match=message):
        read_xml(tmp_path / "c.xml", is_face=True)


def test_a_fragment_costs_its_chamfer_distance_and_its_displacement():
    rng = np.random.default_rng(0)
    planes = rng.integers(0, 33, (8, 30, 40), np.uint8)
    taps = np.zeros((20, TAPS, 3), np.int16)
    taps[:, :8], taps[:, 8] = rng.integers((0, 3, 3), (8, 17, 17), (20, 8, 3)), (0, 1, 0)
    weights = np.float32([(rng.random(), rng.integers(4), 0, 0) for _ in taps])
    scanner = Scanner(EDGES, Cascade(), (20, 20), (8, 8), np.zeros((1, 2)), 1.05)
    (costs,) = scanner.respond(planes, np.array([5 * 40 + 7]), FeatureTable(taps, weights))
    for cost, points, (price, reach, *_) in zip(costs, taps[:, :8], weights, strict=True):
        steps = range(-int(reach), int(reach) + 1)
        chamfer, moved = min(
            (planes[tuple((points + np.array([0, 5 + y, 7 + x])).T)].mean() / 8, x * x + y * y)
            for x in steps
            for y in steps
        )
        assert cost == pytest.approx(chamfer**2 + price * moved, rel=1e-5)


def test_the_rule_gives_the_papers_head_start_and_adds_stages_up():
    cascade = Cascade(thresholds=np.zeros(12), pass_rates=np.tile([0.99, 0.5], (12, 1)))
    scanner = Scanner(EDGES, cascade, (20, 20), (8, 8), np.zeros((1, 2)), 1.05)
    combined = Combined(scanner, scanner, Geometry(0.1, 3), Rule(3, 21))
    assert combined.head_start == 7  # the paper's 6.7
    assert combined.stages_owed(np.array([9, 10, 11, 12])).tolist() == [11, 10, 9, 2]
    chain = replace(combined, rule=Rule(0, combined.strictest_total))
    assert chain.stages_owed(np.array([12])).tolist() == [12]


CORNERS, SIDES = st.integers(-50, 300), st.sampled_from([1, 3, 20, 600])


@given(
    st.lists(st.tuples(st.integers(0, 2), CORNERS, CORNERS, SIDES, SIDES), min_size=1, max_size=6)
)
def test_sheets_hold_exactly_the_windows_that_were_asked_for(asked):
    wanted, held = np.zeros((2, 3, 1000, 1000), bool)
    for level, x, y, width, height in asked:
        wanted[level, y + 50 : y + 50 + height, x + 50 : x + 50 + width] = True
    spans = np.array([(level, 1, x, y, x + w, y + h) for level, x, y, w, h in asked])
    for sheet in lay_out(spans, 9, 7):
        covered = np.zeros(sheet.owners.shape, np.uint8)
        for row, (level, x, y, width, height, left, top) in enumerate(sheet.tiles):
            covered[top : top + height, left : left + width] += 1
            inside = sheet.owners[top : top + height - 6, left : left + width - 8] == row + 1
            held[level, y + 50 :, x + 50 :][: height - 6, : width - 8] |= inside
        assert covered.max() == 1
    assert np.array_equal(held, wanted)


def test_region_merging_ignores_noise_and_keeps_a_step():
    grey = np.random.default_rng(0).normal(80, 4, (40, 40))
    grey[10:30, 10:30] += 90
    regions = segment(grey.astype(np.uint8))
    assert len(np.unique(regions)) == 2
    assert ((regions == regions[20, 20]) == (grey > 125)).all()
