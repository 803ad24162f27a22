import pytest

from retally.display import show
from retally.values import Value, lacking, undefined


@pytest.mark.parametrize(
    ("value", "unit", "places", "text"),
    [
        (Value(260 / 300, 260, 300), "share", 2, "86.67%"),
        (Value(35 / 112, 35, 112), "share", None, "31.3%"),
        (Value(2999 / 3000, 2999, 3000), "share", None, "99.97%"),
        (Value(1 / 3000, 1, 3000), "share", None, "0.03%"),
        (Value(1.0, 5, 5), "share", None, "100.0%"),
        (Value(2.675), "ms", 2, "2.68 ms"),
        (Value(-1e-17), "number", None, "0.000"),
        (Value(-0.0002), "number", None, "−0.0002"),
        (Value(1 / 300, 1, 300), "points", 2, "+0.33 pp"),
        (Value(0.0009), "p", None, "<0.001"),
        (Value(9702), "count", None, "9,702"),
        (undefined("no cases"), "share", None, "undefined"),
        (lacking("vectors"), "number", None, "not derivable"),
    ],
)
def test_show(value, unit, places, text):
    assert show(value, unit, places) == text
