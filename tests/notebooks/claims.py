"""What each lesson says, against exact answers and its own runs. `n` holds the notebook's variables."""

from types import SimpleNamespace

import numpy as np
from scipy import special, stats

import explorer as ex
from tests.notebooks import course, references
from tests.notebooks.prose import Prose, gap, mean_of, sd_of, share
from tests.support import SIGMAS, assert_agrees, assert_mean


def check(lesson, variables):
    prose = Prose("\n".join(cell.source for cell in course.read(lesson).cells if cell.cell_type == "markdown"))
    CLAIMS[lesson](SimpleNamespace(**variables), prose.quotes, prose.holds)
    assert not prose.faults, "\n".join(prose.faults)
    return True


def first_tour(n, quotes, holds):
    quotes("whose mean is 0.643", n.grid_mean)
    assert_mean([n.walk], 9 / 14)
    assert n.result.verdict.trusted
    assert_agrees(mean_of(n.result, "rate"), n.exact.mean())
    assert_agrees(sd_of(n.result, "rate"), n.exact.std())
    quotes("The rate is about 3.10", n.exact.mean())
    quotes("between 2.82 and 3.40", *n.exact.interval(0.9))
    quotes("The probability is 0.72", n.exact.sf(3))
    assert_mean(n.result.posterior["rate"] > 3, n.exact.sf(3))
    quotes("The sceptic's mean is 2.05", (100 + 310) / 200)
    assert_agrees(mean_of(n.sceptics_result, "rate"), 2.05)
    holds("yet the verdict is good", n.sceptics_result.verdict.trusted)
    quotes("variance of 3.1, but the real one has 5.1", n.exact.mean(), n.real_variance)
    holds("Fewer than 1% of them", np.mean(n.variances >= n.real_variance) < 0.01)


def trusting_a_chain(n, quotes, holds):
    timid, good, reckless = n.walks.values()
    quotes("posterior mean is 0.643", mean_of(good, "bias"))
    holds("Timid steps are nearly all accepted", timid.extras["acceptance"] > 0.95)
    holds("Reckless ones nearly all leave", reckless.extras["acceptance"] < 0.05)
    quotes("stored 8,000 draws", good.posterior["bias"].size)
    holds("each worth fewer than 200", n.checks["ess"].drop("about right").max() < 200)
    assert [walk.verdict.trusted for walk in n.walks.values()] == [False, True, False]
    for error in (n.claimed, ex.Estimate(n.actual, n.actual / np.sqrt(2 * 39))):
        quotes("Both are about 0.003", error)

    right = 0.4 / (0.4 + 0.6 * np.prod(stats.norm.pdf(np.sqrt(8), 0, np.hypot(5, [0.6, 0.4])) ** [2, -2]))
    quotes("with 40% of its mass", right)
    holds("a whole hill is missing", n.lonely.verdict.trusted and np.ptp(np.sign(n.lonely.posterior["x"])) == 0)
    holds("Now the fault is seen", "R-hat" in n.several.verdict.text and not n.several.verdict.trusted)
    holds("Every share is 0 or 1", set(n.shares) == {0, 1})
    assert_mean(n.tempered.posterior["x"] > 0, right)

    table = n.contest.summary().set_index("method")
    holds("to within 0.1 posterior standard deviations", table["posterior_error"].max() < 0.1)
    holds("NUTS has over 3 times", table["least_ess"]["nuts"] > 3 * table["least_ess"]["random-walk"], table.least_ess)
    holds("Only SMC also gives the evidence", list(table["log_evidence"].dropna().index) == ["smc"])

    quotes("The best of these is 0.3", max(n.tried, key=lambda size: n.tried[size].summary().loc["bias", "ess"]))
    bias = references.middles(0, 1, 500)
    density = stats.beta(9, 5).pdf(bias)
    acceptance = np.mean(np.minimum.outer(density, density) * stats.norm.pdf(bias, bias[:, None], 0.3))
    quotes("accepts 44% of its steps", acceptance)
    assert_agrees(share(n.tried[0.3].extras["acceptance"], 8000), acceptance)
    quotes("It is now 0.0003", mean_of(n.long_run, "bias").se)
    assert_agrees(mean_of(n.long_run, "bias"), 9 / 14)


