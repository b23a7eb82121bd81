"""A method's name means the version that fits the problem."""

import pytest

import explorer as ex
from explorer.core.method import method_named, versions_of
from explorer.core.running import resolve, usual_method
from explorer.storage.recipes import recipe


def test_the_usual_method_is_the_problems_own_version():
    assert type(usual_method(ex.Tracking())) is ex.TrackingGibbs


def test_a_stated_setting_survives_even_if_it_is_the_other_versions_default():
    stated = ex.ParticleGibbs().particles
    assert stated != ex.TrackingGibbs().particles
    assert resolve("tracking", ex.ParticleGibbs(particles=stated))[1].particles == stated
    assert resolve("tracking", ex.ParticleGibbs())[1].particles == ex.TrackingGibbs().particles


def test_a_users_subclass_is_left_as_it_is():
    class Mine(ex.ParticleGibbs):
        key = "mine"

    assert type(resolve("local-level", Mine())[1]) is Mine
    with pytest.raises(ex.InputError, match="mine needs"):
        resolve("tracking", Mine())


def test_a_subclass_with_a_name_of_its_own_does_not_inherit_versions():
    assert issubclass(ex.ReverseLogistic, ex.Tempering) and ex.PlanetTempering in versions_of("tempering")
    assert versions_of("reverse-logistic") == [ex.ReverseLogistic]


def test_the_nearest_version_is_chosen_where_none_fits_without_an_estimator():
    crowded = ex.HouseholdEpidemic(households=10, largest=12)
    assert "a likelihood" not in crowded.abilities
    assert method_named("reversible-jump", crowded) is ex.ModelJump


def test_other_versions_are_not_imported_where_the_first_fits(monkeypatch):
    monkeypatch.setattr(ex.Nested, "versions", ("no_such_module:Method",))
    assert recipe(resolve("mixture", "nested")[1])["name"] == "nested"
