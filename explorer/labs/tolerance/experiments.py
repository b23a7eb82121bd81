"""A test asserts every claim made here."""

from explorer.core.lab import Experiment

EXPERIMENTS = (
    Experiment(
        "Ask for an exact match",
        {"tolerance": 0},
        "The tolerance is what blurs the posterior. Why not set it to 0?",
        "Nothing is accepted, because a continuous summary never matches exactly. Drag it up a little: the error is "
        "least at a tolerance that still keeps many draws.",
    ),
    Experiment(
        "Add useless summaries",
        {"sample_size": 100, "summaries": ["mean", "variance", "noise"], "distance": "scaled"}
        | {"tolerance": None, "quantile": 0.01, "adjust": False},
        "The variance and a pure noise say nothing about the mean. If the closest 1% are kept, can they do harm?",
        "Yes. They must be matched too, so the closest 1% reach over ten times as far from the observed mean, and "
        "the posterior is about twice as wide. Untick them and it narrows again.",
    ),
    Experiment(
        "Let regression do the work",
        {"tolerance": 2, "adjust": True},
        "A tolerance of 2 accepts four simulations in five. Can a straight line rescue that?",
        "Here, entirely. Each draw slides along the line to where its summary would have matched, and the result is "
        "the exact posterior. That is special to this model. On MA(2) the same repair is only partial.",
    ),
    Experiment(
        "Shrink it in generations",
        {"problem": "ma2", "method": "abc-smc", "tolerance": 0.02},
        "At this tolerance rejection accepts about 1 in 4,000. Does ABC-SMC do better, and is it then exact?",
        "It pays under a fifth as much for each draw, by proposing near the last generation. But it is not exact: "
        "two autocovariances lose information, and no tolerance brings that back. Scrub back to watch it close in.",
    ),
    Experiment(
        "Choose a model by the total",
        {"problem": "poisson-or-geometric", "summaries": ["total"]},
        "The counts are 0, 0, 0, 1, 9. Their total is sufficient in each model, and is matched exactly. Which wins?",
        "Poisson, with 56%, though given all the data its probability is 0.13%. A summary can be sufficient within "
        "each model and not between them. Tick the log factorials, and ABC finds the right answer.",
    ),
)
