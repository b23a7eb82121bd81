"""A test asserts every claim made here."""

from explorer.core.lab import Experiment

EXPERIMENTS = (
    Experiment(
        "Break plain BSL",
        {"method": "bsl", "sample_sd": 2},
        "The data are twice as spread out as the model allows. Their mean is still easy to match. Do the chains mind?",
        "They stick, taking under 1% of their moves. So far out in the normal's tail, the log-likelihood's noise is "
        "above 15, and a lucky estimate is almost never beaten. Drag the sample sd back to 1 and they take over half.",
    ),
    Experiment(
        "Inflate the variances",
        {"sample_sd": 2},
        "Robust BSL may widen the normal in any summary, at a price. Which will it widen?",
        "The variance, whose adjustment leaves its prior and so names the misfit. The mean's stays with its prior. "
        "The noise falls to about 1, and the chains take over a third of their moves.",
    ),
    Experiment(
        "Shift the means instead",
        {"sample_sd": 2, "adjustment": "mean"},
        "This form moves the normal towards the data, without widening it. Is it as good?",
        "It names the same summary, and the chains do move, but under a third as often. The shift is counted in "
        "estimated standard deviations, and a shift of some 16 magnifies their error.",
    ),
    Experiment(
        "Forgive too much",
        {"sample_sd": 2, "adjustment_scale": 10},
        "Adjustments of ten standard deviations are now ordinary. The chains will mix well. What is lost?",
        "The variance's adjustment now lies within its prior, so that plot hides the misfit, and only the cloud still "
        "shows it. The mean is forgiven too, so the posterior is over five times as wide.",
    ),
    Experiment(
        "Too few simulations",
        {"problem": "ma2", "method": "bsl", "summaries": [f"lag {lag}" for lag in range(5)], "simulations": 7},
        "This model is right. Are seven simulations enough to fit a normal to five summaries?",
        "No. The covariance is barely determined, so the noise is above 3 and the chains take under a fifth as many "
        "moves as with 100 simulations. Sticking alone does not show that a model is wrong.",
    ),
)
