"""What each row of a glossary points to: a sense of the dictionary, another row, or nouns that may be its genus."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from lexsem.models.errors import InputError
from lexsem.models.glossary.genus import NOUN, GenusFinder, content_words, endings, head_noun
from lexsem.models.glossary.table import Glossary, GlossaryRow, form_of
from lexsem.models.terms import sense_ids
from lexsem.models.terms.lexicon import Lexicon
from lexsem.models.terms.reading import ANY_POS, Reading
from lexsem.models.terms.space import HINT
from lexsem.models.terms.text import ARTICLE, key, normalise

NAMED_IN_CYCLE = 8  # the most terms that an error lists


@dataclass(eq=False)
class Node:
    """A row, or a phrase that rows give as their kind and that nothing else defines."""

    row: GlossaryRow
    forms: list[str]
    is_phrase: bool = False
    candidate: int | None = None  # the dictionary's, if the row adds no sense
    parent: "Node | None" = None
    genera: list[Reading] = field(default_factory=list)  # the nouns that may name its parent, if no node is that

    @property
    def description(self) -> str:
        """A row's term is no part of it: a project named Falcon has no feathers."""
        return self.row.term if self.is_phrase else self.row.definition

    @property
    def unlisted_genus(self) -> str:
        return self.genera[0].form if self.genera and not self.genera[0].listed else ""


