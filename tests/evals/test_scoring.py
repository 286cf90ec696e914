import pytest

from surefoot.evals import score


@pytest.mark.parametrize(
    ("answer", "gold", "em", "f1"),
    [
        ("The Grey Tide.", ["grey tide"], 1, 1),
        ("Tartu", ["Tartu, Estonia"], 0, 2 / 3),
        ("Voss", ["Mara Voss", "Voss"], 1, 1),
        ("yes it is", ["yes"], 0, 0),
        ("no", ["No Doubt"], 0, 0),
        (None, ["Tartu"], 0, 0),
        ("Cafe\u0301", ["Café"], 1, 1),
        ("《红楼梦》。", ["红楼梦"], 1, 1),
        ("北京市", ["北京"], 0, 0.8),
        ("１９５１年", ["1951 年"], 1, 1),
        ("東京タワー", ["東京"], 0, 4 / 7),
        ("서울에서", ["서울"], 0, 2 / 3),
    ],
)
def test_scores(answer, gold, em, f1):
    assert score(answer, gold) == pytest.approx((em, f1))
