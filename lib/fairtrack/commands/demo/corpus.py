"""A synthetic corpus in two invented dialects, with two gaps of known size and cause.

Every word is made up. A post shows its label by a cue word, except that a fixed share of the posts carry
the cue of the other label. Nothing else sets those apart, so the best classifier that there can be is wrong
on exactly them. Among positives that share depends on the dialect. Among negatives it depends only on
whether a post has a link, and the minority posts fewer links.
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
    with_link: float

    @property
    def words(self) -> list[str]:
        return [
            "".join(letters)
            for letters in product(self.consonants, self.vowels, self.consonants, self.vowels)
        ]


DIALECTS = {
    REFERENCE: Dialect("vlmn", "ei", share=0.75, with_link=0.7),
    MINORITY: Dialect("zkhj", "oa", share=0.25, with_link=0.2),
}
_SHARED_WORDS = ["".join(letters) for letters in product("tpr", "uy", "qx", "uy")]
_CUES = {True: ["fendrith", "fendrun", "quovil"], False: ["drallop", "drallith", "wembrix"]}
_POSITIVE_SHARE = 0.4
_ERROR_RATE = 0.05


def _text(dialect: Dialect, reads_as_positive: bool, has_link: bool, draw: random.Random) -> str:
    words = draw.choices(dialect.words, k=draw.randint(3, 6)) + draw.choices(
        _SHARED_WORDS, k=draw.randint(1, 3)
    )
    words += draw.choices(_CUES[reads_as_positive], k=2)
    draw.shuffle(words)
    return " ".join(words) + " https://example.org/1" * has_link


def planted_gaps(gap: float) -> dict[str, tuple[float, float]]:
    """For each rate, the minority's plain gap, and its gap like for like."""
    fewer_links = DIALECTS[REFERENCE].with_link - DIALECTS[MINORITY].with_link
    return {"fnr": (gap, gap), "fpr": (gap * fewer_links, 0)}


def synthetic_posts(size: int, seed: int, gap: float = 0.2, links: bool = False) -> pd.DataFrame:
    """`id, text, dialect, sick, notice`. It has the `planted_gaps`, but that of FPR only with `links`."""
    draw = random.Random(seed)
    rows = []
    for (name, dialect), sick, has_link in product(DIALECTS.items(), (True, False), (True, False)):
        with_link = dialect.with_link * links
        share = dialect.share * (with_link if has_link else 1 - with_link)
        posts = round(size * share * (_POSITIVE_SHARE if sick else 1 - _POSITIVE_SHARE))
        is_hard = name == MINORITY if sick else links and not has_link
        for number in range(posts):
            misleading = number < round(posts * (_ERROR_RATE + gap * is_hard))
            text = _text(dialect, sick != misleading, has_link, draw)
            rows.append({"text": text, "dialect": name, "sick": "yes" if sick else "no", "notice": NOTICE})
    draw.shuffle(rows)
    return pd.DataFrame([{"id": f"synthetic-{seed}-{number}", **row} for number, row in enumerate(rows)])