class Linker:
    def __init__(self, glossary: Glossary, lexicon: Lexicon) -> None:
        self.glossary, self.lexicon, self.finder = glossary, lexicon, GenusFinder(lexicon)
        self.nodes = [Node(row, row.forms) for row in glossary.rows]
        for node in self.nodes:
            if not node.row.is_new_sense and not node.row.sense:
                del node.forms[0]  # a word that only gains synonyms stays the dictionary's
        self.by_form = {form: node for node in self.nodes for form in node.forms}
        for node in self.nodes:
            for form in list(self.singulars(node)):
                if self.by_form.setdefault(form, node) is node:
                    node.forms.append(form)

    def singulars(self, node: Node) -> Iterator[str]:
        """Of names that are written in the plural, `story points` and `OKRs`, unless the dictionary has those words."""
        for name in node.row.term, *node.row.synonyms:
            start, _, last = form_of(name).rpartition(" ")
            is_acronym = name.endswith("s") and name[-3:-1].isupper()
            singular = last[:-1] if is_acronym else self.lexicon.forms[self.lexicon.find(last, NOUN)[0]]
            form = f"{start} {singular}".strip()
            if last.endswith("s") and singular not in ("", last) and not self.lexicon.find(form)[0]:
                yield form

    def linked(self) -> list[Node]:
        """Every node, each after its parent."""
        for node in list(self.nodes):
            try:
                self.link(node)
            except InputError as error:
                raise self.glossary.fault(node.row, str(error)) from None
        return self.in_order()

    def link(self, node: Node) -> None:
        row = node.row
        if row.kind:
            self.link_kind(node)
        elif row.definition:
            if not any(self.lexicon.find(word)[0] or self.own_term(word) for word in content_words(row.definition)):
                raise InputError(f"the definition of {row.term!r} has no word that lexsem knows. Give it a kind.")
            self.link_genus(node, row.definition)
        elif reading := self.dictionary_word(row.sense or row.term, ANY_POS):
            node.candidate = self.likeliest(reading)
        elif row.sense:
            raise InputError(f"{row.sense!r} is no sense of the dictionary. Write an id, such as bat.n.05.")
        else:
            raise InputError(f"the dictionary lacks {row.term!r}, so it needs a definition, a kind or a sense.")

    def own_term(self, text: str) -> Node | None:
        """The glossary's term that a text is, or is the plural of."""
        for spelling, allowed in self.lexicon.spellings(normalise(text)):
            if allowed & NOUN and spelling in self.by_form:
                return self.by_form[spelling]
            if spelling in self.lexicon.index and not text.endswith("s"):
                break
        return None

    def dictionary_word(self, text: str, pos: int) -> Reading | None:
        """A sense id, or a listed word with or without a hint. Nothing is guessed."""
        if sense_ids.parse(text) or sense_ids.ADDED_ID.fullmatch(text.lower()):
            return self.lexicon.read(text)
        hinted = HINT.fullmatch(text)
        word, hint = (hinted[1], normalise(hinted[2])) if hinted else (text, "")
        has_article = ARTICLE.match(word) and not self.lexicon.find(word)[0]
        form = normalise(word.partition(" ")[2] if has_article else word)
        entry, allowed = self.lexicon.find(form, pos)
        return Reading(text, form, entry, True, allowed, hint=hint) if entry else None

    def likeliest(self, reading: Reading) -> int:
        return reading.candidate if reading.candidate >= 0 else int(self.lexicon.embed([reading]).candidates[0, 0])

    def link_kind(self, node: Node) -> None:
        """A row may name its own word as its kind: a `ticket` is then one kind of the dictionary's ticket."""
        kind = node.row.kind
        own = self.own_term(kind) or self.own_term(ARTICLE.sub("", kind))
        reading = None if own and own is not node else self.dictionary_word(kind, NOUN)
        if reading is None:
            node.parent = own or self.add_phrase(node.row, ARTICLE.sub("", kind))
            return
        if reading.guided or not node.row.definition:  # otherwise the definition picks the sense
            reading = reading._replace(candidate=self.likeliest(reading), hint="")
            if self.lexicon.on_host.pos[reading.candidate] != NOUN:
                raise InputError(f"the kind {kind!r} is not a noun.")
        node.genera = [reading]

    def add_phrase(self, row: GlossaryRow, phrase: str) -> Node:
        """An unlisted kind becomes a term too, so that its members are kinds of it and of its head."""
        words = key(phrase).split()
        has_known_word = any(self.lexicon.find(word)[0] or self.own_term(word) for word in words)
        if len(words) < 2 or not has_known_word or any(mark in phrase for mark in "(,;|"):
            raise InputError(
                f"the kind {phrase!r} is no noun of the dictionary or the glossary. "
                "Correct it, add a row for it, or give one broader kind."
            )
        node = Node(GlossaryRow(row.number, phrase), [key(phrase)], is_phrase=True)
        self.nodes.append(node)
        self.by_form[key(phrase)] = node
        self.link_genus(node, phrase)
        return node

    def link_genus(self, node: Node, definition: str) -> None:
        phrases = self.finder.phrases(definition)
        node.genera = [head_noun(self.lexicon, words) for words in phrases]
        for ending in endings(phrases[0]) if phrases else ():
            own = self.own_term(ending)
            if own and own is not node and not own.is_phrase:
                node.parent = own
            if node.parent or self.lexicon.find(ending, NOUN)[0]:
                break

    def in_order(self) -> list[Node]:
        ordered: dict[Node, None] = {}
        for start in self.nodes:
            while start not in ordered:
                path: dict[Node, None] = {}
                node: Node | None = start
                while node and node not in ordered and node not in path:
                    path[node], node = None, node.parent
                if node in path:
                    climbed = list(path)
                    self.break_cycle(climbed[climbed.index(node) :])
                else:
                    ordered |= dict.fromkeys(reversed(path))
        return list(ordered)

    def break_cycle(self, cycle: list[Node]) -> None:
        """A genus that leads back to its term is the dictionary's word: a `ticket` may be a `support ticket`."""
        inferred = [node for node in cycle if not node.row.kind and not (node.is_phrase and node.unlisted_genus)]
        if inferred:
            inferred[-1].parent = None
            return
        steps = [f"{node.row.term} (row {node.row.number})" for node in cycle]
        if len(steps) > NAMED_IN_CYCLE:
            steps = [*steps[:NAMED_IN_CYCLE], "..."]
        raise self.glossary.fault(cycle[0].row, f"the kinds form a cycle: {' > '.join([*steps, cycle[0].row.term])}.")
