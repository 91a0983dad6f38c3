"""The model kinds that a study may name. To add one, write its file and list its class here."""

from typing import Annotated

from pydantic import Field

from fairtrack.models.bilstm import BiLstm
from fairtrack.models.char_cnn import CharCnn
from fairtrack.models.cnn import Cnn
from fairtrack.models.screeners import AdaBoost, Forest, KernelSvm, Logistic, Mlp
from fairtrack.models.svm import Svm
from fairtrack.models.transformer import Transformer

AnyModel = Annotated[
    Svm | Cnn | BiLstm | CharCnn | Transformer | Logistic | Forest | KernelSvm | Mlp | AdaBoost,
    Field(discriminator="kind"),
]
