"""The genus of a definition, which is the noun that says what kind of thing is defined: a small *boat* with oars."""

import re
from collections.abc import Iterator
from functools import cache

from lexsem.models.terms.hints import WORD
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import POS_BITS, Reading
from lexsem.models.terms.text import key, normalise

ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
SETTING = re.compile(r"^(?:in|at|for|among|within) [^,]{1,40}, ", re.IGNORECASE)  # "In chess, a move that..."
COPULA = re.compile(r"^(?:(?:an?|the) )?(?:\S+ ){0,3}?(?:is|are|means|refers to|stands for):? (?=an? |the |our )", re.I)
# Words that come before the genus and are not it: "any of several", "a kind of", "our name for".
LEAD_IN = re.compile(
    r"^(?:(?:an?|the|our|any|some|this|these|such|each|either|several|various|many|numerous|certain|two|three|"
    r"(?:any|one|each|either|any one) of(?: an? (?:\w+ )?(?:group|number|class|family|series|set|range|variety) of)?|"
    r"(?:\S+ ){0,2}(?:kind|type|sort|form|variety|species|subspecies|breed|brand|piece|item|genus|style)s? of|"
    r"(?:\w+ )?(?:name|term|nickname|short|abbreviation|acronym|slang|shorthand) for|synonym of) )+",
    re.IGNORECASE,
)
SOMEONE = re.compile(r"^(?:someone|somebody|anyone|anybody|whoever|one(?= who))\b", re.IGNORECASE)
INFINITIVE = re.compile("^to ", re.IGNORECASE)
# A noun that says little, so that the genus may follow it: a part of a machine is a thing like a machine.
PARTITIVE = re.compile("(?:part|portion|component|member|group|pair|set|family|collection|work|length|mixture)s?")
TOKEN = re.compile(r"[^\s,;:.!?/\"]+(?:\.\w+)*|[,;:.!?/]")
JOINERS = {",", "/", "and", "or", "but"}
ENDS_PHRASE = re.compile(
    r"[;:.!?]|of|for|with|without|in|on|at|by|to|from|into|onto|over|under|between|among|about|against|around|through|"
    r"during|within|inside|beyond|behind|after|before|near|along|across|like|as|than|per|via|that|which|who|whom|whose|"
    r"where|when|whereby|while|an?|the|our|its|their|we|you|they|it|is|are|can|native|similar|able|capable|due|such|"
    r"used|found|made|responsible"
)
PARTICIPLE = re.compile(r"\w{2,}(?:ing|ed)|worn|held|built|sold|kept|given|taken|known|grown|sent|paid")
NOUN = POS_BITS["n"]
MOST_CHARS = 400  # of a definition that are read
MOST_PHRASES = 3
LONGEST_NOUN = 4  # words


def plain(definition: str) -> str:
    """Without its asides, its setting or the term that it repeats."""
    text = " ".join(ASIDE.sub(" ", definition[:MOST_CHARS]).split()) or definition[:MOST_CHARS]
    return COPULA.sub("", SETTING.sub("", text))


def content_words(definition: str) -> list[str]:
    words = WORD.findall(definition[:MOST_CHARS].lower())
    return [word for word in words if not ENDS_PHRASE.fullmatch(word) and word not in JOINERS]


def endings(words: list[str]) -> Iterator[str]:
    """What may be a noun phrase's head, longest first."""
    return (normalise(" ".join(words[start:])) for start in range(max(0, len(words) - LONGEST_NOUN), len(words)))


def head_noun(lexicon: Lexicon, words: list[str]) -> Reading:
    """The longest listed noun that ends a phrase, or else its last word, unlisted."""
    for ending in endings(words):
        if entry := lexicon.find(ending, NOUN)[0]:
            return Reading(ending, ending, entry, True, NOUN)
    return Reading(words[-1], key(words[-1]), 0, False)


class GenusFinder:
    """There is no tagger here, so the dictionary's usual part of speech for each word stands in for one."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.usual_pos = cache(self.look_up_pos)

    def look_up_pos(self, word: str) -> int:
        """0 for a word that is not listed."""
        entry, allowed = self.lexicon.find(normalise(word))
        if not entry:
            return 0
        usual = int(self.lexicon.on_host.pos[self.lexicon.usual_candidates[entry, 0]])
        return (usual & allowed) or allowed  # an inflection may rule out the usual one

    def is_modifier(self, word: str) -> bool:
        pos = self.usual_pos(word)
        if pos:
            return pos == POS_BITS["a"] or (pos == POS_BITS["v"] and bool(PARTICIPLE.fullmatch(word.lower())))
        return "-" in word or word.endswith("ly")

    def may_follow_noun(self, word: str) -> bool:
        return word in JOINERS or bool(PARTICIPLE.fullmatch(word)) or self.is_modifier(word)

    def phrases(self, definition: str) -> list[list[str]]:
        """The noun phrases that may end in the genus, likeliest first. `A file sharing service` has two."""
        text = ", ".join(LEAD_IN.sub("", clause) for clause in plain(definition).split(", "))
        tokens = TOKEN.findall(INFINITIVE.sub("act of ", SOMEONE.sub("person", text)))
        found: list[list[str]] = []
        words: list[str] = []
        for token, following in zip(tokens, [*tokens[1:], "."], strict=False):
            is_partitive = token == "of" and words and PARTITIVE.fullmatch(words[-1].lower())
            is_article = token in ("a", "an", "the") and not words
            if found and ENDS_PHRASE.fullmatch(token) and not (is_partitive or is_article):
                break
            if token in JOINERS or ENDS_PHRASE.fullmatch(token):
                words = []
                continue
            words = [*words, token]
            if ENDS_PHRASE.fullmatch(following):
                if not self.is_modifier(token) or self.lexicon.find(normalise(token), NOUN)[0]:
                    found.append(words)
            elif self.may_follow_noun(following) and not self.is_modifier(token):
                found.append(words)
        return found[:MOST_PHRASES]
