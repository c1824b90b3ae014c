"""A plural can choose the sense. `German` is usually the language, but that has no plural: `Germans` are people."""

from lexsem.models.terms.lexicon import NOUN, Lexicon
from lexsem.models.terms.reading import Reading
from lexsem.models.terms.roles import ROLES


def is_language(lexicon: Lexicon, candidate: int) -> bool:
    above = lexicon.taxonomy.ancestors_of(int(lexicon.on_host.sense[candidate]))
    return any(lexicon.sense_ids[sense] == "natural_language.n.01" for sense in above)


def as_people(lexicon: Lexicon, reading: Reading) -> Reading:
    """Hold the plural of a name that a people shares with its language to the people's sense."""
    entry, tables, model = reading.entry, lexicon.on_host, lexicon.roles
    if model is None or not reading.listed or not lexicon.has_role[entry] or entry in lexicon.glossary_entries:
        return reading
    is_plural = reading.form.lower() == lexicon.forms[entry] + "s"
    is_usually_name = tables.case[lexicon.usual_on_host[entry, 0]] > 0
    if reading.hint or not (is_plural and is_usually_name):
        return reading
    nouns = [each for each in lexicon.candidates_of(entry) if tables.pos[each] == NOUN]
    roles = {each: ROLES[model.of_sense[tables.sense[each]]] for each in nouns}
    peoples = [each for each in nouns if roles[each] == "group"]
    if "identity" not in roles.values():  # the role of a people's language
        return reading
    if peoples:
        return reading._replace(candidate=max(peoples, key=tables.prior.__getitem__))
    name = lexicon.forms[entry]
    if name.endswith("an") and all(is_language(lexicon, each) for each in nouns):  # the dictionary lacks this people
        phrase = lexicon.unlisted(f"{name.title()} person")
        return phrase._replace(text=reading.text, context=reading.context)
    return reading
