// Answers to elements. Strings only ever become text nodes, so nothing that a user types is read as markup.

import { messageOf } from "./api.js";
import { download } from "./csv.js";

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
const RELATED = {
  similar: "Similar words",
  synonym: "Synonyms",
  antonym: "Opposites",
  hyponym: "Its kinds",
  meronym: "Its parts",
  holonym: "A part of",
};
const SORTED_COLUMNS = ["text", "label", "score", "note"];
const IDIOM_BELOW = 0.5;
const SURE_FROM = 0.8;
const ROWS_SHOWN = 10;
const ROWS_OF_A_TYPE = 5;
const LINES_SHOWN = 500;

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

/** Rows whose words open in the Word view, with any other `fields` of it. */
function linked(list, fields = {}) {
  return scored(list).map(([word, score]) => {
    const link = element("a", "", word);
    link.href = `#word?${new URLSearchParams({ word, ...fields })}`;
    return [link, score];
  });
}

function bar([label, score]) {
  const row = element("li", "", element("span", "", label), element("span", "score", score.toFixed(2)));
  row.style.setProperty("--score", score);
  return row;
}

function bars(title, rows, shown = ROWS_SHOWN) {
  if (!rows.length) return card(title, note("Nothing stands out."));
  const list = (part) => element("ul", "bars", part.map(bar));
  const rest = rows.slice(shown);
  const more = rest.length && element("details", "", element("summary", "", `${rest.length} more`), list(rest));
  return card(title, list(rows.slice(0, shown)), more);
}

function reading(term, gloss) {
  const correction = term.source === "corrected" && `“${term.text}” was read as “${term.lemma}”. `;
  return element("p", "note", element("code", "", term.sense ?? term.text), " ", correction, SOURCES[term.source] ?? gloss);
}

export const prompt = (text) => element("p", "prompt", text);
const heading = (...parts) => element("h2", "", ...parts);
const unknown = (terms) => [heading("No answer"), ...terms.filter((t) => t.source === "unknown").map((t) => reading(t))];

export function word({ terms: [term], category, attributes: telling }, more) {
  if (!category) return unknown([term]);
  const { gloss, asked, attributes, types, hypernyms, related, relation } = more;
  const groups = new Map();
  for (const attribute of attributes) {
    const type = types.get(attribute.name);
    groups.set(type, [...(groups.get(type) ?? []), attribute]);
  }
  return [
    heading(term.lemma, " ", element("span", "tag", category.label)),
    reading(term, gloss),
    asked && bars("How likely each property is", asked.map(({ name, score }) => [name, score]), Infinity),
    element(
      "div",
      "grid",
      bars("Most telling", scored(telling)),
      bars("A kind of", linked(hypernyms)),
      bars(RELATED[relation], linked(related, { relation })),
    ),
    element("div", "columns", [...groups].map(([type, list]) => bars(spaced(type), scored(list), ROWS_OF_A_TYPE))),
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

export function search({ terms: [term], matches }) {
  if (term.source === "unknown") return unknown([term]);
  if (!matches.length) return [heading(term.text), note("Nothing has all of these. Try fewer properties.")];
  const list = element("ul", "bars columns", linked(matches).map(bar));
  return [heading(term.text), note(`Read as: ${spaced(term.lemma)}`), card("Best matches", list)];
}

/** One line's result, as the cells under SORTED_COLUMNS. */
function sortedRow(text, { labels: [best] = [], error }) {
  if (!best) return [text, "", "", error ? messageOf(error) : "unsure"];
  return [text, best.name, best.score.toFixed(2), best.score < SURE_FROM ? "unsure" : ""];
}

export function sorted(texts, results) {
  const rows = texts.map((text, at) => sortedRow(text, results[at]));
  const doubts = rows.filter((row) => row.at(-1)).length;
  const button = element("button", "", "Download CSV");
  button.onclick = () => download("sorted.csv", [SORTED_COLUMNS, ...rows]);
  const body = rows.slice(0, LINES_SHOWN).map(([text, label, score, doubt]) => {
    const cells = [[text], [label, " ", doubt && element("span", "tag", doubt)], [element("span", "score", score)]];
    return element("tr", doubt && "doubt", cells.map((parts) => element("td", "", parts)));
  });
  const head = element("tr", "", ["Line", "Label", "Score"].map((title) => element("th", "", title)));
  return [
    heading(`${rows.length} ${rows.length === 1 ? "line" : "lines"}, ${doubts || "none"} to check`),
    note(`A score is the chance that the label is the best of yours. Under ${SURE_FROM}, the line is marked unsure.`),
    rows.length > LINES_SHOWN && note(`The first ${LINES_SHOWN} lines are shown. The file has them all.`),
    element("p", "", button),
    element("table", "", element("thead", "", head), element("tbody", "", body)),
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

export const relations = () => Object.entries(RELATED).map(([relation, title]) => new Option(title, relation));

/** Fills a sense picker, whose first choice leaves it to the model. */
export function senses(select, list, chosen) {
  const options = list.map(({ sense, gloss }) => new Option(`${sense}: ${gloss}`, sense));
  const automatic = ["None listed", "Only one"][list.length] ?? `Best of ${list.length}`;
  select.replaceChildren(new Option(automatic, ""), ...options);
  if (chosen && !list.some(({ sense }) => sense === chosen)) select.add(new Option(chosen, chosen));
  select.value = chosen;
}
