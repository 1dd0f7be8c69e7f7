"""Reading and checking pipeline files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamface
from streamface import UsageError, parse_settings

CHAIN = """\
stages:
  video: {use: decode}
  found: {use: scan-net}
  kept: {use: filter, min_size: 40, label: café}
  labels: {use: export}
"""


@pytest.fixture
def load(tmp_path):
    def load_text(text, *settings, name="p.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return streamface.load(tmp_path / name, parse_settings(settings)).graph

    return load_text


def wires(graph, name):
    return {port: [str(wire) for wire in each] for port, each in graph[name].wires.items()}


def test_inputs_are_wired_to_the_nearest_earlier_stage_of_their_type(load):
    graph = load(CHAIN)
    assert wires(graph, "kept") == {"frame": ["video"], "detections": ["found"]}
    assert wires(graph, "labels")["detections"] == ["kept"]


def test_includes_parameters_joins_and_previous_frame_inputs(load, tmp_path):
    (tmp_path / "mine.yaml").write_text("stages: {scan: {use: scan-net}}")
    graph = load("""
params: {min_face: 40}
stages:
  video:  {use: decode}
  old:    {include: fast, min_face: $min_face, in: {known: previous.tracks}}
  new:    {include: mine.yaml, in: {known: previous.tracks}}
  both:   {use: merge, in: {detections: [old, new]}}
  tracks: {use: track}
""")
    assert graph["old.scan"].options == {"min_face": 40}
    assert wires(graph, "old.watch")["known"] == ["previous.tracks"]
    assert wires(graph, "both") == {"detections": ["old.settled", "new.scan"]}
    assert "search" not in wires(graph, "new.scan"), "it must not take the other detector's"


def test_set_takes_parameters_options_and_stages():
    settings = parse_settings(["min_face=24", "verify.min_score=0.2", "faces.scan.use=yunet"])
    graph = streamface.load("detect", settings).graph
    assert graph["faces.verify"].options.items() >= {"min_face": 24, "min_score": 0.2}.items()
    assert (graph["faces.scan"].stage.name, graph["faces.scan"].options) == (
        "yunet",
        {"min_face": 24},
    )


def test_a_detector_file_needs_no_params_to_take_min_face(tmp_path):
    (tmp_path / "mine.yml").write_text("stages: {scan: {use: scan-net}}")
    graph = streamface.load("detect", detector=tmp_path / "mine.yml", min_face=50).graph
    assert graph["faces.scan"].options == {"min_face": 50}


def test_paths_are_relative_to_the_file_that_holds_them(load, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/d.yaml").write_text("stages: {scan: {use: scan-net, model: m.onnx}}")
    text = "stages: {faces: {include: sub/d.yaml}}"
    assert load(text)["faces.scan"].options["model"] == tmp_path / "sub/m.onnx"
    assert str(load(text, "scan.model=x.onnx")["faces.scan"].options["model"]) == "x.onnx"


@pytest.mark.parametrize(
    "saved",
    [
        CHAIN.encode("utf-8-sig"),
        CHAIN.encode("utf-16"),
        CHAIN.replace("\n", "\r\n"),
        CHAIN.replace("40", '"40"'),
        CHAIN.replace("40", "040"),
        "---\n" + CHAIN.rstrip(),
    ],
)
def test_files_as_people_save_them(load, saved):
    assert load(saved)["kept"].options == {"min_size": 40, "label": "café"}


def test_words_that_yaml_takes_for_booleans_stay_text(load):
    assert load(CHAIN.replace("café", "no"))["kept"].options["label"] == "no"


def test_every_fault_is_reported_with_its_line(load):
    with pytest.raises(UsageError) as caught:
        load("""\
stages:
  video: {use: decode}
  lone: {use: track}
  found: {use: scan-net, treshold: 0.3, levels: 9}
  found: {use: scan-net}
  odd: {use: trakc}
  kept: {use: filter, in: {detections: video}}