def evidence(n, quotes, holds):
    steady, bursty = n.exact_log_evidence(n.counts), references.bursty_counts(n.counts, n.rate_prior).log_evidence
    quotes("exact log evidence is −219.47", steady)
    weights = special.softmax(n.log_likelihoods)
    assert_agrees(ex.Estimate(n.by_averaging, np.linalg.norm(weights)), steady)
    *sound, harmonic = n.runs.values()
    for run in sound:
        assert_agrees(run.log_evidence, steady)
    holds("The harmonic mean is too high", harmonic.log_evidence.value > steady + 0.5 and not harmonic.verdict.trusted)
    quotes("The log Bayes factor is 5.3", bursty - steady)
    holds("about 200 to 1", round(np.exp(bursty - steady), -2) == 200 and n.factor.trusted)
    assert_agrees(n.factor.log_bayes_factor, bursty - steady)

    scales, swept = np.array([2, 20, 200, 2000]), n.widening.summary()
    exact = n.exact_log_evidence(n.counts, scale=scales)
    holds("moves by less than 0.03", np.ptp(312 / (100 + 1 / scales)) < 0.03)
    quotes("costs 4.6", exact[-2] - exact[-1])
    assert np.all(abs(swept["log_evidence"] - exact) < SIGMAS * swept["claimed_error"])
    holds("Bursts win at every width", (n.factor.prior_width["log_bayes_factor"] > 3).all())

    cuts = np.arange(1, 100)
    both = np.array([sum(map(n.exact_log_evidence, np.split(n.counts, [cut]))) for cut in cuts])
    change, chances, so_far = special.logsumexp(both) - np.log(99), special.softmax(both), np.cumsum(n.counts)[:-1]
    before, after = chances @ ((2 + so_far) / (cuts + 0.5)), chances @ ((312 - so_far) / (100.5 - cuts))
    quotes("log Bayes factor of 1.7", change - bursty)
    quotes("from 3.6 a year to 1.8", before, after)
    quotes("the change is 1933", 1861 + np.searchsorted(np.cumsum(chances), 0.5))
    assert_agrees(n.change_result.log_evidence, change)
    assert_agrees(mean_of(n.change_result, "after"), after)
    quotes("rises by 257.6", gap(n.careless.log_evidence, ex.Estimate(steady, 0)))
    holds("No check of the computation can notice", n.careless.verdict.trusted)
    vague = references.bursty_counts(n.counts, stats.gamma(2, scale=200)).log_evidence
    quotes("is now −2.4", vague - steady)
    assert_agrees(n.vague.log_evidence, vague)


def mixtures(n, quotes, holds):
    for run in (n.gibbs, n.relabelled):
        names = "mean[1]", "weight[1]", "mean[0]", "mean[2]"
        words = "near 21.4 holds 86% of the weight, with small ones near 9.7 and 32.9"
        quotes(words, *(mean_of(run, name) for name in names))
    for name in n.means:
        quotes("a mean of about 21.3", mean_of(n.raw, name))
        holds("a huge spread", sd_of(n.raw, name).value > 8)
    quotes("= 1.79, with a tiny", gap(n.gibbs.log_evidence, n.gibbs.extras["plain_chib"]))
    assert_agrees(gap(n.gibbs.log_evidence, n.tempering.log_evidence), 0)
    quotes("beat two by 12.6", gap(n.fits[3].log_evidence, n.fits[2].log_evidence))
    quotes("by only 1.7", gap(n.fits[4].log_evidence, n.fits[3].log_evidence))

    quotes("mean is 8.0 clusters", mean_of(n.counted, "clusters"))
    holds("no single count has a probability above 0.25", max(n.counted.extras["clusters"].values()) < 0.25)
    narrow, wide = (mean_of(n.by_width[scale], "clusters") for scale in (0.03, 1.0))
    quotes("about 14 clusters, and expecting wide ones gives about 3", narrow, wide)
    few = [sum(run.extras["clusters"].get(count, 0) for count in (1, 2)) for run in n.by_width.values()]
    holds("at least three groups", max(few) < 0.05, few)

    plain = n.small.extras["plain_chib"]
    for estimate in (n.small.log_evidence, plain):
        assert_agrees(estimate, n.small.exact.log_evidence)
    holds("though it is noisier", plain.se > n.small.log_evidence.se)
    names = "weight[0]", "mean[0,1]", "mean[1,1]"
    quotes("36% and go with a wait of 54.5 minutes, against 80.0", *(mean_of(n.geyser, name) for name in names))
    few = sum(n.one_group.extras["clusters"].get(count, 0) for count in (1, 2))
    holds("a probability of under 1% together", few < 0.01, few)


