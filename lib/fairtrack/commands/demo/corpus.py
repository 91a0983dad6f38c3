"""A synthetic corpus in two invented dialects, with a gap of known size.

Every word is made up. A post shows its label by a cue word, except that a fixed share of each
dialect's posts carry the cue of the other label. Nothing else sets those apart, so the best
classifier that there can be is wrong on exactly them.
"""

import random
from dataclasses import dataclass
from itertools import product

import pandas as pd

REFERENCE, MINORITY = "Velm", "Oshka"
NOTICE = "synthetic: invented words in invented dialects"


@dataclass(frozen=True)
class Dialect:
    consonants: str
    vowels: str
    share: float

    @property
    def words(self) -> list[str]:
        return [
            "".join(letters)
            for letters in product(self.consonants, self.vowels, self.consonants, self.vowels)
        ]


DIALECTS = {
    REFERENCE: Dialect("vlmn", "ei", share=0.75),
    MINORITY: Dialect("zkhj", "oa", share=0.25),
}
_SHARED_WORDS = ["".join(letters) for letters in product("tpr", "uy", "qx", "uy")]
_CUES = {True: ["fendrith", "fendrun", "quovil"], False: ["drallop", "drallith", "wembrix"]}
_POSITIVE_SHARE = 0.4
_ERROR_RATE = 0.05


def _text(dialect: Dialect, reads_as_positive: bool, draw: random.Random) -> str:
    words = draw.choices(dialect.words, k=draw.randint(3, 6)) + draw.choices(
        _SHARED_WORDS, k=draw.randint(1, 3)
    )
    words += draw.choices(_CUES[reads_as_positive], k=2)
    draw.shuffle(words)
    return " ".join(words)


def synthetic_posts(size: int, seed: int, gap: float = 0.2) -> pd.DataFrame:
    """`id, text, dialect, sick, notice`. The minority's FNR is higher by `gap`, to the nearest post."""
    draw = random.Random(seed)
    rows = []
    for (name, dialect), sick in product(DIALECTS.items(), (True, False)):
        posts = round(size * dialect.share * (_POSITIVE_SHARE if sick else 1 - _POSITIVE_SHARE))
        misleading = round(posts * (_ERROR_RATE + (gap if sick and name == MINORITY else 0)))
        for number in range(posts):
            text = _text(dialect, sick != (number < misleading), draw)
            rows.append({"text": text, "dialect": name, "sick": "yes" if sick else "no", "notice": NOTICE})
    draw.shuffle(rows)
    return pd.DataFrame([{"id": f"synthetic-{seed}-{number}", **row} for number, row in enumerate(rows)])
