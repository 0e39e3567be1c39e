"""The compiled algorithms against pymoo's, and against a naive MOEA/D-IEpsilon."""

import json

import numpy as np
import pytest
from pymoo.algorithms.moo.ctaea import CADASurvival, NonDominatedSorting
from pymoo.algorithms.moo.gde3 import GDE3 as PYMOO_GDE3
from pymoo.algorithms.moo.nsga3 import ReferenceDirectionSurvival, associate_to_niches
from pymoo.core.population import Population
from pymoo.operators.survival.rank_and_crowding import RankAndCrowding
from pymoo.operators.survival.rank_and_crowding.metrics import get_crowding_function
from pymoo.problems import get_problem
from scipy.stats import mannwhitneyu

import hpcsel
from hpcsel.optimizers.driver import Driver
from hpcsel.optimizers.multi.ctaea import CTAEA
from hpcsel.optimizers.multi.gde3 import GDE3
from hpcsel.optimizers.multi.nsga2 import NSGA2
from hpcsel.optimizers.multi.nsga3 import NSGA3
from tests.optimizers.multi import peers

RECORDED = json.loads(peers.RECORD.read_text())
LEVEL = 0.01  # for all problems and outcomes of an algorithm together


def least_p_value(algorithm, **parameters):
    """With Bonferroni's correction."""
    if algorithm == "MOEA/D-IEpsilon":
        parameters = peers.MOEAD | parameters
    p_values = []
    for name, theirs in RECORDED[algorithm].items():
        ours = peers.rounded(peers.outcomes_of(algorithm, name, 320, **parameters))
        varying = np.ptp(np.vstack([ours, theirs]), axis=0) > 0
        p_values += list(mannwhitneyu(ours[:, varying], np.array(theirs)[:, varying]).pvalue)
    return min(p_values) * len(p_values)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", RECORDED)
def test_runs_are_indistinguishable(algorithm):
    assert least_p_value(algorithm) > LEVEL


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "wrong"),
    [
        ("NSGA-III", {"mutation": {"eta": 40}}),
        ("NSGA-III", {"eliminate_duplicates": False, "crossover": {"prob": 0.5}}),
        ("C-TAEA", {"mutation": {"eta": 40}}),
        ("NSGA-II", {"mutation": {"eta": 40}}),
        ("GDE3", {"CR": 0.9}),
        ("GDE3", {"F": 0.2}),
        ("MOEA/D-IEpsilon", {"tau": 0.3}),
        ("MOEA/D-IEpsilon", {"n_replacements": 4}),
    ],
)
def test_a_wrong_parameter_is_noticed(algorithm, wrong):
    assert least_p_value(algorithm, **wrong) < LEVEL


def generations(algorithm, size, seed):
    """Drive survival alone, with children that come ever nearer a front and feasibility."""
    rng = np.random.default_rng(seed)
    seeds = np.array([seed], dtype=np.uint64)
    driver = Driver(hpcsel.cmop("MW3"), seeds, 10**6)
    search = driver.begin(algorithm, algorithm.model(pop_size=size)).searches
    for generation in range(14):
        t = rng.random(size) ** (1 + seed % 3)
        objectives = np.array([t * 10 ** (seed % 2), 1 - t]) + rng.random((2, size)) / 2**generation
        violation = np.maximum(rng.random(size) - 0.07 * generation, 0)
        search.pool[0, :3, :size] = *objectives, violation
        search.survive(size, size if generation else 0)
        yield search, Population.new(F=objectives.T, G=violation[:, None])


def held(search, archive):
    return search.pool[0, :2, archive * search.width :][:, : search.size].T


def directions(size):
    return np.column_stack([np.linspace(0, 1, size), np.linspace(1, 0, size)])


def same_points(ours, theirs):
    return np.array_equal(np.unique(ours, axis=0), np.unique(theirs.get("F"), axis=0))


