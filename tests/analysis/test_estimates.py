import numpy as np
import pytest

from crawler.accounts import Profile
from crawler.analysis.estimates import from_sample
from crawler.analysis.questions import Questions
from crawler.errors import BadInput

EITHER = "place=Oslo or Trinidad and Tobago"


def people(size=400):
    return [
        Profile(
            str(n),
            f"user{n}",
            followers=n,
            following=2 if n % 8 < 4 else 4,
            fields={
                "verified": n % 4 == 0,
                "posts": None if n % 2 else 9 if n % 8 < 4 else 11,
                "place": ["Trinidad and Tobago", "Oslo", "Oslo", None][n % 4],
                "since": f"{2010 + n % 10}-{1 + n % 2:02}-15",
                "name": f"Person {n}",
            },
        )
        for n in range(size)
    ]


def values(estimates):
    return {name: interval.value for name, interval in estimates.figures.items()}


def with_followers(counts):
    return [Profile(str(n), "", int(count), 0) for n, count in enumerate(counts)]


def covered(interval, truth):
    return interval.low <= truth <= interval.high


def test_every_field_but_free_text_is_reported():
    found = values(from_sample(people(), None, {}))
    expected = {
        "followers_mean": 199.5,
        "following_mean": 3,
        "followers_at_least_100": 0.75,
        "verified_share": 0.25,
        "posts_mean": 10,
        "place=Oslo_share": 0.5,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert not [name for name in found if name.startswith("name")]


def test_subgroups_functions_and_weights():
    questions = Questions(
        fields=["verified"],
        where=["place = trinidad and tobago AND followers>=200", "verified!=True"],
        functions={"last_digit": lambda p: p.followers % 10 if p.followers < 100 else None},
    )
    found = values(from_sample(people(), None, {}, questions))
    assert found[f"share where {questions.where[0]}"] == 0.125
    assert found[f"followers_mean where {questions.where[0]}"] == 298
    assert found["verified_share where verified!=True"] == 0
    assert found["last_digit"] == 4.5
    assert "posts_mean" not in found
    weights = [3 if profile.fields["verified"] else 1 for profile in people()]
    assert values(from_sample(people(), weights, {}))["verified_share"] == 0.5


@pytest.mark.parametrize(
    ("questions", "name", "reason"),
    [
        (Questions(fields=["age"]), "age", "no profile has the field 'age'; they have followers"),
        (Questions(where=["posts>many"]), "share where posts>many", "posts is a number"),
        (Questions(where=["verified=x"]), "share where verified=x", "true or false"),
        (Questions(where=["since>1/2/2015"]), "share where since>1/2/2015", "since is a date"),
        (Questions(where=[EITHER]), f"share where {EITHER}", "several values"),
        (Questions(where=["followers<5"]), "posts_mean where followers<5", "too little data"),
        (Questions(where=["followers<0"]), "followers_mean where followers<0", "too little data"),
    ],
)
def test_a_question_without_an_answer_is_refused_alone(questions, name, reason):
    estimates = from_sample(people(), None, {}, questions)
    assert reason in estimates.refused[name]
    assert name not in estimates.figures
    assert "followers_mean" in estimates.figures


@pytest.mark.parametrize("text", ["", "verified", "a=", "a=>3", "a=1 or b=2", "a=1,b=2", "=1"])
def test_a_malformed_subgroup_is_bad_input(text):
    with pytest.raises(BadInput, match="is no subgroup"):
        Questions(where=[text])


@pytest.mark.parametrize(
    ("subgroup", "share"),
    [("since=2015", 0.1), ("since>2015", 0.4), ("since<=2015-01", 0.5), ("since>=2015/2/15", 0.5)],
)
def test_a_year_or_month_stands_for_all_its_dates(subgroup, share):
    found = values(from_sample(people(), None, {}, Questions(where=[subgroup])))
    assert found[f"share where {subgroup}"] == pytest.approx(share)


def test_a_function_must_not_return_text():
    with pytest.raises(BadInput, match="'who' must return a number"):
        from_sample(people(), None, {}, Questions(functions={"who": lambda p: p.id}))


@pytest.mark.parametrize("size", [0, 1, 10])
def test_a_tiny_sample_is_refused(size):
    estimates = from_sample(people(size), None, {})
    assert not estimates.figures
    assert "too little data" in estimates.refused["followers_mean"]


def test_a_share_that_was_never_seen_keeps_an_upper_end():
    questions = Questions(functions={"rare": lambda _: False})
    assert from_sample(people(300), None, {}, questions).figures["rare"] == pytest.approx(
        (0, 0, 3 / 300), rel=0.05
    )


def test_a_weighted_walk_allows_for_the_dead_ends_that_it_never_drew():
    estimates = from_sample(with_followers([50] * 1000), [1 / 50] * 1000, {})
    assert estimates.figures["followers_at_least_2"].low < 0.9


def test_the_bias_estimate_widens_an_even_share_by_itself():
    plain, widened = (
        from_sample(people(), None, {"bias_estimate": bias}).figures["place=Oslo_share"]
        for bias in (0, 0.02)
    )
    assert widened == pytest.approx((0.5, plain.low - 0.02, plain.high + 0.02))


def test_heavy_tailed_means_are_covered_where_normal_intervals_fail():
    rng = np.random.default_rng(0)
    population = np.floor(rng.pareto(1.3, 50_000) * 3)
    samples = rng.choice(population, (200, 300))
    errors = 1.96 * samples.std(axis=1) / np.sqrt(300)
    assert np.mean(abs(samples.mean(axis=1) - population.mean()) < errors) < 0.8
    means = [from_sample(with_followers(s), None, {}).figures["followers_mean"] for s in samples]
    assert np.mean([covered(mean, population.mean()) for mean in means]) > 0.85


def test_correlated_draws_are_covered_only_as_chains():
    rng = np.random.default_rng(1)
    hits = {0: [], 4: []}
    for _ in range(100):
        # Four chains in turn, each of which repeats itself ten times.
        profiles = with_followers(np.repeat(rng.integers(11, size=(20, 4)), 10, axis=0).ravel())
        for chains, row in hits.items():
            figures = from_sample(profiles, None, {"chains": chains}).figures
            row.append(covered(figures["followers_mean"], 5))
    assert np.mean(hits[0]) < 0.7
    assert np.mean(hits[4]) > 0.92


def test_draws_that_all_agree_give_no_interval_of_no_width():
    leaves = [Profile(str(number), "", 1, 1 + number % 2) for number in range(500)]
    estimates = from_sample(leaves, None, {})
    assert "same value" in estimates.refused["followers_mean"]
    assert "followers_mean" not in estimates.figures
    assert estimates.figures["following_mean"].value == pytest.approx(1.5)
