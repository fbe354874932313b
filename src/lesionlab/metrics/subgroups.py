"""Cutting scored images by age band, sex, site, source and skin type."""

import numpy as np
import pandas as pd

from lesionlab.datasets.dataset import METADATA

_AGE_EDGES = (-np.inf, 30, 45, 60, 75, np.inf)
_AGE_BANDS = ("under 30", "30–44", "45–59", "60–74", "75 and over")
_MOST = 20  # a column of free text would otherwise give a subgroup for every image
_REST, _MISSING = "all others", "unknown"


def subgroup_masks(rows: pd.DataFrame) -> dict[str, dict[str, np.ndarray]]:
    """For each trait that the rows record, the images that have each of its values, in the order to show them."""
    masks = {}
    for trait in (trait for trait in METADATA if trait in rows):
        values, order = _age_bands(rows[trait]) if trait == "age" else _commonest(rows[trait])
        found = {name: mask for name in (*order, _REST, _MISSING) if (mask := (values == name).to_numpy()).any()}
        if set(found) - {_MISSING}:
            masks[trait] = found
    return masks


def _age_bands(ages: pd.Series) -> tuple[pd.Series, list[str]]:
    bands = pd.cut(ages.astype(float), _AGE_EDGES, right=False, labels=_AGE_BANDS)
    return bands.astype(object).fillna(_MISSING), list(_AGE_BANDS)


def _commonest(values: pd.Series) -> tuple[pd.Series, list[str]]:
    values = values.fillna("").astype(str).replace("", _MISSING)
    kept = sorted(values[values != _MISSING].value_counts().sort_index().nlargest(_MOST).index)
    return values.where(values.isin([*kept, _MISSING]), _REST), kept
