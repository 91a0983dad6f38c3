"""The mitigations that a study may name. To add one, write its file and give its class a line here."""

from typing import TYPE_CHECKING, Annotated, Union

from pydantic import Field

from fairtrack.mitigation.interface import Mitigation
from fairtrack.models.kinds import by_kind

MITIGATIONS: dict[str, type[Mitigation]] = by_kind(
    "fairtrack.mitigation.interface:NoMitigation",
    "fairtrack.mitigation.weighting:Reweigh",
    "fairtrack.mitigation.repair:Repair",
    "fairtrack.mitigation.optimized:Optimized",
    "fairtrack.mitigation.calibrated_odds:CalibratedOdds",
    "fairtrack.mitigation.thresholds:Thresholds",
    "fairtrack.mitigation.adversarial:Adversarial",
    "fairtrack.mitigation.weighting:GroupBalanced",
    "fairtrack.mitigation.weighting:WorstGroup",
    "fairtrack.mitigation.distil:Distil",
)
if TYPE_CHECKING:
    AnyMitigation = Mitigation
else:
    AnyMitigation = Annotated[Union[*MITIGATIONS.values()], Field(discriminator="kind")]