@pytest.mark.parametrize(("seed", "size"), list(enumerate([2, 7, 16, 33, 40, 60])))
def test_ctaea_keeps_exactly_pymoos_archives(seed, size):
    survival, convergent, diverse = CADASurvival(directions(size)), Population(), Population()
    for search, children in generations(CTAEA, size, seed):
        merged = Population.merge(convergent, children)
        convergent, diverse = survival.do(None, merged, diverse, size)
        assert same_points(held(search, 1), convergent)
        assert same_points(held(search, 2), diverse)
        both = np.vstack([held(search, 1), held(search, 2)])
        leads = NonDominatedSorting().do(both, return_rank=True)[1] == 0
        shares = leads.reshape(2, -1).sum(axis=1) / (2 * size)
        assert search.sources[0].tolist() == [shares[0] > shares[1], shares[0]]


@pytest.mark.parametrize(("seed", "size"), list(enumerate([2, 7, 16, 33, 40, 60])))
def test_nsga3_fills_niches_as_evenly_as_pymoo(seed, size):
    """Who survives is partly chance, but not how many niches hold how many."""
    lines, parents = directions(size), Population()
    survival = ReferenceDirectionSurvival(lines)
    for search, children in generations(NSGA3, size, seed):
        merged = Population.merge(parents, children)
        theirs = survival.do(get_problem("tnk"), merged, n_survive=size)
        violation = search.pool[0, 2, search.width :][:size, None]
        parents = Population.new(F=held(search, 1).copy(), G=violation.copy())
        if (merged.get("CV") == 0).sum() <= size:
            assert same_points(held(search, 1), theirs)
            continue
        frame = survival.norm.ideal_point, survival.norm.nadir_point
        niches = [associate_to_niches(p.get("F"), lines, *frame)[0] for p in (parents, theirs)]
        ours, expected = (np.sort(np.bincount(n, minlength=size)) for n in niches)
        assert np.array_equal(ours, expected)


@pytest.mark.parametrize(("seed", "size"), list(enumerate([7, 16, 33, 40, 60])))
def test_nsga2_keeps_exactly_pymoos_members_and_crowding(seed, size):
    parents = Population()
    for search, children in generations(NSGA2, size, seed):
        merged = Population.merge(parents, children)
        theirs = RankAndCrowding().do(get_problem("tnk"), merged, n_survive=size)
        parents = merged[np.isin(merged.get("F")[:, 0], held(search, 1)[:, 0])]
        # Only between the two ends of a front does chance decide.
        assert all(member.get("crowding") == np.inf for member in set(parents) ^ set(theirs))
        ordered = parents[np.argsort(parents.get("F")[:, 0])]
        feasible = ordered.get("FEAS")[:, 0]
        ours = search.crowding[0, search.width :][:size][feasible] / 2  # pymoo takes the mean
        np.testing.assert_allclose(ours, [member.get("crowding") for member in ordered[feasible]])


@pytest.mark.parametrize("first", [[0, 0, 1, 2, 2, 2, 5, 5, 6, 9, 9], [3, 3, 3], [3, 3]])
def test_equal_points_are_as_crowded_as_in_pymoo(first):
    size, driver = len(first), Driver(hpcsel.cmop("MW3"), np.ones(1, np.uint64), 100)
    search = driver.begin(NSGA2, NSGA2.model(pop_size=size)).searches
    search.pool[0, :2, :size] = first, -np.sqrt(first)
    search.survive(size, 0)
    expected = get_crowding_function("cd").do(held(search, 1))
    np.testing.assert_allclose(search.crowding[0, search.width :][:size] / 2, expected)


@pytest.mark.parametrize(("seed", "size"), list(enumerate([7, 16, 33, 40, 60])))
def test_gde3_keeps_exactly_pymoos_members(seed, size):
    theirs = PYMOO_GDE3(size).setup(get_problem("tnk"), seed=0)
    for generation, (search, children) in enumerate(generations(GDE3, size, seed)):
        if generation:
            theirs._advance(children)
        members = theirs.pop if generation else children
        assert same_points(held(search, 1), members)
        theirs.pop = members[np.argsort(members.get("F")[:, 0])]
