// The question on screen: one form and its fields. The address's fragment holds it, for links, reloading and Back.

import * as draw from "./draw.js";

const LONGEST_FRAGMENT = 30_000; // a longer question is kept in its history entry alone
const tabs = new Map([...document.querySelectorAll("nav a")].map((tab) => [tab.hash.slice(1), tab]));

export const fieldsOf = (form) => Object.fromEntries(new FormData(form));

/** A sense picker names its word's field in `data-senses-of`. */
export const pickersOf = (form) => [...form.querySelectorAll("[data-senses-of]")];

export function clearPicker(picker, chosen = "") {
  delete picker.dataset.word;
  draw.senses(picker, [], chosen);
}

/** Writes the form's question to the address: over the present history entry, or in a new one. */
export function remember(form, { newEntry = false } = {}) {
  const given = Object.entries(fieldsOf(form)).filter(([name, value]) => value || form.elements[name].defaultValue);
  const question = `#${form.id}?${new URLSearchParams(given)}`;
  const fragment = question.length > LONGEST_FRAGMENT ? `#${form.id}` : question;
  tabs.get(form.id).hash = fragment;
  if (question !== history.state) history[newEntry ? "pushState" : "replaceState"](question, "", fragment);
}

function fill(form, given) {
  for (const input of form.querySelectorAll("input, textarea")) input.value = given.get(input.name) ?? input.defaultValue;
  for (const menu of form.querySelectorAll("select:not([data-senses-of])")) {
    menu.value = given.get(menu.name);
    menu.selectedIndex = Math.max(menu.selectedIndex, 0);
  }
  for (const picker of pickersOf(form)) clearPicker(picker, given.get(picker.name) ?? "");
}

/** Shows the address's question, and gives its form. A view that is named alone keeps the fields that it has. */
export function recall() {
  const [, name, query] = (history.state ?? location.hash).match(/^#?([^?]*)\??(.*)/);
  const form = document.getElementById(tabs.has(name) ? name : "word");
  for (const [id, tab] of tabs) {
    document.getElementById(id).hidden = id !== form.id;
    tab.ariaCurrent = id === form.id ? "page" : null;
  }
  if (query) fill(form, new URLSearchParams(query));
  remember(form);
  return form;
}
