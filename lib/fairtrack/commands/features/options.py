"""The options of `features`."""

from typing import Annotated

from pydantic import Field

from fairtrack.commands.options import SPARK, Location, ReadingOptions, TaggerPlace
from fairtrack.core.options import Option
from fairtrack.feature_extraction.settings import FeatureSettings


class FeaturesOptions(FeatureSettings, ReadingOptions):
    """Turn posts into one row of features for each author, with no text."""

    command = "features"
    needs = SPARK
    writes = ("features", "catalogue", "rejects")

    classifier: Annotated[
        TaggerPlace | None, Option("MODEL", "A post classifier from train-tagger --label.")
    ] = None
    flag: Annotated[str | None, Option("CLASS", "The class that flags a post. By default the score's.")] = (
        None
    )
    # Nothing that could be the key reaches the manifest.
    key: bytes | None = Field(None, exclude=True, repr=False)
    key_file: Annotated[
        Location | None,
        Field(exclude=True),
        Option("FILE", "Pseudonymise authors with the key in this file."),
    ] = None
    key_env: Annotated[
        str | None,
        Field(exclude=True),
        Option("NAME", "The same, with the key in this environment variable."),
    ] = None
