// Answers to elements. Strings only ever become text nodes, so nothing that a user types is read as markup.

const SOURCES = {
  encoded: "Not in the dictionary: this is a guess from the spelling.",
  unknown: "Not recognised as English, so nothing can be said.",
};
const RELATIONS = {
  hypernym: "is a kind of",
  hyponym: "includes",
  cohyponym: "is a sibling of",
  synonym: "means the same as",
  holonym: "is a part of",
  meronym: "has as a part",
  unrelated: "is no kind, part or sibling of",
};
const IDIOM_BELOW = 0.5;
const ROWS_SHOWN = 8;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat().filter(Boolean));
  return node;
}

const spaced = (name) => name.replaceAll("_", " ");
const note = (text) => text && element("p", "note", text);
const card = (title, ...children) => element("section", "card", element("h3", "", title), ...children);
const scored = (list) => list.map(({ name, score }) => [spaced(name), score]);

function bar([label, score]) {
  const row = element("li", "", element("span", "", label), element("span", "score", score.toFixed(2)));
  row.style.setProperty("--score", score);
  return row;
}

function bars(title, rows) {
  if (!rows.length) return card(title, note("Nothing stands out."));
  const list = (part) => element("ul", "bars", part.map(bar));
  const rest = rows.slice(ROWS_SHOWN);
  const more = rest.length && element("details", "", element("summary", "", `${rest.length} more`), list(rest));
  return card(title, list(rows.slice(0, ROWS_SHOWN)), more);
}

function reading(term, gloss) {
  const correction = term.source === "corrected" && `“${term.text}” was read as “${term.lemma}”. `;
  return element("p", "note", element("code", "", term.sense ?? term.text), " ", correction, SOURCES[term.source] ?? gloss);
}

export const prompt = (text) => element("p", "prompt", text);
const heading = (...parts) => element("h2", "", ...parts);
const unknown = (terms) => [heading("No answer"), ...terms.filter((t) => t.source === "unknown").map((t) => reading(t))];

export function word({ terms: [term], category, attributes }, { hypernyms }, gloss, types) {
  if (!category) return unknown([term]);
  const groups = new Map();
  for (const attribute of attributes) {
    const type = types.get(attribute.name);
    groups.set(type, [...(groups.get(type) ?? []), attribute]);
  }
  const cards = [...groups].map(([type, list]) => bars(spaced(type), scored(list)));
  return [
    heading(term.lemma, " ", element("span", "tag", category.label)),
    reading(term, gloss),
    element("div", "columns", bars("A kind of", scored(hypernyms)), cards.length ? cards : bars("Attributes", [])),
  ];
}

export function pair({ terms, relation, entails, degree, probabilities, explanation }, { semantic, visual }) {
  if (!relation) return unknown(terms);
  const [first, second] = terms.map((term) => term.lemma);
  // The senses' attributes may differ on it, but "is a fruit" does not set an apple apart from fruit.
  const apart = (list, other) => scored(list).filter(([name]) => name.replace(/^is an? /, "") !== other);
  const likeliest = Object.entries(probabilities).sort(([, a], [, b]) => b - a);
  return [
    heading(first, " ", element("em", "", RELATIONS[relation]), " ", second, " ", element("span", "tag", relation)),
    ...terms.map((term, at) => reading(term, explanation.glosses[at])),
    element(
      "div",
      "grid",
      bars("Relation", likeliest.slice(0, 3)),
      bars("Entailment", [[`a kind of ${second}`, entails], ["a good example of it", degree]]),
      bars("Similarity", [["in meaning", semantic], ["in looks", visual]]),
      bars("Both", scored(explanation.shared)),
      bars(`Only ${first}`, apart(explanation.only_first, second)),
      bars(`Only ${second}`, apart(explanation.only_second, first)),
    ),
  ];
}

export function compound({ terms, relation, literal, definition, paraphrases }) {
  if (!relation) return unknown(terms);
  const [modifier, head] = terms.map((term) => term.text);
  const idiom = literal < IDIOM_BELOW;
  return [
    heading(modifier, " ", element("em", "", "+"), " ", head, " ", idiom && element("span", "tag", "idiom")),
    note(definition),
    ...terms.filter(({ source }) => ["encoded", "corrected"].includes(source)).map((term) => reading(term)),
    idiom && note("This is probably not meant literally, so the paraphrases may miss its meaning."),
    element(
      "div",
      "grid split",
      bars("Paraphrases", paraphrases.map(({ text, score }) => [text, score])),
      card(
        "Reading",
        element("ul", "bars", bar(["literal", literal]), bar([spaced(relation.label), relation.score])),
        note(relation.description),
      ),
    ),
  ];
}

export function command(line) {
  const code = element("code", "", line);
  const button = element("button", "", "Copy");
  button.onclick = async () => {
    getSelection().selectAllChildren(code);
    // A page served over plain HTTP from another machine has no clipboard object.
    const copied = await (navigator.clipboard?.writeText(line).then(() => true, () => false) ?? false);
    button.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected";
  };
  return element("div", "command", code, button);
}

/** Fills a sense picker, whose first choice leaves it to the model. */
export function senses(select, list, chosen) {
  const options = list.map(({ sense, gloss }) => new Option(`${sense}: ${gloss}`, sense));
  const automatic = ["None listed", "Only one"][list.length] ?? `Best of ${list.length}`;
  select.replaceChildren(new Option(automatic, ""), ...options);
  if (chosen && !list.some(({ sense }) => sense === chosen)) select.add(new Option(chosen, chosen));
  select.value = chosen;
}