""")
    faults = str(caught.value).splitlines()
    for line, words in [
        (3, "These do: add-expected"),
        (4, "Did you mean 'threshold'?"),
        (4, "'9' will not do. Allowed: whole number from 1 up to 4"),
        (5, "duplicate key 'found', first on line 4"),
        (6, "Did you mean 'track'?"),
        (7, "'video' does not give Detections"),
    ]:
        assert any(f"p.yaml:{line}:" in fault and words in fault for fault in faults), words
    assert len(faults) == 6


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 25))
LOOP = (
    "stages: {f: {include: fast, in: {known: previous.b}}, t: {use: track}, b: {use: follow-back}}"
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a pipeline is a mapping"),
        ("stages: {a: {use: filter, in: {detections: a}}}", "a cycle, a -> a"),
        ("stages: {a: {include: p.yaml}}", "includes itself"),
        ("stages: !!python/object/apply:os.getcwd []", "is not allowed"),
        ("stages:\n\ta: {use: decode}", "not tabs"),
        (CHAIN.encode("cp1252"), "save it as UTF-8"),
        (CHAIN.replace("40", "'4,5'"), "'4,5' will not do"),
        (CHAIN.replace("40", "nan"), "'nan' will not do"),
        (CHAIN.replace("40", "$size"), r"unknown parameter \$size"),
        (LOOP, "a delayed stage cannot be in the previous-frame loop"),
        pytest.param("[" * 5000, "depth limit", id="deep"),
        pytest.param("a: &a [*a]", "depth limit", id="recursive"),
        pytest.param(LAUGHS, "counting aliases", id="aliases"),
        pytest.param("#" * 300_000, "larger than the limit", id="large"),
    ],
)
def test_bad_files_are_refused_by_cause(load, text, message):
    with pytest.raises(UsageError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("minface=3", "Did you mean 'min_face'"),
        ("verfy.label=x", "there is no stage 'verfy'"),
        ("model=x.xml", "fast has no parameter 'model'"),
        ("detector=fsat", "Did you mean 'fast'"),
        ("min_score=2", "--set min_score: .* from 0 up to 1"),
    ],
)
def test_bad_settings_are_refused(setting, message):
    with pytest.raises(UsageError, match=message):
        streamface.load("detect", parse_settings([setting]))


def test_an_ambiguous_stage_name_is_refused(load):
    with pytest.raises(UsageError, match=r"could be a\.scan or b\.scan"):
        load("stages: {a: {include: fast}, b: {include: fast}}", "scan.levels=2")


WORDS = st.sampled_from(
    "stages params use include in decode filter merge zones export fast a b previous.a $a "
    "detections known zone path input model 1 -1 0.5 null ~ *x &x <<".split()
)
FLOW = st.recursive(
    WORDS,
    lambda inner: (
        st.lists(inner, max_size=4).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(WORDS, inner, max_size=3).map(
            lambda table: "{" + ", ".join(f"{k}: {v}" for k, v in table.items()) + "}"
        )
    ),
    max_leaves=8,
)
NEARLY_VALID = st.builds(
    "params: {{a: {}}}\nstages: {{v: {{use: decode}}, a: {{{}: {}, {}: {}}}, b: {}}}".format,
    FLOW,
    st.sampled_from(["use", "include"]),
    st.sampled_from(["filter", "merge", "zones", "export", "fast", "$a"]),
    WORDS,
    FLOW,
    FLOW | st.just("{use: track}"),
)


@pytest.mark.parametrize("texts", [st.binary(), st.text(), FLOW, NEARLY_VALID], ids=range(4))
@given(data=st.data())
def test_no_text_gives_a_traceback(tmp_path_factory, texts, data):
    text, path = data.draw(texts), tmp_path_factory.getbasetemp() / "fuzz.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    try:
        assert streamface.load(path).graph.nodes
    except UsageError as error:
        assert "fuzz.yaml" in str(error)
