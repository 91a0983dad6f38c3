import pytest
import yaml

from fairtrack.commands.demo.corpus import synthetic_posts


@pytest.fixture(scope="session")
def small_study(tmp_path_factory):
    """A study of 600 synthetic posts, with their dialect in a column."""
    folder = tmp_path_factory.mktemp("study")
    synthetic_posts(600, seed=3).to_json(folder / "posts.jsonl", orient="records", lines=True)
    study = {
        "seed": 4,
        "posts": {"path": "posts.jsonl"},
        "tasks": {"sick": {"label": "sick", "positive": "yes", "negative": "no"}},
        "groups": {"column": "dialect"},
        "models": {
            "svm": {"kind": "svm"},
            "cnn": {"kind": "cnn", "filters": 8, "dimensions": 8, "epochs": 2},
        },
        "design": {"splits": 2, "seeds": 2, "conditions": ["natural"]},
    }
    (folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    return folder / "study.yaml"


@pytest.fixture(scope="session")
def small_run(spark, small_study, tmp_path_factory):
    import fairtrack

    out = tmp_path_factory.mktemp("run")
    fairtrack.run(small_study, out)
    return out
