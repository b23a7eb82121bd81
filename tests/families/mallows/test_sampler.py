"""The sampler against enumeration, and against published results."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import explorer as ex
from explorer.families.mallows.distances import DISTANCES, distances_to
from explorer.families.mallows.example import true_groups, true_ranks
from explorer.families.mallows.state import ALPHA, RANKS, TOTAL
from explorer.families.mallows.summing import BATCH, EVERY_BLOCK, sum_blocks
from tests.families.mallows import oracle
from tests.support import SIGMAS, assert_mean, external, run

FOUR = [[1, 2, 3, 4, 5], [2, 1, 3, 5, 4], [1, 3, 2, 4, 5], [3, 1, 2, 4, 5]]
#: No ranking here is its own inverse, so taking ranks for an order would show.
SKEWED = [[2, 3, 1, 5, 4], [3, 4, 1, 5, 2], [2, 4, 1, 3, 5], [4, 3, 2, 5, 1], [2, 3, 1, 5, 4], [5, 1, 2, 3, 4]]
SUSHI = ["fatty tuna", "salmon roe", "tuna", "shrimp", "sea eel", "tuna roll", "squid", "sea urchin", "egg"]
SHORT = ex.Gibbs(sweeps=2500, warmup=200)
_ = None


def assert_exact(result, answers, count=5):
    problem = result.problem
    mean, sd, chances = oracle.posterior(problem.distance, count, answers, problem.alpha_rate)
    alphas, ranks = result.posterior["alpha"], result.posterior["rank"] - 1
    assert_mean(alphas, mean)
    assert_mean((alphas - mean) ** 2, sd**2)
    assert_mean((ranks == oracle.everything(count)[chances.argmax()]).all(axis=2), chances.max())
    for item in (0, count - 1):
        assert_mean(ranks[..., item], chances @ oracle.everything(count)[:, item])


def test_the_worked_example():
    result = run(ex.Mallows(data=FOUR))
    mean, _, chances = oracle.posterior("footrule", 5, FOUR)
    assert (mean, chances[0]) == pytest.approx((3.425, 0.3501), abs=5e-4)
    assert_exact(result, FOUR)
    assert result.method.key == "gibbs" and result.verdict.trusted
    assert result.to_dict()["extras"]["consensus"] == list("12345")
    assert "Consensus:" in repr(result)
    table = result.problem.rank_probabilities(result)
    np.testing.assert_allclose([table.sum(axis=0), table.sum(axis=1)], 1)
    assert table.loc["2", 1] == np.mean(result.posterior["rank"][..., 1] == 1)
    assert {"mallows1957", "vitelli2018"} <= (cited := {each.key for each in result.citations})
    assert "chib1995" not in cited


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize(("moves", "leap"), [("both", None), ("swap", 2), ("leap-and-shift", 3)])
def test_every_distance_and_move(name, moves, leap):
    result = run(ex.Mallows(data=SKEWED, distance=name, moves=moves, leap=leap), SHORT.replace(search=not leap))
    assert_exact(result, SKEWED)
    last, problem = result.points[0, -1], result.problem
    assert last[TOTAL] == distances_to(problem.distance_code, problem.rankings.ranks, last[RANKS:].argsort()).sum()


@pytest.mark.parametrize("name", ["cayley", "ulam"])
def test_many_assessors_whose_changes_are_remembered(name):
    rows = [*SKEWED, *(oracle.everything(5)[::7] + 1).tolist()]
    assert_exact(run(ex.Mallows(data=rows, distance=name), SHORT), rows)


def test_jumps_join_modes_that_no_move_could():
    """Two camps, a rotation apart, and a slight majority. Single swaps between them lose too much."""
    rows = [[1, 2, 3, 4, 5]] * 21 + [[2, 3, 4, 5, 1]] * 20
    result = run(ex.Mallows(data=rows, distance="hamming"))
    assert_exact(result, rows)
    alone = run(ex.Mallows(data=rows, distance="hamming", moves="swap"), SHORT.replace(search=False, chains=8))
    assert result.verdict.trusted and not alone.verdict.trusted


PARTIAL = {
    "top ranks, gaps and ties": (
        {"data": [[2, _, 1, _, _], [_, _, 1, _, _], [2, _, _, 5, _], [2, 2, 1, 4, 4], [3, 1, 1, _, _], SKEWED[0]]},
        [
            lambda r: (r[0], r[2]) == (2, 1),
            lambda r: r[2] == 1,
            lambda r: (r[0], r[3]) == (2, 5),
            lambda r: r[2] == 1 and {r[0], r[1]} == {2, 3},
            lambda r: r[0] == 3 and {r[1], r[2]} == {1, 2},
            SKEWED[0],
        ],
    ),
    "unseen items": (
        {"data": [[2, _, 1, 3, _], [_, 2, 1, _, 2], [1, _, _, 2, _], SKEWED[0]], "unranked": "anywhere"},
        [lambda r: r[2] < r[0] < r[3], lambda r: r[2] < min(r[1], r[4]), lambda r: r[0] < r[3], SKEWED[0]],
    ),
    "pairs": (
        {"data": {"assessor": list("pppqqqrrss"), "winner": list("cabccacedc"), "loser": list("abdaedbdbe")}},
        [
            lambda r: r[2] < r[0] < r[1] < r[3],
            lambda r: r[2] < r[0] < r[3] and r[2] < r[4],
            lambda r: r[2] < r[1] and r[4] < r[3],
            lambda r: r[3] < r[1] and r[2] < r[4],
        ],
    ),
}


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize("kind", list(PARTIAL))
def test_every_kind_of_partial_data(name, kind):
    settings, answers = PARTIAL[kind]
    assert_exact(run(ex.Mallows(**settings, distance=name, alpha_rate=0.25), SHORT.replace(sweeps=5000)), answers)


def favourites(size):
    """Only favourites are known, and two items are nearly as popular. Single moves would never change their order."""
    counts = np.array([size // 2, size // 5 + 2, size // 5, size // 10])
    return counts, np.where(np.eye(4), 1, np.nan).repeat(counts, axis=0)


@pytest.mark.parametrize(
    ("name", "size"), [("footrule", 3000), ("spearman", 300), pytest.param("kendall", 3000, marks=pytest.mark.long)]
)
def test_made_up_ranks_do_not_freeze_the_consensus_of_many_assessors(name, size):
    (counts, rows), alphas = favourites(size), np.linspace(0.1, 4, 400)
    each = oracle.likelihoods(name, 4, [lambda r, item=item: r[item] == 1 for item in range(4)], alphas)
    joint = softmax(np.tensordot(counts, np.log(each), 1) - 0.1 * alphas[:, None])
    found = run(ex.Mallows(data=rows, distance=name), ex.Gibbs(sweeps=400, warmup=30)).posterior
    assert_mean(found["alpha"], alphas @ joint.sum(axis=1))
    chance = joint.sum(axis=0) @ (oracle.everything(4)[:, 1] == 1)
    assert 0.3 < chance < 0.9
    assert_mean(found["rank"][..., 1] == 2, chance)
    assert np.ptp(found["rank"][..., 1], axis=1).all()


def test_a_run_names_the_level_items_that_made_up_ranks_do_freeze():
    result = run(ex.Mallows(data=favourites(5000)[1], distance="hamming"), ex.Gibbs(sweeps=40, warmup=20, chains=2))
    (doubt,) = [each for each in result.doubts if "nearly level" in each]
    assert "'2'" in doubt and "'3'" in doubt and "'1'" not in doubt


def test_several_blocks_of_ties_and_scattered_gaps_are_summed_out():
    rows = [[1, 1, 1, 4, 4, 4], [_, 3, _, _, 5, _], [_, _, 1, _, _, _], [5, 1, 3, 3, 1, 5], [_, 6, _, 2, _, _]]
    answers = [
        lambda r: max(r[:3]) == 3,
        lambda r: (r[1], r[4]) == (3, 5),
        lambda r: r[2] == 1,
        lambda r: {r[1], r[4]} == {1, 2} and {r[2], r[3]} == {3, 4},
        lambda r: (r[1], r[3]) == (6, 2),
    ]
    assert_exact(run(ex.Mallows(data=rows * 3), SHORT), answers * 3, count=6)


@pytest.mark.parametrize("theta", [0.0, 0.4, 30.0])
def test_the_sums_over_open_ranks_are_those_over_every_completion(theta):
    rng, every = np.random.default_rng(1), oracle.everything(7)
    rows = np.array([rng.permutation(7) + 1.0 for _ in range(150)])
    rows[rng.random(rows.shape) < rng.random((150, 1))] = np.nan
    blocks, order = ex.Mallows(data=rows[~np.isnan(rows).all(axis=1)]).model.blocks, rng.permutation(7)
    sum_blocks(blocks, blocks.counts, order.astype(np.int16), theta, EVERY_BLOCK, logs := np.zeros(len(blocks.sizes)))
    assert len(logs) > BATCH
    for items, ranks, found in zip(blocks.items, blocks.ranks, logs, strict=True):
        own = np.flatnonzero(items >> np.arange(7) & 1)
        matchings = np.unique(every[(ranks >> every[:, own] & 1).all(axis=1)][:, own], axis=0)
        assert found == pytest.approx(logsumexp(-theta * np.abs(matchings - order.argsort()[own]).sum(axis=1)))


def test_the_total_distance_has_the_mean_and_variance_of_its_completions():
    """So many assessors hold the consensus and alpha almost still."""
    rows = np.repeat([[1, 2, _, _, _], [_, 1, 3, _, _], [1, _, 3, 4, _], [2, _, _, _, 5]], 300, axis=0).astype(float)
    points = run(ex.Mallows(data=rows), SHORT).points.reshape(-1, RANKS + 5)
    every, means, variances = oracle.everything(5), 0, 0
    distances = np.abs(every - points[:, None, RANKS:]).sum(axis=2)
    for row in rows[::300]:
        own = distances[:, (np.isnan(row) | (every + 1 == row)).all(axis=1)]
        chances = softmax(-points[:, ALPHA, None] / 5 * own, axis=1)
        mean = (chances * own).sum(axis=1)
        means, variances = means + 300 * mean, variances + 300 * ((chances * own**2).sum(axis=1) - mean**2)
    scores = ((points[:, TOTAL] - means) / np.sqrt(variances)).reshape(4, -1)
    assert_mean(scores, 0)
    assert_mean(scores**2, 1)


def test_jumps_join_modes_with_open_ranks_summed_out():
    rows = [[1, 2, 3, _, _]] * 12 + [[_, _, 3, 2, 1]] * 12 + [[1, _, _, _, _]]
    answers = [lambda r: tuple(r[:3]) == (1, 2, 3)] * 12 + [lambda r: tuple(r[2:]) == (3, 2, 1)] * 12
    result = run(ex.Mallows(data=rows), SHORT)
    assert_exact(result, [*answers, lambda r: r[0] == 1])


def test_members_keep_their_rows_when_gaps_are_summed_out():
    problem = ex.Mallows(groups=2, clusters=2, assessors=80, agreement=9, top=6)
    found = problem.memberships(run(problem, SHORT.replace(sweeps=200))).to_numpy().argmax(axis=1)
    assert (found == true_groups(problem)).mean() > 0.95


def test_draws_of_alpha_are_nearly_independent():
    alphas = run(ex.Mallows(assessors=500), SHORT).posterior["alpha"]
    assert np.corrcoef(alphas[:, 1:].ravel(), alphas[:, :-1].ravel())[0, 1] < 0.15


def test_only_a_default_run_is_cut_short_when_sweeps_are_slow(monkeypatch):
    monkeypatch.setattr("explorer.families.mallows.gibbs.LONGEST_COST", 0)
    problem = ex.Mallows(top=3)
    cut = run(problem)
    assert (cut.steps, cut.posterior["alpha"].shape) == (80, (4, 60)) and not cut.verdict.trusted
    assert run(problem, ex.Gibbs(sweeps=100)).steps == 1100


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize("partial", [False, True])
def test_a_small_mixture(name, partial):
    """Quantities that no switch of labels changes, summed over both consensuses, both alphas and the weight."""
    rows = [[2, 3, 1], [2, 3, 1], [3, 2, 1], [1, 2, 3], [2, 3, 1], [1, _, _] if partial else [1, 2, 3]]
    answers = [*rows[:5], (lambda r: r[0] == 1) if partial else rows[5]]
    (alphas, alpha_weights), (nodes, weights) = oracle.prior_nodes(0.25, 16), np.polynomial.legendre.leggauss(8)
    each, share = oracle.likelihoods(name, 3, answers, alphas).reshape(6, -1), (nodes[:, None, None] + 1) / 2
    prior = np.repeat(alpha_weights, 6)
    joint = weights[:, None, None] * share * (1 - share) * np.outer(prior, prior)
    for one in each:
        joint = joint * (share * one[:, None] + (1 - share) * one)
    joint /= joint.sum()
    result = run(ex.Mallows(data=rows, distance=name, clusters=2, alpha_rate=0.25, concentration=2), SHORT)
    found, first_ranks = result.posterior, np.tile(oracle.everything(3)[:, 0] + 1, 16)
    assert_mean(found["alpha"].mean(axis=2), joint.sum(axis=(0, 2)) @ np.repeat(alphas, 6))
    assert_mean(found["weight"].prod(axis=2), (joint * share * (1 - share)).sum())
    assert_mean(found["rank"][..., 0].prod(axis=2), first_ranks @ joint.sum(axis=0) @ first_ranks)


def test_three_groups_are_found_and_their_labels_undone():
    problem = ex.Mallows(groups=3, clusters=3, assessors=120, agreement=7)
    result = run(problem, SHORT)
    names = np.array(problem.rankings.items)
    assert [each["consensus"] for each in result.extras["by_cluster"]] == names[true_ranks(problem).argsort()].tolist()
    assert (result.partition()["group"] == true_groups(problem)).mean() > 0.97
    assert result.verdict.trusted and result.extras["consensus"] == result.extras["by_cluster"][0]["consensus"]
    mixed = result.points.reshape(4, -1, 3, RANKS + 10).copy()
    mixed[1::2] = mixed[1::2, :, ::-1]
    again = problem.report(mixed.reshape(result.points.shape), result.log_likelihood, 0)
    np.testing.assert_array_equal(again["alpha"], result.posterior["alpha"])


@pytest.mark.parametrize("rows", [[[1, 2]], [[1, 2, 3]] * 30, [[1, 2, 3], [3, 2, 1]] * 3])
def test_one_assessor_full_agreement_and_none(rows):
    result = run(ex.Mallows(data=rows))
    assert_mean(result.posterior["alpha"], oracle.posterior("footrule", len(rows[0]), rows)[0])
    assert result.verdict.trusted


@pytest.mark.parametrize(
    "method",
    [
        ex.Exchange(),
        ex.PathSampling(),
        pytest.param(ex.Exchange(table=True), marks=pytest.mark.long),
        pytest.param(ex.NoisyHMC(), marks=pytest.mark.long),
        pytest.param(ex.ABC(), marks=pytest.mark.long),
    ],
    ids=repr,
)
def test_the_general_methods_find_the_same_posterior(method):
    result = run(ex.Mallows(data=SKEWED), method)
    mean, sd, chances = oracle.posterior("footrule", 5, SKEWED)
    if method.key == "path-sampling" or repr(method) == "Exchange()":
        assert_exact(result, SKEWED)
    else:  # approximate by design
        assert result.posterior["alpha"].mean() == pytest.approx(mean, abs=0.2 * sd)
    assert result.extras["consensus"] == [str(item + 1) for item in oracle.everything(5)[chances.argmax()].argsort()]


@pytest.mark.long
@pytest.mark.parametrize("name", DISTANCES[1:])
def test_exchange_under_the_other_distances(name):
    assert_exact(run(ex.Mallows(data=SKEWED, distance=name), "exchange"), SKEWED)


def test_the_pseudo_likelihood_is_near_for_many_assessors_and_mixtures_are_refused():
    problem = ex.Mallows(assessors=300, items=4)
    exact, pseudo = (run(problem, method).posterior["alpha"] for method in (SHORT, ex.PseudoLikelihood(sweeps=200)))
    assert abs(pseudo.mean() - exact.mean()) < SIGMAS * exact.std()
    for changes in ({"clusters": 2}, {"top": 1}):
        with pytest.raises(ex.InputError, match="Use gibbs"):
            run(problem.replace(**changes), "path-sampling")


@pytest.mark.parametrize(
    ("name", "rate", "mean", "interval", "first"),
    [
        ("visual", 0.001, 10.86, (9.47, 12.33), "P12 P13 P9 P10 P17"),
        ("visual", 0.1, 10.81, (9.43, 12.27), "P12 P13 P9 P10 P17"),
        ("weighing", 0.1, 13.08, (11.47, 14.80), "P12 P13 P9 P10 P7"),
    ],
)
def test_the_published_potatoes(name, rate, mean, interval, first):
    result = run(ex.Mallows(data=external(f"potato_{name}.csv"), alpha_rate=rate))
    alphas, row = result.posterior["alpha"], result.summary().loc["alpha"]
    error = row["sd"] / row["ess"] ** 0.5
    assert row["mean"] == pytest.approx(mean, abs=SIGMAS * error + 0.005)
    assert np.quantile(alphas, [0.025, 0.975]) == pytest.approx(interval, abs=SIGMAS * 2.7 * error + 0.005)
    assert result.extras["consensus"][:5] == first.split() and result.warnings == []


def test_the_true_sushi_consensus_from_every_seed():
    problem = ex.Mallows(data=external("sushi_rankings.csv"))
    for seed in range(8):
        result = run(problem, SHORT, seed=seed)
        assert result.extras["consensus"] == [*SUSHI, "cucumber roll"] and result.verdict.trusted
        assert result.points[..., TOTAL].min() == 120_086
        assert (result.posterior["alpha"].mean(), result.posterior["alpha"].std()) == pytest.approx(
            (1.712, 0.02), abs=2e-3
        )
