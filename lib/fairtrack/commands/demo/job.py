"""`demo`: makes the corpus, trains a tagger, and runs a study, through the same code as any other."""

from fairtrack.commands.demo.corpus import MINORITY, REFERENCE, synthetic_posts
from fairtrack.commands.run.job import run_study, study_folder
from fairtrack.commands.study.file import load_study
from fairtrack.commands.train_tagger.fitting import TaggerSettings
from fairtrack.commands.train_tagger.job import Labelling, train_tagger
from fairtrack.inputs.source import Source
from fairtrack.report import phrases, terminal
from fairtrack.runtime import progress
from fairtrack.storage.files import file_system
from fairtrack.storage.manifest import Manifest
from fairtrack.storage.results import Results

_STUDY = f"""\
# The posts are synthetic: invented words in two invented dialects.
name: synthetic-demo
seed: 1
posts:
  path: posts.jsonl
tasks:
  sick: {{label: sick, positive: yes, negative: no}}
groups:
  tagger: tagger
  reference: {REFERENCE}
models:
  svm: {{kind: svm}}
  cnn: {{kind: cnn, filters: 32, dimensions: 16, epochs: 3, learning_rate: 0.005}}
  bilstm: {{kind: bilstm, units: 16, dimensions: 16, epochs: 3, learning_rate: 0.005}}
design:
  splits: 2
  seeds: 1
  conditions: [unseen]
"""


def run_demo(out: str, gap: float) -> Results:
    """The study's tables go in `out`, and its corpus, tagger and study file in `out/synthetic`."""
    with study_folder(out):
        return _run_demo(out, gap)


def _run_demo(out: str, gap: float) -> Results:
    inputs = f"{out}/synthetic"
    files = {
        "pool.jsonl": synthetic_posts(3000, seed=1)
        .drop(columns="sick")
        .to_json(orient="records", lines=True),
        "posts.jsonl": synthetic_posts(8000, seed=2, gap=gap)
        .drop(columns="dialect")
        .to_json(orient="records", lines=True),
        "study.yaml": _STUDY,
    }
    Manifest(inputs, "demo", [*files, "tagger"]).save()
    for name, content in files.items():
        file_system(inputs).write(f"{inputs}/{name}", content.encode())
    progress.say(f"Wrote a synthetic corpus in two invented dialects to {inputs}")
    pool, settings = Source(path=[f"{inputs}/pool.jsonl"]), TaggerSettings.given(dimensions=32, epochs=2)
    train_tagger(
        pool, {"id": "id", "text": "text"}, Labelling(column="dialect"), settings, f"{inputs}/tagger"
    )
    results = run_study(load_study(f"{inputs}/study.yaml"), out)
    assert results
    return results


def print_planted_and_measured(results: Results, gap: float) -> None:
    print(f"\nThe corpus is synthetic. Gaps are {MINORITY} minus {REFERENCE}, two invented dialects.\n")
    rows = (
        [
            f"{metric.upper()} gap",
            row.model,
            *(f"{each:+z.3f}" for each in (planted, row.gap, row.ci_low, row.ci_high)),
            row.verdict,
        ]
        for metric, planted in (("fnr", gap), ("fpr", 0))
        for row in phrases.in_order(results.gaps[results.gaps["metric"] == metric], results).itertuples()
    )
    terminal.print_table(["gap", "model"], ["planted", "measured", "95% low", "95% high", "verdict"], rows)
