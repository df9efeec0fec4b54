from itertools import product

import numpy as np
import pandas as pd
import pytest

from robustsvm.experiments.papers import detour
from robustsvm.experiments.papers.shipping import facility_location, transport


@pytest.mark.parametrize("shipping", [transport(2, 3, 0), facility_location(4, 6, 0)])
def test_the_milp_has_the_optimum_of_the_lowest_piece(shipping):
    problem = shipping.problem()
    pieces = product([False, True], repeat=len(problem.h))
    optimum = min(problem(problem.minimise(np.array(piece))) for piece in pieces)
    assert shipping.solve_milp(time_limit=60) == pytest.approx((optimum, optimum), rel=2e-4)


def test_every_search_runs_on_the_ramp_and_ends_no_higher_than_the_descent():
    experiment = detour.EXPERIMENT
    settings = experiment.settings | {"seconds": 0.1, "n_rows": 30}
    rows = detour.compute(experiment.load("Pima"), "Pima", 5, **settings)
    objectives = {row["method"]: row["objective"] for row in rows}
    assert set(objectives) == {"descent", *detour.CONTROLS, *detour.CONTROLS.values()}
    assert objectives["walk"] < objectives["descent"] == max(objectives.values())


def test_the_summary_pairs_each_walk_with_its_control():
    methods = ["walk", "brief restarts", "walk and restarts", "restarts"]
    objectives = {0: [110, 112, 100, 101], 1: [240, 248, 202, 200]}
    rows = pd.DataFrame(
        {"dataset": "Pima", "seed": seed, "method": method, "objective": objective}
        for seed in objectives
        for method, objective in zip(methods, objectives[seed], strict=True)
    )
    summary = detour.summarise(rows)["ramp"]
    assert summary["gain over brief restarts"] == "3.0 ± 12.7"
    assert summary["gain over restarts"] == "0.0 ± 12.7"
