"""The commands whose results are kept in `outputs/`. They run in a folder that holds it and `inputs/`.

A command that needs a tagger or a saved model takes the released one, from `outputs/`.
"""

import shlex
from pathlib import Path

from fairtrack.cli.app import main

HERE = Path(__file__).parent
# Stands in the kept files for the folder that the commands ran in.
ROOT = "<root>"

_WEEKS = "inputs/week-1.csv inputs/week-2.csv inputs/week-3.csv"
_LABELLED = "inputs/predictions.csv --label sick --positive yes"
_SAVED = "--from outputs/study --task sick"
_FIRST = f"{{out}} --start 2024-01-01 --end 2024-01-08 {_SAVED}"
_SECOND = f"{{out}} --start 2024-01-08 --end 2024-01-15 {_SAVED}"
_LAST = f"{{out}} --start 2024-01-15 --end 2024-01-22 {_SAVED}"

LAST_INTERVAL = "2024-01-15_2024-01-22"
STEPS_OF_LAST_INTERVAL = [
    f"interval tag {_LAST} --input inputs/week-3.csv",
    f"interval track {_LAST} --input inputs/week-3.csv -- --time created_at",
    f"interval audit {_LAST} --input inputs/not-there.csv --succeed-on 5",
    "interval report {out}",
]

# By the name of their folder, in an order in which they can run.
COMMANDS = {
    "tagger": [
        "train-tagger inputs/pool.csv --label dialect --filters 24 --dimensions 16 --epochs 12 --out {out}"
    ],
    "tags": ["tag inputs/posts.jsonl --tagger outputs/tagger --out {out}"],
    "markers": [
        "validate-tagger inputs/posts.jsonl --tagger outputs/tagger --markers inputs/markers.txt --out {out}"
    ],
    "study": ["run inputs/study.yaml --out {out}"],
    "screening": ["run inputs/screening.yaml --out {out}"],
    "audit": [
        f"audit {_LABELLED} --score score --threshold 0.5 --group sex --group age --bands age:40"
        " --author author --weight weight --text text --out {out}"
    ],
    "audit-tagger": [
        f"audit {_LABELLED} --prediction answer --tagger outputs/tagger --self-reported stated --out {{out}}"
    ],
    "audit-from-study": [f"audit inputs/predictions.csv {_SAVED} --out {{out}}"],
    "audit-from-screening": ["audit inputs/people.csv --from outputs/screening --out {out}"],
    "sample": [
        "sample inputs/predictions.csv --tagger outputs/tagger --prediction answer --size 40"
        " --out {out}/sheet.csv"
    ],
    "signal": [f"track {_WEEKS} {_SAVED} --time created_at --region region --scores --out {{out}}"],
    "features": [
        f"features {_WEEKS} --author author --keep sex --count likes --time created_at"
        " --timezone Europe/Madrid --lexicon inputs/risk-words.txt --classifier outputs/tagger --out {out}"
    ],
    "raters": [
        "raters inputs/ratings.csv --item item --rater rater --rating rating --group sex --threshold 4"
        " --out {out}"
    ],
    "intervals": [
        f"interval track {_FIRST} --input inputs/week-1.csv -- --time created_at",
        f"interval audit {_FIRST} --input inputs/week-1.csv",
        f"interval track {_SECOND} --input inputs/week-2.csv -- --time created_at",
        f"interval audit {_SECOND} --input inputs/week-2.csv",
        *STEPS_OF_LAST_INTERVAL,
    ],
}


def status_of(command):
    """Runs a command in this process."""
    try:
        main(shlex.split(command))
    except SystemExit as exit_:
        return exit_.code


def run_all(commands, out):
    for command in commands:
        status = status_of(command.format(out=out))
        assert status == 0, f"`fairtrack {command.format(out=out)}` exited with {status}"
