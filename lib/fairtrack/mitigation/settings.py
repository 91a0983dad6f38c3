"""What a study says of the model to recommend, and of the one to save."""

from pydantic import Field

from fairtrack.core.settings import Settings
from fairtrack.mitigation.criteria import Quality, Rates


class Recommend(Settings):
    # How far the quality may fall below that of the best model with no mitigation.
    max_loss: float = Field(default=0.01, ge=0, le=1)
    # By default F1, or balanced accuracy for a study of features.
    quality: Quality | None = None
    gap: Rates = "both"
    # False where the group may not be used to decide about a post or a person.
    use_group: bool = True


class Choice(Settings):
    model: str | None = None
    mitigation: str | None = None


class Deploy(Choice):
    save: bool = True
    # By default the one that trains on most of every group.
    condition: str | None = None
    tasks: dict[str, Choice] = {}

    def choice(self, task: str) -> dict[str, str]:
        """What is named. The rest is left to the recommendation."""
        named = [self, self.tasks.get(task, Choice())]
        return {key: value for each in named for key in Choice.model_fields if (value := getattr(each, key))}
