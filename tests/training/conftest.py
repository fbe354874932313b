import pytest

from lesionlab.datasets.dataset import Reading
from lesionlab.datasets.loading import load_dataset
from lesionlab.datasets.split import split_dataset
from lesionlab.workflows.finishing import pixels_of
from lesionlab.workflows.learning import examples


@pytest.fixture(scope="session")
def sides_for(lesions):
    """For a recipe, the generated lesions' training and validation examples."""
    split = split_dataset(load_dataset(lesions, Reading()), 0)
    return lambda recipe: [examples(split, pixels_of(split, recipe), side) for side in ("train", "validation")]
