from surefoot import CappedModel
from surefoot.testing import ScriptedModel


def test_a_copy_is_reused_only_for_the_same_model_and_cap():
    first, second = (CappedModel(ScriptedModel([text])) for text in ("one", "two"))
    assert first.with_cap(20) is first.with_cap(20)
    assert [first.with_cap(cap).max_tokens for cap in (20, 30, 20)] == [20, 30, 20]
    assert [each.with_cap(20).invoke("?").text for each in (first, second)] == ["one", "two"]
