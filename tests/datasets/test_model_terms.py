import pandas as pd

from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.model_terms import in_models_terms


def test_a_subtype_that_the_models_data_set_apart_is_scored_as_that_class():
    rows = pd.DataFrame({"label": ["mel", "mel", "ak", "mcc"], "written": ["MIS", "SSM", "AK", "MCC"]})
    dataset = Dataset(rows, {"mel": True, "ak": True, "mcc": True})
    scored = in_models_terms(dataset, ["akiec", "early", "mel"], relabel={"melanoma in situ": "early"})
    assert scored.rows["label"].tolist() == ["early", "mel", "akiec", "mcc"]
