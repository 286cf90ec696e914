import random

import pytest

from surefoot.config import PRESETS
from surefoot.testing import ScriptedModel
from tests.world import FOUR_HOPS, TWO_HOPS, agent_for, kind_of, says


def searches_until_told_to_answer(rng):
    confidence, explanation = rng.choice([0.3, 0.95]), "So. " * rng.choice([1, 30])

    def script(request):
        if kind_of(request) == "answer":
            return says("Answer: Korvik", confidence)
        return says(f"Search: {rng.choice(['Ilse', 'Korvik', 'zz'])}", confidence, explanation)

    return script


@pytest.mark.parametrize("preset", PRESETS)
def test_a_budget_with_room_for_an_answer_always_gets_one(preset):
    for seed in range(40):
        rng = random.Random(seed)
        thinking = rng.choice([0, 0, 50, 1200])
        model = ScriptedModel(searches_until_told_to_answer(rng), thinking_tokens=thinking)
        tokens = rng.randrange(thinking + 300, 5 * thinking + 600) - (0 if thinking else 280)
        calls = rng.choice([0, 1, 3, 8])
        agent = agent_for(model, preset=preset, tool_calls=calls, output_tokens=tokens)
        assert agent.invoke(rng.choice([TWO_HOPS, FOUR_HOPS]))["answer"] == "Korvik", seed
