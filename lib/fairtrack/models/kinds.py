"""The model kinds that a study may name. To add one, write its file and give its class a line here."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import Field

from fairtrack.models.interface import Model


def by_kind(*paths: str) -> dict[str, Any]:
    """The classes at those paths, each under the name that its `kind` has in a study."""
    return {each.model_fields["kind"].default: each for each in map(resolve_name, paths)}


MODELS: dict[str, type[Model]] = by_kind(
    "fairtrack.models.svm:Svm",
    "fairtrack.models.cnn:Cnn",
    "fairtrack.models.bilstm:BiLstm",
    "fairtrack.models.char_cnn:CharCnn",
    "fairtrack.models.transformer:Transformer",
    "fairtrack.models.tabular:Logistic",
    "fairtrack.models.trees:Forest",
    "fairtrack.models.tabular:KernelSvm",
    "fairtrack.models.tabular:Mlp",
    "fairtrack.models.trees:AdaBoost",
)
if TYPE_CHECKING:
    AnyModel = Model
else:
    AnyModel = Annotated[Union[*MODELS.values()], Field(discriminator="kind")]
