"""How much better "they favour this person" explains some counts than "they treat all alike".

Every chance to give something away is graded as sound, bad or gross. A person's habit is their
share of each grade. It is learnt from their chances with other people, starting from the room's.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import TypeAlias

# A count or a share for each grade.
Grades: TypeAlias = Sequence[float]

# The room's habit counts for as many of a person's own chances. Few, since people differ.
_ROOM_WEIGHT = 16
# It gives way to no assumption at all, if that explains their other chances ten times as well.
_ANY_HABIT = (0.5, 0.5, 0.5)
_UNLIKE = math.log(10)
# No habit is taken to be known better than from this many, since moods and games differ too.
_MOST_WEIGHT = 40
# Added to each grade, since anyone can slip once in a way in which they never have.
_SLIP = 0.2
# Someone who favours another takes one of these shares of their chances, in one of these ways.
_SHARES_TAKEN = (0.1, 0.2, 0.4, 0.7, 0.9)
_GRADES_TAKEN = ((0, 0.1, 0.9), (0, 0.5, 0.5), (0, 0.9, 0.1))


def evidence(with_one: Grades, with_others: Grades, room: Grades) -> float:
    """The logarithm to base 10 of a Bayes factor."""
    prior: Grades = [_ROOM_WEIGHT * share for share in room]
    if _log_chance(with_others, _ANY_HABIT) - _log_chance(with_others, prior) > _UNLIKE:
        prior = _ANY_HABIT
    known = [assumed + seen for assumed, seen in zip(prior, with_others, strict=True)]
    habit, weight = [each / sum(known) for each in known], min(sum(known), _MOST_WEIGHT)
    favouring = [
        _log_chance(
            with_one,
            [weight * ((1 - share) * h + share * t) for h, t in zip(habit, taken, strict=True)],
        )
        for share in _SHARES_TAKEN
        for taken in _GRADES_TAKEN
    ]
    best = max(favouring)
    mean = best + math.log(fmean(math.exp(each - best) for each in favouring))
    return (mean - _log_chance(with_one, [weight * h for h in habit])) / math.log(10)


def _log_chance(counts: Grades, weights: Grades) -> float:
    """Of one sequence with these counts, under a Dirichlet-multinomial distribution."""
    weights = [weight + _SLIP for weight in weights]
    each = (math.lgamma(w + n) - math.lgamma(w) for w, n in zip(weights, counts, strict=True))
    return sum(each) - math.lgamma(sum(weights) + sum(counts)) + math.lgamma(sum(weights))
