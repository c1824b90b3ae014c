// What each view asks the service. `show` gets the form's fields, and gives the elements of the answer.
// `ask` makes a request and lists its curl line, and `look` makes one unlisted. `senses` has each picker's choices.

import * as draw from "./draw.js";

let types; // each attribute's, fetched once

export const VIEWS = {
  async word({ word, sense, context }, { ask, look, senses }) {
    const term = sense ? { word: sense } : { word, context };
    const attributes = await ask("attributes", { ...term, threshold: 0.5 });
    // A bare word has the kinds of all its senses, and the page shows one.
    const shown = attributes.terms[0].sense;
    const hypernyms = await ask("hypernyms", { ...(shown ? { word: shown } : term), top_k: 5 });
    types ??= new Map((await look("info")).attributes.map(({ name, type }) => [name, type]));
    const gloss = senses.word.find((listed) => listed.sense === shown)?.gloss;
    return draw.word(attributes, hypernyms, gloss, types);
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
};