def simulators(n, quotes, holds):
    holds("They slope downwards", n.kept["spread"].corr(n.kept["imports"]) < 0)
    widths = [sd_of(run, "imports").value for run in n.sifted.values()]
    holds("Tightening it narrows", widths[0] > widths[1] > max(widths[2:]))
    exact = references.polio(n.cases)
    quotes("The whole data say 0.40, with an sd of 0.12", exact.mean("spread"), exact.sd("spread"))
    assert_agrees(n.whole.log_evidence, exact.log_evidence)
    assert_agrees(mean_of(n.whole, "spread"), exact.mean("spread"))
    for run in (n.abc, n.synthetic):
        assert run.verdict.trusted, run.verdict.text
        quotes("`spread` near 0.3", mean_of(run, "spread").value)
        holds("they know `imports` more precisely", exact.sd("imports") < sd_of(run, "imports").value)
        holds("less than one posterior sd", exact.mean("spread") - mean_of(run, "spread").value < exact.sd("spread"))

    holds("a correlation below −0.85", n.one_summary.to_pandas().corr().iloc[0, 1] < -0.85)
    for narrowed in (n.adjusted, n.abc):
        quotes("from 0.23 to 0.16", sd_of(n.sifted[0.1], "imports"), sd_of(narrowed, "imports"))
    holds("ABC is content", n.calm.verdict.trusted)
    holds("even narrower", all(sd_of(n.calm, name).value < sd_of(n.abc, name).value for name in n.prior))
    quotes("of 14 cases", n.cases.max())
    findings = n.calm_check.table.set_index(["from", "statistic"])["finding"]
    holds("The predictive check fails", findings["posterior", "greatest"] == "stands out")


def state_space(n, quotes, holds):
    times = np.arange(100)
    covariance = 200**2 + 40**2 * np.minimum.outer(times, times) + 120**2 * np.eye(100)
    exact = stats.multivariate_normal(np.full(100, 1000), covariance).logpdf(n.flow)
    for value in (exact, n.kalman(120, 40)):
        quotes("near the exact −638.98", value)
    assert_agrees(ex.Estimate(np.mean(n.by_hand), n.errors[800].std() / np.sqrt(5)), exact)
    noise = np.array([error.std() for error in n.errors.values()])
    # The ratio of two standard deviations of 400 values has an error of 5%.
    holds("about half the noise", np.all(abs(np.log(2 * noise[1:] / noise[:-1])) < SIGMAS * 0.05), noise)
    holds("too low on average", n.errors[50].mean() < 0)
    for ratios in map(np.exp, n.errors.values()):
        assert_agrees(ex.Estimate(ratios.mean(), ratios.std() / 20), 1)

    means = {"noise": np.sum(n.chances * n.noises), "step": np.sum(n.chances * n.steps)}
    quotes("about 123 and the step about 41", *means.values())
    assert n.fit.verdict.trusted, n.fit.verdict.text
    for name, mean in means.items():
        assert_agrees(mean_of(n.fit, name), mean)
    holds("negatively correlated", n.fit.to_pandas().corr().iloc[0, 1] < -0.2)

    log_likelihood, level = references.jumping_level(n.flow)
    for falls in (n.falls, -np.diff(level)):
        quotes("fall comes in 1899", n.years[1 + falls.argmax()])
    quotes("is −636.5, against −638.98", log_likelihood, exact)
    assert_agrees(n.jumped.log_evidence, log_likelihood)
    settled = (np.sqrt(40**4 + 4 * 40**2 * 120**2) - 40**2) / 2  # the Kalman filter's variance, in the long run
    spreads = np.sqrt([settled, settled + 20 * 40**2])
    quotes("from 64 to 190", *spreads)
    for year, spread in zip((1919, 1939), spreads, strict=True):
        assert_agrees(ex.Estimate(n.spread[year], spread / np.sqrt(20_000)), spread)  # if half the particles count
    holds("the run is not trusted", not n.starved.verdict.trusted)
    holds("fewer than 100 independent draws", not n.starved.summary()["ess"].min() >= 100)  # a stuck chain has none


