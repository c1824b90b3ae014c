// The three views. The address's fragment holds the view and its fields, so that an answer can be linked to.

import { address, curl, get, useKey } from "./api.js";
import * as draw from "./draw.js";

const TYPING_PAUSE_MS = 180;
const [answer, commands, error, status, keyForm] = ["answer", "curl", "error", "status", "key"].map((id) =>
  document.getElementById(id),
);
let types; // each attribute's, fetched once

/** `pickers` maps each word's field to its sense's. `ask` notes the curl line of each request that it makes. */
const VIEWS = {
  word: {
    pickers: { word: "sense" },
    async show({ word, sense, context }, ask, senses, signal) {
      const term = sense ? { word: sense } : { word, context };
      const attributes = await ask("attributes", { ...term, threshold: 0.5 });
      // A bare word has the kinds of all its senses, and the page shows one.
      const shown = attributes.terms[0].sense;
      const hypernyms = await ask("hypernyms", { ...(shown ? { word: shown } : term), top_k: 5 });
      types ??= new Map((await get(address("info"), signal)).attributes.map(({ name, type }) => [name, type]));
      const gloss = senses.word.find((listed) => listed.sense === shown)?.gloss;
      return draw.word(attributes, hypernyms, gloss, types);
    },
  },
  pair: {
    pickers: { word1: "sense1", word2: "sense2" },
    async show({ word1, word2, sense1, sense2 }, ask) {
      const words = { word1: sense1 || word1, word2: sense2 || word2 };
      const answers = await Promise.all([ask("entailment", { ...words, explain: true }), ask("similarity", words)]);
      return draw.pair(...answers);
    },
  },
  compound: {
    pickers: {},
    async show({ compound, w_l }, ask) {
      return draw.compound(await ask("paraphrase", { compound, w_l, top_k: 6 }));
    },
  },
};

let form; // of the view that is open
let latest = new AbortController();
let pause;

/** From here on, no reply to an earlier request is shown. */
function supersede() {
  clearTimeout(pause);
  latest.abort();
  latest = new AbortController();
  answer.ariaBusy = "true";
  return latest.signal;
}

async function fillPickers(fields, signal) {
  const lists = Object.entries(VIEWS[form.id].pickers).map(async ([word, picker]) => {
    const select = form.elements[picker];
    const { senses } = await get(address("senses", { word: fields[word] }), signal);
    signal.throwIfAborted();
    // Rebuilding the list would close it under a user who is moving through it.
    if (select.dataset.word !== fields[word]) draw.senses(select, senses, fields[picker]);
    select.dataset.word = fields[word];
    return [word, senses];
  });
  return Object.fromEntries(await Promise.all(lists));
}

function clearPicker(select, chosen = "") {
  delete select.dataset.word;
  draw.senses(select, [], chosen);
}

async function update() {
  const signal = supersede();
  const fields = Object.fromEntries(new FormData(form));
  const lines = [];
  let [parts, failure] = [[], null];

  function ask(path, query) {
    const url = address(path, query);
    lines.push(curl(url));
    return get(url, signal);
  }

  if ([...form.querySelectorAll(".term")].every((input) => input.value.trim())) {
    try {
      parts = await VIEWS[form.id].show(fields, ask, await fillPickers(fields, signal), signal);
    } catch (caught) {
      failure = caught;
    }
  }
  if (signal.aborted) return;
  answer.replaceChildren(...parts.filter(Boolean));
  commands.replaceChildren(...lines.map(draw.command));
  error.textContent = failure?.message ?? "";
  status.textContent = answer.querySelector("h2")?.textContent ?? "";
  answer.ariaBusy = "false";
  const locked = failure?.status === 401;
  if (locked && keyForm.hidden) requestAnimationFrame(() => keyForm.elements.key.focus());
  keyForm.hidden = !locked;
}

function showDial() {
  const dial = form.elements.w_l;
  if (dial) form.querySelector("output").value = Number(dial.value).toFixed(2);
}

/** Browsers limit how often the address may change, so this waits for a finished edit. */
function remember() {
  const given = [...new FormData(form)].filter(([name, value]) => value || form.elements[name].matches(".term"));
  history.replaceState(null, "", `#${form.id}?${new URLSearchParams(given)}`);
}

function open() {
  const [, name, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  form = document.getElementById(Object.hasOwn(VIEWS, name) ? name : "word");
  for (const id of Object.keys(VIEWS)) {
    document.getElementById(id).hidden = id !== form.id;
    document.querySelector(`nav [href="#${id}"]`).ariaCurrent = id === form.id ? "page" : null;
  }
  if (query) {
    const given = new URLSearchParams(query);
    for (const input of form.querySelectorAll("input")) input.value = given.get(input.name) ?? input.defaultValue;
    for (const select of form.querySelectorAll("select")) clearPicker(select, given.get(select.name) ?? "");
  }
  for (const select of form.querySelectorAll("select:empty")) clearPicker(select);
  showDial();
  update();
}

for (const [id, { pickers }] of Object.entries(VIEWS)) {
  const view = document.getElementById(id);
  view.oninput = ({ target }) => {
    if (pickers[target.name]) clearPicker(view.elements[pickers[target.name]]);
    if (target.name === "context") view.elements.sense.value = ""; // the sentence is to choose
    showDial();
    supersede();
    pause = setTimeout(update, target.type === "text" ? TYPING_PAUSE_MS : 0);
  };
  view.onchange = remember;
  view.onsubmit = (event) => {
    event.preventDefault();
    update();
  };
}

keyForm.onsubmit = async (event) => {
  event.preventDefault();
  useKey(keyForm.elements.key.value);
  keyForm.reset();
  await update();
  if (keyForm.hidden) form.elements[0].focus();
};

addEventListener("hashchange", open);
open();
