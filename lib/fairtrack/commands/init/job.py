"""`init`: writes the draft of a study, and says what to check in it."""

import shlex

from fairtrack.commands.init.draft import Draft, write_draft
from fairtrack.commands.init.options import InitOptions
from fairtrack.inputs.source import Source


def perform(data: Source, options: InitOptions) -> Draft:
    # The defaults are also the first guesses, and need not be there.
    named = options.model_dump(include={"id", "text"}, exclude_defaults=True)
    return write_draft(data, options.out, options.tagger, named.get("id"), named.get("text"))


def show(draft: Draft, options: InitOptions) -> None:
    print(f"Wrote {options.out}, with guesses from {draft.table.rows_seen}. Read it through.")
    for line, point in draft.open_points.items():
        print(f"  Line {line}: {point}")
    study = shlex.quote(options.out)
    print(f"Then:\n  fairtrack plan {study}\n  fairtrack run {study} --out out/study")
