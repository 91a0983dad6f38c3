"""The function words of English and Spanish. A word of two classes is listed under its commoner use."""

import re

from fairtrack.feature_extraction.settings import Language

MEANINGS = {
    "first_singular": "First-person singular pronouns and possessives",
    "first_plural": "First-person plural pronouns and possessives",
    "second_person": "Second-person pronouns and possessives",
    "third_singular": "Third-person singular pronouns and possessives",
    "third_plural": "Third-person plural pronouns and possessives",
    "impersonal_pronouns": "Impersonal, indefinite and demonstrative pronouns",
    "articles": "Articles",
    "prepositions": "Prepositions",
    "conjunctions": "Conjunctions",
    "negations": "Negations",
    "auxiliaries": "Auxiliary and modal verbs",
    "past_auxiliaries": "Auxiliary verbs in a past tense",
    "present_auxiliaries": "Auxiliary verbs in the present tense",
    "future_auxiliaries": "Auxiliary verbs of the future",
    "adverbs": "Common adverbs of degree, time and place",
    "quantifiers": "Quantifiers",
    "interrogatives": "Question words",
}

# Contractions are also listed with no apostrophe, unless that spells another word: ill, well, were, shed.
_ENGLISH = {
    "first_singular": "i me my mine myself i'm im i've ive i'd i'll",
    "first_plural": "we us our ours ourselves we're we've weve we'd we'll let's",
    "second_person": """you your yours yourself yourselves you're youre you've youve you'd youd you'll youll u
        ur y'all yall""",
    "third_singular": "he him his himself he's hes he'd he'll she her hers herself she's shes she'd she'll",
    "third_plural": """they them their theirs themselves themself they're theyre they've theyve they'd theyd
        they'll theyll""",
    "impersonal_pronouns": """it its itself it's it'd it'll this that that's thats these those anybody anyone
        anything everybody everyone everything nobody nothing somebody someone something whatever whoever""",
    "articles": "a an the",
    "prepositions": """about above across after against along amid among amongst around at before behind below
        beneath beside besides between beyond by despite down during except for from in inside into near of
        off on onto out outside over per since through throughout till to toward towards under underneath
        unlike until up upon via with within without""",
    "conjunctions": "although and as because but if nor or so than though unless whereas whether while",
    "negations": """no not never none nobody nothing nowhere neither nor nope without cannot ain't aint aren't
        arent can't cant couldn't couldnt didn't didnt doesn't doesnt don't dont hadn't hadnt hasn't hasnt
        haven't havent isn't isnt mustn't needn't shan't shouldn't shouldnt wasn't wasnt weren't werent won't
        wont wouldn't wouldnt""",
    "auxiliaries": """be been being having can cannot can't cant could couldn't couldnt could've may might
        must mustn't ought should shouldn't shouldnt should've would wouldn't wouldnt would've i'd we'd you'd
        youd he'd she'd it'd they'd theyd""",
    "past_auxiliaries": "was wasn't wasnt were weren't werent had hadn't hadnt did didn't didnt",
    "present_auxiliaries": """am is isn't isnt are aren't arent ain't aint have haven't havent has hasn't
        hasnt do don't dont does doesn't doesnt i'm im i've ive we're we've weve you're youre you've youve
        he's hes she's shes it's that's thats there's theres what's whats who's they're theyre they've
        theyve""",
    "future_auxiliaries": """will won't wont shall shan't gonna i'll we'll you'll youll he'll she'll it'll
        they'll theyll""",
    "adverbs": """again almost already also always anymore even ever here just maybe now often only perhaps
        quite rather really seldom sometimes soon still then there today tomorrow too usually very yesterday
        yet""",
    "quantifiers": """all any both each either enough every few fewer least less lot lots many more most much
        several some""",
    "interrogatives": "how what what's whats when where which who who's whom whose why",
}

