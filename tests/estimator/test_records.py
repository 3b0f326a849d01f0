"""The frozen records that models are made of."""

from dataclasses import FrozenInstanceError, dataclass
from typing import Annotated

import numpy as np
import pytest

from steadfit._estimator.records import (
    Axes,
    Record,
    check_record,
    from_plain,
    replace_field,
    to_plain,
)


@dataclass(frozen=True, eq=False)
class Layer(Record, kind="test layer"):
    weights: Annotated[np.ndarray, Axes("outputs", "inputs")]
    bias: Annotated[np.ndarray | None, Axes("outputs")] = None


@dataclass(frozen=True, eq=False)
class Bundle(Record, kind="test bundle"):
    inputs: Annotated[int, Axes("inputs")]
    layers: tuple[Layer, ...]
    first: Layer | None = None
    scale: float | Annotated[np.ndarray, Axes("inputs")] = 1.0


SOUND = Bundle(3, (Layer(np.ones((2, 3)), np.ones(2)), Layer(np.ones((5, 3)))))


def test_plain_data_names_no_class_and_comes_back():
    plain = to_plain(SOUND)
    assert "Layer" not in repr(plain)
    back = from_plain(plain)
    check_record(back)
    assert back.layers[1].weights is SOUND.layers[1].weights
    assert (type(back), back.inputs, back.layers[1].bias) == (Bundle, 3, None)


def test_an_unknown_kind_asks_for_an_upgrade():
    class Abstract(Record):
        pass

    for kind in ("later", None):
        with pytest.raises(ValueError, match=f"unknown kind {kind!r}; upgrade"):
            from_plain({"record kind": kind})


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (Bundle(4, SOUND.layers), r"weights has the shape \(2, 3\)"),
        (Bundle(3, (Layer(np.ones((2, 3)), np.ones(3)),)), r"bias has the shape \(3,\)"),
        (Bundle(3, (), Layer(np.ones(3))), "weights has the shape"),
        (Bundle(3, (Layer(np.full((1, 3), np.nan)),)), "not finite"),
        (Bundle(3, (Layer(np.full((1, 3), "a")),)), "not finite"),
        (Bundle(3, ("text",)), "layers is a str"),
        (Bundle(3, (), scale=np.ones(2)), r"scale has the shape \(2,\)"),
        (Bundle(3.0, ()), "inputs is a float"),
    ],
)
def test_a_wrong_shape_or_type_is_refused(record, message):
    with pytest.raises(ValueError, match=message):
        check_record(record)


def test_a_change_makes_a_copy():
    original = Bundle(3, (), SOUND.layers[1])
    changed = replace_field(original, ["first", "bias"], np.zeros(5))
    assert (original.first.bias, len(changed.first.bias)) == (None, 5)
    with pytest.raises(FrozenInstanceError):
        original.inputs = 4
