// What each view asks the service. `show` gets the form's fields, and gives the elements of the answer.
// `ask` makes a request and lists its curl line, and `look` makes one unlisted. `senses` has each picker's choices.

import * as draw from "./draw.js";

const LINES_A_REQUEST = 500;
let types; // each attribute's, fetched once

const split = (text, separator) => text.split(separator).map((part) => part.trim()).filter(Boolean);

export const VIEWS = {
  async word({ word, sense, context, properties, relation }, { ask, look, senses }) {
    const typed = sense ? { word: sense } : { word, context };
    const telling = await ask("attributes", typed);
    // A bare word has the kinds of all its senses, and the page shows one.
    const shown = telling.terms[0].sense;
    const term = shown ? { word: shown } : typed;
    const candidates = split(properties, ",");
    const [asked, { attributes }, { hypernyms }, { related }] = await Promise.all([
      candidates.length && ask("attributes", { ...typed, candidates }),
      ask("attributes", { ...typed, threshold: 0.5 }),
      ask("hypernyms", { ...term, top_k: 5 }),
      ask("related", { ...term, relation }),
    ]);
    types ??= new Map((await look("info")).attributes.map(({ name, type }) => [name, type]));
    const gloss = senses.word.find((listed) => listed.sense === shown)?.gloss;
    return draw.word(telling, { gloss, asked: asked.attributes, attributes, types, hypernyms, related, relation });
  },

  async pair({ word1, word2, sense1, sense2 }, { ask }) {
    const words = { word1: sense1 || word1, word2: sense2 || word2 };
    const entailment = await ask("entailment", { ...words, explain: true });
    // Left to choose, /similarity could score other senses than those whose glosses are shown.
    const [first, second] = entailment.terms.map(({ sense, text }) => sense ?? text);
    return draw.pair(entailment, await ask("similarity", { word1: first, word2: second }));
  },

  async compound({ compound, w_l }, { ask }) {
    return draw.compound(await ask("paraphrase", { compound, w_l, top_k: 6 }));
  },

  async search({ query }, { ask }) {
    return draw.search(await ask("search", { query, top_k: 24 }));
  },

  async sort(fields, { ask, look }) {
    const [texts, labels] = [split(fields.texts, "\n"), split(fields.labels, "\n")];
    const results = [];
    for (let at = 0; at < texts.length; at += LINES_A_REQUEST) {
      const body = { texts: texts.slice(at, at + LINES_A_REQUEST), labels };
      const reply = await (at ? look : ask)("classify", { top_k: 1 }, body); // one curl line shows how
      results.push(...reply.results);
    }
    return draw.sorted(texts, results);
  },
};
