"""The made-up rows from which the stored workspaces were trained."""

import random

_THINGS = ["film", "story", "cast", "ending", "music", "script", "pace", "camera work"]
_VERDICTS = {
    "good": ["superb", "moving", "clever", "warm", "gripping", "funny"],
    "bad": ["dull", "clumsy", "tiresome", "shallow", "muddled", "flat"],
}


def stored_rows(week, count=300):
    chance = random.Random(week)
    for _ in range(count):
        label = chance.choice(list(_VERDICTS))
        remarks = (
            f"The {chance.choice(_THINGS)} was {chance.choice(_VERDICTS[label])}." for _ in range(3)
        )
        yield " ".join(remarks), label
