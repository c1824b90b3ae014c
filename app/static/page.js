// Keeps the answer in step with the question, as the user types, follows links and goes back.

import { curl, request, send, useKey } from "./api.js";
import * as draw from "./draw.js";
import { clearPicker, fieldsOf, pickersOf, recall, remember } from "./question.js";
import { VIEWS } from "./views.js";

const TYPING_PAUSE_MS = { text: 180, textarea: 600 }; // before asking, by the field's type
const NEW_QUESTION_MS = 2000; // typing after so long a pause makes a new history entry
const SLOW_MS = 5000;
const [answer, commands, error, retry, status, keyForm] = ["answer", "curl", "error", "retry", "status", "key"].map(
  (id) => document.getElementById(id),
);

let form; // of the view that is open
let latest = new AbortController();
let timer; // for a pause in typing, and then for a slow server
let editedAt = -Infinity;
let newEntry = false; // whether the edit under way is still to get its own history entry

/** From here on, no reply to an earlier request is shown. */
function supersede() {
  clearTimeout(timer);
  latest.abort();
  latest = new AbortController();
  answer.ariaBusy = "true";
  return latest.signal;
}

function show({ parts = [], lines = [], failure }) {
  answer.replaceChildren(...parts.filter(Boolean));
  commands.replaceChildren(...lines.map(draw.command));
  status.textContent = answer.firstChild?.textContent ?? "";
  error.textContent = failure?.message ?? "";
  retry.hidden = !failure?.temporary;
}

async function fillPickers(fields, look) {
  const lists = pickersOf(form).map(async (picker) => {
    const word = fields[picker.dataset.sensesOf];
    const { senses } = await look("senses", { word });
    // Rebuilding the list would close it under a user who is moving through it.
    if (picker.dataset.word !== word) draw.senses(picker, senses, fields[picker.name]);
    picker.dataset.word = word;
    return [picker.dataset.sensesOf, senses];
  });
  return Object.fromEntries(await Promise.all(lists));
}

async function answerTo(fields, signal) {
  const empty = [...form.querySelectorAll("[data-prompt]")].find((field) => !field.value.trim());
  if (empty) return { parts: [draw.prompt(empty.dataset.prompt)] };

  const [view, lines] = [VIEWS[form.id], []];
  const look = (...what) => send(request(...what), signal);
  function ask(...what) {
    lines.push(curl(request(...what)));
    return look(...what);
  }
  try {
    const senses = await fillPickers(fields, look);
    return { parts: await view(fields, { ask, look, senses }), lines };
  } catch (failure) {
    return { failure, lines };
  }
}

async function update() {
  const [signal, fields] = [supersede(), fieldsOf(form)];
  const slow = { message: "The server is slow to answer. Still waiting…", temporary: true };
  timer = setTimeout(show, SLOW_MS, { failure: slow });
  const outcome = await answerTo(fields, signal);
  if (signal.aborted) return;
  clearTimeout(timer);
  show(outcome);
  answer.ariaBusy = "false";
  const locked = outcome.failure?.status === 401;
  if (locked && keyForm.hidden) requestAnimationFrame(() => keyForm.elements.key.focus());
  keyForm.hidden = !locked;
  if (fields.w_l !== fieldsOf(form).w_l) update(); // the slider has moved on
}

function showDial() {
  const dial = form.elements.w_l;
  if (dial) form.querySelector("output").value = Number(dial.value).toFixed(2);
}

/** Browsers limit how often the address may change, so this is not done for each keystroke. */
function record() {
  remember(form, { newEntry });
  newEntry = false;
}

function submit() {
  record();
  update();
}

function finishEdit() {
  record();
  editedAt = -Infinity;
}

function edit({ target }) {
  if (target.type === "range") {
    showDial();
    // To drop the request under way at each step would show nothing until the drag ends.
    if (answer.ariaBusy !== "true") update();
    return;
  }
  for (const picker of pickersOf(form)) {
    if (target.name === picker.dataset.sensesOf) clearPicker(picker);
    if (target.name === "context") picker.value = ""; // the sentence is to choose
  }
  newEntry ||= Date.now() - editedAt > NEW_QUESTION_MS;
  editedAt = Date.now();
  supersede();
  timer = setTimeout(submit, TYPING_PAUSE_MS[target.type] ?? 0);
}

function open() {
  const previous = form;
  [form, newEntry, editedAt] = [recall(), false, -Infinity];
  if (form !== previous) show({});
  showDial();
  update();
}

for (const view of Object.keys(VIEWS).map((id) => document.getElementById(id))) {
  for (const picker of pickersOf(view)) clearPicker(picker);
  view.oninput = edit;
  view.onchange = finishEdit;
  view.onbeforeinput = ({ target }) => {
    const typesOverAll = target.value && target.selectionEnd - target.selectionStart === target.value.length;
    if (typesOverAll) finishEdit();
  };
  view.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  // Browsers submit a form on Enter in a text box, but not in a picker.
  view.onkeydown = (event) => {
    if (event.key === "Enter" && event.target.matches("select") && !retry.hidden) view.onsubmit(event);
  };
}

document.getElementById("swap").onclick = () => {
  const { word1, word2, sense1, sense2 } = fieldsOf(form);
  location.hash = `pair?${new URLSearchParams({ word1: word2, word2: word1, sense1: sense2, sense2: sense1 })}`;
};

keyForm.onsubmit = async (event) => {
  event.preventDefault();
  useKey(keyForm.elements.key.value);
  keyForm.reset();
  await update();
  if (keyForm.hidden) form.elements[0].focus();
};

document.querySelector("[name=relation]").append(...draw.relations());
answer.addEventListener("click", ({ target }) => target.matches("a") && scrollTo(0, 0));
retry.onclick = submit;
addEventListener("popstate", open);
open();
