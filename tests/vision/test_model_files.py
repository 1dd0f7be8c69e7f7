import numpy as np
import pytest

from streamface import StreamfaceError
from streamface_vision.models import load_model, save_model


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "modèle 模型.npz"
    save_model(path, "toy", {"weights": np.arange(600.0).reshape(3, 200), "label": "horse"})
    return path


def test_a_model_is_read_once_until_it_changes(saved):
    model = load_model(saved, "toy")
    assert (model.shaped("weights", 3, None)[2, 0], str(model["label"])) == (400, "horse")
    assert load_model(saved, "toy") is model
    save_model(saved, "toy", {"weights": [1]})
    assert load_model(saved, "toy")["weights"].tolist() == [1]


def test_faults_name_the_file(saved):
    for fault, attempt in {
        "is a model of the kind 'toy', not 'svm'": lambda: load_model(saved, "svm"),
        "has format version 1": lambda: load_model(saved, "toy", version=0),
        "has no array 'bias'": lambda: load_model(saved, "toy")["bias"],
        "has the shape": lambda: load_model(saved, "toy").shaped("weights", 4, None),
        "other than numbers": lambda: load_model(saved, "toy").shaped("label"),
    }.items():
        with pytest.raises(StreamfaceError, match=f"{saved.name}.*{fault}"):
            attempt()


def test_damage_anywhere_is_an_error_or_does_no_harm(saved, tmp_path):
    data, expected = saved.read_bytes(), load_model(saved, "toy")["weights"]
    cut = [data[:length] for length in range(0, len(data), 97)]
    flipped = [data[:i] + bytes([data[i] ^ 0xFF]) + data[i + 1 :] for i in range(0, len(data), 3)]
    for number, damaged in enumerate(cut + flipped):
        (path := tmp_path / f"{number}.npz").write_bytes(damaged)
        try:
            assert np.array_equal(load_model(path, "toy")["weights"], expected)
        except StreamfaceError as error:
            assert path.name in str(error)


def test_pickles_and_strangers_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "pickled.npz", kind=np.array({"a": 1}, object))
    np.savez(tmp_path / "plain.npz", weights=[1])
    with pytest.raises(StreamfaceError, match=r"pickled.npz is damaged, or is no .npz model"):
        load_model(tmp_path / "pickled.npz", "toy")
    with pytest.raises(StreamfaceError, match=r"plain.npz is not a streamface model"):
        load_model(tmp_path / "plain.npz", "toy")
