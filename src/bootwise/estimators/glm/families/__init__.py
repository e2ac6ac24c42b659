"""The families by name and link. The first link of each is its default."""

from bootwise.checks import check_choice
from bootwise.estimators.glm.families.base import Family
from bootwise.estimators.glm.families.logit import Logit
from bootwise.estimators.glm.families.poisson import Poisson
from bootwise.estimators.glm.families.probit import Probit

FAMILIES: tuple[Family, ...] = (Logit(), Probit(), Poisson())


def as_family(name: str, link: str | None = None) -> Family:
    check_choice("family", name, dict.fromkeys(own.name for own in FAMILIES))
    links = {own.link: own for own in FAMILIES if own.name == name}
    return links[next(iter(links)) if link is None else check_choice("link", link, links)]