_SPANISH = {
    "first_singular": "yo me mí conmigo mi mis mío mía míos mías",
    "first_plural": "nosotros nosotras nos nuestro nuestra nuestros nuestras",
    "second_person": """tú te ti contigo tu tus tuyo tuya tuyos tuyas vos usted ustedes ud uds vosotros
        vosotras os vuestro vuestra vuestros vuestras""",
    "third_singular": "él ella le lo su sus suyo suya suyos suyas",
    "third_plural": "ellos ellas les",
    "impersonal_pronouns": """se ello esto eso aquello este esta estos estas ese esa esos esas aquel aquella
        aquellos aquellas algo alguien nada nadie cualquiera""",
    "articles": "el la los las un una unos unas al del",
    "prepositions": """a al ante bajo con conmigo contigo contra de del desde durante en entre hacia hasta
        mediante para por según sin sobre tras""",
    "conjunctions": "y e o u ni pero sino aunque porque pues que si como cuando mientras",
    "negations": "no ni nunca jamás tampoco nada nadie ningún ninguno ninguna ningunos ningunas sin",
    "auxiliaries": """ser sido siendo sea seas seamos sean sería serías seríamos serían estar estando esté
        estés estemos estén estaría estarían haber habido haya hayas hayamos hayan habría habrían puedo puedes
        podés puede podemos podéis pueden podría podrías podríamos podrían debo debes debe debemos deben
        debería deberías deberíamos deberían""",
    "past_auxiliaries": """era eras éramos erais eran fui fuiste fue fuimos fuisteis fueron estaba estabas
        estábamos estabais estaban estuve estuviste estuvo estuvimos estuvisteis estuvieron había habías
        habíamos habíais habían hubo hubiera hubieras hubiéramos hubieran hubiese""",
    "present_auxiliaries": """soy eres sos es somos sois son estoy estás está estamos estáis están he has ha
        hay hemos habéis han""",
    "future_auxiliaries": """seré serás será seremos seréis serán estaré estarás estará estaremos estaréis
        estarán habré habrás habrá habremos habréis habrán""",
    "adverbs": """acá ahí ahora allá allí antes apenas aquí así aún ayer casi después entonces hoy luego muy
        pronto quizá quizás siempre solo sólo también tan todavía ya""",
    "quantifiers": """algún alguno alguna algunos algunas ambos ambas bastante bastantes cada demasiado
        demasiada demasiados demasiadas más menos mucho mucha muchos muchas poco poca pocos pocas tanto tanta
        tantos tantas todo toda todos todas varios varias""",
    "interrogatives": "qué quién quiénes cuál cuáles cómo cuándo dónde adónde cuánto cuánta cuántos cuántas",
}

# Of no class, but for their accents they would pass for one: té is tea, and sé is "I know".
HOMOGRAPHS = {"en": [], "es": ["té", "sé", "dé", "sí", "bajó", "entré", "sobré", "hacía", "pará", "seria"]}

# Frequent in the one language, and rare in the other and in its neighbours.
MARKERS = {
    "en": "the and to of is you it that for my with this was have i",
    "es": "y el los las del con una pero muy yo lo es por mi al hay",
}

# Spanish pronouns that are written on to their verb: `matarme`, `diciéndotelo`, `ayúdanos`.
_ATTACHED = {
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
MAY_END_IN_PRONOUN = "(me|te|se|nos|l[oae]s?)$"


def word_classes(language: Language) -> dict[str, list[str]]:
    classes = {name: words.split() for name, words in {"en": _ENGLISH, "es": _SPANISH}[language].items()}
    for tense in ("past", "present", "future"):
        classes["auxiliaries"] += classes[f"{tense}_auxiliaries"]
    return classes


def attached_pronouns(word: str) -> list[str]:
    """The classes of the pronouns at the end of `word`, which has no accents."""
    verb = _VERB.match(word)
    if not verb or _NO_VERB.fullmatch(word):
        return []
    return [_ATTACHED[pronoun] for pronoun in verb.groups() if pronoun]
