"""The lesions that MILK10k shares with HAM10000 and ISIC 2018, under other ids and in other pictures.

milk10k_overlap.csv lists them, as lesionlab's search for second photographs found them.
"""

from collections.abc import Collection
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.tables.ids import canonical

_MILK = "milk10k"


def overlapping_pairs(rows: pd.DataFrame) -> np.ndarray:
    """(P, 2) positions of rows that the list knows for one lesion."""
    ours = _keys(rows).assign(position=np.arange(len(rows)))
    twins = _listed().merge(ours[["lesion", "position"]]).merge(ours[["image", "position"]], on="image")
    return twins[["position_x", "position_y"]].to_numpy(np.int64)


def shared_with(rows: pd.DataFrame, public: Collection[str]) -> pd.Series:
    """Which rows show a lesion that one of these public sets has under another id."""
    ours, listed = _keys(rows), _listed()
    from_milk = ours["lesion"].isin(listed["lesion"][listed["dataset"].isin(public)])
    return from_milk | (ours["image"].isin(listed["image"]) & (_MILK in public))


def _keys(rows: pd.DataFrame) -> pd.DataFrame:
    names = rows["image"].astype(str).str.upper().str.extract(r".*(ISIC_\d{7})", expand=False)
    return pd.DataFrame({"lesion": rows["lesion"].astype(str), "image": names})


@cache
def _listed() -> pd.DataFrame:
    listed = pd.read_csv(Path(__file__).with_name("milk10k_overlap.csv"))
    return listed.assign(lesion=listed["milk_lesion"].map(canonical))