def hierarchical_regression(n, quotes, holds):
    straight, by_scale, chances = references.pregnancies(n.groups)
    full = by_scale[0.5]
    quotes("from 116 women to one", n.groups["women"].max())
    holds("the 100% of the last three groups", n.groups["women"][-3:].equals(n.groups["diabetic"][-3:]))
    quotes("odds that are 1.17 times", np.exp(straight.mean("slope")))
    holds("the general checks find nothing amiss", n.first_check.verdict.trusted)
    quotes("Only about 1% of", share(n.line_tail, n.first.effective))
    holds("It passes", n.calibration.verdict.trusted, n.calibration.verdict.text)
    for run, grid in ((n.first, straight), *((n.sensitivity[scale], by_scale[scale]) for scale in by_scale)):
        assert run.verdict.trusted, run.verdict.text
        for name in grid.axes:
            assert_agrees(mean_of(run, name), grid.mean(name))

    quotes("The 77 women", n.groups["women"][0])
    quotes("above the line, to 0.31", chances[0])
    quotes("which is 0.80", chances[-1])
    quotes("45% of simulated data sets are worse", share(n.second_tail, n.second.effective))
    quotes("The log Bayes factor is 2.9", full.log_evidence - straight.log_evidence)
    assert_agrees(n.factor.log_bayes_factor, full.log_evidence - straight.log_evidence)
    quotes("from 0.028 to 0.043", straight.sd("slope"), full.sd("slope"))
    quotes("are 1.18 times higher", np.exp(full.mean("slope")))
    quotes("interval 1.10 to 1.27", *np.exp(full.quantiles("slope", 0.05, 0.95)))

    holds("The fit is trusted", n.buggy_fit.verdict.trusted)
    verdict = n.buggy_calibration.verdict
    holds("The calibration fails, and names the intercept", not verdict.trusted and "intercept" in verdict.text)
    quotes("from 0.14 to 0.51", by_scale[0.1].mean("tau"), by_scale[2.5].mean("tau"))
    holds("moves by less than 0.01", np.ptp([grid.mean("slope") for grid in by_scale.values()]) < 0.01)
    aged = references.age_and_pregnancies(n.pima)
    quotes("falls to 1.06", np.exp(aged.mean("slope")))
    quotes("from 1.00 to 1.12", *np.exp(aged.quantiles("slope", 0.05, 0.95)))
    assert_agrees(mean_of(n.aged, "slope"), aged.mean("slope"))


def outbreak(n, quotes, holds):
    seir, sir = (references.outbreak(run, n.counts["ill"]) for run in n.factor.results.values())
    exact = gap(seir.log_evidence, sir.log_evidence)
    quotes("The log Bayes factor is 7.3", exact)
    assert n.factor.trusted, n.factor.verdict.text
    assert_agrees(n.factor.log_bayes_factor, exact.value, exact.se)
    rows = n.best.summary().loc[["beta", "alpha", "gamma"]]
    holds("within three standard deviations", (abs(rows["mean"] - [2.6, 1.1, 0.5]) < 3 * rows["sd"]).all(), rows)
    holds("The counts fix γ well", (rows["sd"] / rows["mean"]).idxmin() == "gamma")
    holds("shows that ridge", n.best.to_pandas().corr().loc["beta", "alpha"] < -0.7)
    assert {path.name for path in n.folder.iterdir()} == {"fits.pdf", "parameters.tex", "report.html", "corner.pdf"}

    latent = references.weighted_quantiles(1 / seir.theta["alpha"], seir.weights, 0.5, 0.05, 0.95)
    quotes("0.9 days, with an interval from 0.3 to 1.6", *latent)
    for words, fit in (("at 2.7 and would vaccinate 63%", sir), ("SEIR says 5.0 and 80%", seir)):
        r0 = fit.theta["beta"] / fit.theta["gamma"]
        quotes(words, *(next(references.weighted_quantiles(each, fit.weights, 0.5)) for each in (r0, 1 - 1 / r0)))
    holds("far outside SIR's interval", np.quantile(n.factor.results["SIR"].posterior["R0"], 0.99) < 5.2)
    early = gap(*(references.outbreak(run, n.early["ill"]).log_evidence for run in n.early_factor.results.values()))
    quotes("The log Bayes factor is 1.7", early)
    assert_agrees(n.early_factor.log_bayes_factor, early.value, early.se)


CLAIMS = {
    "01-first-tour": first_tour,
    "02-trusting-a-chain": trusting_a_chain,
    "03-evidence": evidence,
    "04-mixtures": mixtures,
    "05-simulators": simulators,
    "06-state-space": state_space,
    "07-hierarchical-regression": hierarchical_regression,
    "08-outbreak": outbreak,
}
