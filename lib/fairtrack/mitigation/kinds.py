"""The mitigations that a study may name. To add one, write its file and list its class here."""

from typing import Annotated, get_args

from pydantic import Field

from fairtrack.mitigation.adversarial import Adversarial
from fairtrack.mitigation.calibrated_odds import CalibratedOdds
from fairtrack.mitigation.distil import Distil
from fairtrack.mitigation.group_balanced import GroupBalanced
from fairtrack.mitigation.interface import Mitigation, NoMitigation
from fairtrack.mitigation.optimized import Optimized
from fairtrack.mitigation.repair import Repair
from fairtrack.mitigation.reweigh import Reweigh
from fairtrack.mitigation.thresholds import Thresholds
from fairtrack.mitigation.worst_group import WorstGroup

AnyMitigation = Annotated[
    NoMitigation
    | Reweigh
    | Repair
    | Optimized
    | CalibratedOdds
    | Thresholds
    | Adversarial
    | GroupBalanced
    | WorstGroup
    | Distil,
    Field(discriminator="kind"),
]
MITIGATIONS: dict[str, type[Mitigation]] = {
    kind.model_fields["kind"].default: kind for kind in get_args(get_args(AnyMitigation)[0])
}
