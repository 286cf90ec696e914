"""Which sample won each round of reflection."""

from surefoot.state.records import Move, Step


def winners(step: Step) -> list[int | None]:
    """An index into each round's samples, or None where no sample could be read.

    The winner is what the next round doubted, or what the step became. Reading it off the record
    stays true under a replaced equivalence policy, where voting again would not.
    """
    rounds = step["reflections"]
    outcomes: list[Move] = [*(later["proposal"] for later in rounds[1:]), step]
    return [
        next((i for i, sample in enumerate(round_["samples"]) if _is_part(sample, outcome)), None)
        for round_, outcome in zip(rounds, outcomes, strict=False)
    ]


def _is_part(sample: Move, outcome: Move) -> bool:
    return sample.items() <= outcome.items()
