"""Spanish pronouns that are written on to their verb: `matarme`, `diciéndotelo`, `ayúdanos`."""

import re

_CLASSES = {
    "me": "first_singular",
    "nos": "first_plural",
    "te": "second_person",
    **dict.fromkeys(("lo", "la", "le"), "third_singular"),
    **dict.fromkeys(("los", "las", "les"), "third_plural"),
    "se": "impersonal_pronouns",
}
# Any infinitive or gerund is taken. An imperative looks like a noun, so only the commonest are.
_IMPERATIVES = "di|da|haz|deja|ayuda|mira|cuenta|perdona|escucha|cuida|quiere|sigue|cree|queda|calla|mata"
# `-os` is left alone: far more words are like `claros` and `primeros` than like `veros`.
_ENDING = "(me|te|se|nos)?(l[oae]s?)?$"
_VERB = re.compile(rf"(?:\w*(?:ar|er|ir|ando|iendo|yendo)|{_IMPERATIVES}){_ENDING}")
_NO_VERB = re.compile(
    r"""\w*(?:uerte|ierte|iernos|uernos|uerme|firme)
    | (?:a|com|re|im|de|contra)?parte | arte | marte | descarte | baluarte | estandarte | inerte | alerte
    | desperte | acerte | inserte | (?:al|des|gend)?arme | enferme | inerme | disperse | converse | universe
    | (?:cuad|et|mod|int|ext|alt|mat|pat|frat|subalt|p)ernos | (?:ch|p|c|k|m)arl[oae]s? | (?:p|m)erl[oa]s?
    | mirl[oa]s? | esquirlas?""",
    re.VERBOSE,
)
# Picks out the few words that are worth the slower test.
CANDIDATE = "(me|te|se|nos|l[oae]s?)$"


def attached_pronouns(word: str) -> list[str]:
    """The classes of the pronouns at the end of `word`, which has no accents."""
    verb = _VERB.match(word)
    if not verb or _NO_VERB.fullmatch(word):
        return []
    return [_CLASSES[pronoun] for pronoun in verb.groups() if pronoun]
