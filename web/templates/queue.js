// The keyboard and the search of the Label and Audit tabs.

import { act, draft, main } from "./page.js";

const queue = () => main.querySelector("#queue");
const choices = () => [...main.querySelectorAll(".choice:not(#new)")];
const isOn = (choice) => choice.ariaPressed === "true";
const nameOf = (choice) => choice.querySelector("bdi").textContent;
const plain = (name) => name.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[\s_-]+/g, " ").trim().toLowerCase();

function save(chosen) {
  const { tab, turn } = queue().dataset;
  const known = chosen.filter((choice) => choice.value);
  act(`${tab}/answer`, {
    turn,
    chosen: known.map((choice) => Number(choice.value)),
    new: chosen.filter((choice) => !choice.value).map(nameOf),
  });
}

function addTag(name) {
  const tag = Object.assign(document.createElement("button"), { className: "choice" });
  tag.append(Object.assign(document.createElement("bdi"), { textContent: name }));
  main.querySelector("#new").before(tag);
  return tag;
}

function choose(choice) {
  const { tab, turn, tagged } = queue().dataset;
  if (tagged === undefined) return save([choice]);
  if (choice.id === "new") choice = addTag(nameOf(choice));
  choice.ariaPressed = !isOn(choice);
  draft.set(tab, { turn, on: choices().filter(isOn).map(nameOf) });
  closeSearch();
}

function restoreTags() {
  const kept = queue() && draft.get(queue().dataset.tab);
  if (!kept || kept.turn !== queue().dataset.turn) return;
  const known = choices().map(nameOf);
  kept.on.filter((name) => !known.includes(name)).forEach(addTag);
  for (const choice of choices()) choice.ariaPressed = kept.on.includes(nameOf(choice));
  filter();
}

function matches() {
  const visible = choices().filter((choice) => !choice.hidden);
  return visible.sort((one, other) => one.style.order - other.style.order);
}

function mark(choice) {
  for (const one of choices()) one.classList.toggle("marked", one === choice);
  choice?.scrollIntoView({ block: "nearest" });
}

// An open search lists every label that has all its words, with an exact match first.
function filter({ open = false } = {}) {
  const typed = main.querySelector("#find").value.trim();
  const wanted = plain(typed);
  for (const choice of choices()) {
    const name = plain(nameOf(choice));
    const found = wanted.split(" ").every((word) => name.includes(word));
    choice.hidden = open ? !found : !("offered" in choice.dataset || isOn(choice));
    choice.style.order = wanted && name === wanted ? -2 : wanted && name.startsWith(wanted) ? -1 : 0;
  }
  const add = main.querySelector("#new");
  add.querySelector("bdi").textContent = typed;
  add.hidden = !typed || choices().some((choice) => nameOf(choice) === typed);
  mark(wanted ? matches()[0] : null);
}

function closeSearch() {
  main.querySelector("#find").value = "";
  filter();
  main.focus({ preventScroll: true });
}

function searchKey(event) {
  const marked = main.querySelector(".marked");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    const found = matches();
    mark(found.at((found.indexOf(marked) + step) % found.length));
  } else if (event.key === "Escape") {
    closeSearch();
  } else if (event.key === "Enter") {
    (event.shiftKey ? main.querySelector("#new:not([hidden])") : marked)?.click();
  } else {
    return;
  }
  event.preventDefault();
}

addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (event.isComposing || event.altKey || document.querySelector("dialog[open]")) return;
  if (target.id === "find") return searchKey(event);
  if (target.matches("input, select, textarea")) return;
  if (key === "Enter" && target.matches("a, button:not([aria-pressed])")) return;
  const name = event.ctrlKey || event.metaKey ? key === "z" && "u" : key.toLowerCase();
  const control = name === "/" ? main.querySelector("#find") : [...main.querySelectorAll("[data-key]")].find((one) => one.dataset.key === name);
  if (!control) return;
  event.preventDefault();
  if (!event.repeat) name === "/" ? control.focus() : control.click();
});

main.addEventListener("click", ({ target }) => {
  const choice = target.closest(".choice");
  if (choice) choose(choice);
  else if (target.closest("#accept")) {
    const tagged = "tagged" in queue().dataset;
    save(choices().filter(tagged ? isOn : (one) => one.matches(".suggested")));
  }
});

for (const name of ["input", "focusin"]) {
  main.addEventListener(name, ({ target }) => target.id === "find" && filter({ open: true }));
}
main.addEventListener("shown", restoreTags);
