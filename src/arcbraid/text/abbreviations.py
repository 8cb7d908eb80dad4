"""Common abbreviations, of which any one treebank holds only a few.

The lists are a feature and not a rule: training decides from the members that it meets how to
treat the others.
"""

import re


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


BEFORE_NAME = _words(
    """Adm Amb Brig Capt Cmdr Col Cpl Det Dr Drs Fr Ft Gen Gov Hon Insp Lieut Lt Maj Messrs Mlle
    Mme Mr Mrs Ms Msgr Mt Pres Prof Pvt Rep Reps Rev Sen Sens Sgt St Ste Supt cf vs v"""
)
BEFORE_NUMBER = _words(
    """Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec Art Ch Eq Fig Figs No Nos Op Pg Sec Vol
    approx c ca ext fig no p pp vol"""
)
_OTHERS = _words(
    """Assn Ave Blvd Bros Calif Co Corp Dept Esq Fla Inc Jr Ltd Rd Sr Univ al approx dept esp etc
    ft incl lb lbs oz viz"""
)

LEADING, OTHER = 1, 2
_GROUPS = dict.fromkeys(_OTHERS, OTHER) | dict.fromkeys(BEFORE_NAME, LEADING)
_NUMBERED = frozenset(BEFORE_NUMBER)
_NUMBER = re.compile(r"\.[^\S\u2029]+\d")


def abbreviation_group(text: str, start: int, end: int) -> int | None:
    """The group of the word in a span, if it has its full stop."""
    word = text[start:end]
    if word in _NUMBERED and _NUMBER.match(text, end):
        return LEADING
    return _GROUPS.get(word) if text[end] == "." else None
