"""A label by patient, who is positive if any of their reports is."""

import numpy as np
import pandas as pd

from clinembed.corpus.strata import is_uneven


def by_patient(reports: pd.DataFrame, patients: pd.Series) -> pd.DataFrame:
    """Turn a frame of reports, as `stats.sampling` describes it, into such a frame of patients.

    A patient has a `truth` only if all their reports were tested, which is likelier the fewer they
    have. So patients are weighted within strata of that number, of keywords and of the prediction.
    """
    own = reports.assign(
        tested=reports["truth"].notna(),
        truth=reports["truth"].eq(True),
        known=reports["predicted"].notna(),
        predicted=reports["predicted"].eq(True),
        base=np.log(reports.get("weight", 1.0)),
        stratum=reports.get("stratum", ""),
    ).groupby(patients)
    tested, known, base = own["tested"].all(), own["known"].all(), own["base"].sum()
    table = pd.DataFrame({"group": range(len(tested))}, tested.index)
    table["truth"] = own["truth"].any().astype(object).where(tested)
    table["predicted"] = own["predicted"].any().astype(object).where(known)
    stratum = np.ceil(np.log2(own.size())).astype(str) + " " + own["stratum"].min()
    if known.all():
        stratum += " " + table["predicted"].astype(str)
    if "weight" not in reports and not is_uneven(tested, stratum):
        return table
    weight = np.exp(base).where(tested)
    parts = weight.groupby(stratum)
    return table.assign(
        stratum=stratum, weight=weight * parts.transform("size") / parts.transform("sum")
    )
