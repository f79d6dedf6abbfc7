// Shows the view that the address names, and sends actions. The server writes all the HTML.

export const main = document.querySelector("main");
const alert = document.querySelector("#alert");
const dialog = document.querySelector("dialog");

const place = () => location.hash.slice(1) || "try";
let newest = 0; // An answer to any earlier request is stale.
let timer;

// Half-made input, kept for a reload of this window only.
export const draft = {
  get: (name) => JSON.parse(sessionStorage.getItem(location.pathname + name)),
  set: (name, value) => sessionStorage.setItem(location.pathname + name, JSON.stringify(value)),
};

function complain(message) {
  alert.textContent = message;
  alert.hidden = !message;
}

async function ask(path, body) {
  const posted = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(path, body && posted).catch(() => {
    throw new Error("reviewflow ui has stopped. Start it again, and open the address that it prints.");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

async function fill(request) {
  const mine = ++newest;
  clearTimeout(timer);
  main.ariaBusy = true;
  try {
    const html = await request;
    if (mine !== newest) return;
    main.innerHTML = html;
    main.dispatchEvent(new Event("shown"));
  } finally {
    if (mine === newest) {
      main.ariaBusy = false;
      keepFresh();
    }
  }
}

// Only the part that changes is replaced, so that nothing else loses its focus or its input.
function keepFresh() {
  const part = main.querySelector("[data-again]");
  if (!part) return;
  const again = async () => {
    const mine = newest;
    const html = await ask(`view/${part.dataset.view ?? place()}`).catch((error) => complain(error.message));
    if (mine !== newest || html === undefined) return;
    const { content } = Object.assign(document.createElement("template"), { innerHTML: html });
    const progress = content.querySelector("[data-again] > .lead");
    if (part.dataset.view) {
      if (!dialog.open && !part.contains(document.activeElement)) part.replaceWith(content);
    } else if (progress) {
      part.querySelector(".lead").replaceWith(progress);
    } else {
      return fill(html);
    }
    keepFresh();
  };
  timer = setTimeout(again, 1000 * part.dataset.again);
}

function show() {
  return fill(ask(`view/${place()}`)).catch((error) => {
    main.replaceChildren();
    complain(error.message);
  });
}

export async function act(action, body) {
  // A second key press would otherwise answer for a text that is not on the screen yet.
  if (main.ariaBusy === "true") return;
  complain("");
  try {
    await fill(ask(`do/${action}`, body));
    if (main.querySelector(".notice.pass")) scrollTo(0, 0);
  } catch (error) {
    await show();
    complain(error.message);
  }
}

function confirmed(button) {
  dialog.querySelector("h2").textContent = button.dataset.ask;
  dialog.querySelector(".lead").textContent = button.dataset.warn;
  dialog.querySelector(".primary").textContent = button.textContent;
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

dialog.addEventListener("click", ({ target }) => target.value && dialog.close(target.value));
main.addEventListener("submit", (event) => event.preventDefault());

main.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-do]");
  if (!button) return;
  const body = JSON.parse(button.dataset.with);
  if (button.form && button.dataset.do === "canary" && !body.shadow) {
    if (!button.form.reportValidity()) return;
    Object.assign(body, Object.fromEntries(new FormData(button.form)));
  }
  if (!button.dataset.ask || (await confirmed(button))) act(button.dataset.do, body);
});

main.addEventListener("change", ({ target: { form } }) => {
  const view = form?.dataset.goesTo;
  if (!view) return;
  const chosen = [...new FormData(form)].filter(([, value]) => value);
  location.hash = `${view}?${new URLSearchParams(chosen)}`;
});

// One request at a time, and then one more if the text has changed meanwhile.
function answerWhileTyping(form) {
  const fields = [...form.querySelectorAll("textarea")];
  const answer = main.querySelector("#answer");
  const typed = () => fields.map((field) => field.value);
  let asking = false;

  async function update() {
    if (asking) return;
    asking = answer.ariaBusy = true;
    const texts = typed();
    try {
      answer.innerHTML = await ask("do/try", { texts, run: JSON.parse(form.dataset.run) });
      if (form.isConnected) complain("");
    } catch (error) {
      answer.replaceChildren();
      complain(error.message);
    }
    asking = answer.ariaBusy = false;
    if (form.isConnected && typed().some((text, at) => text !== texts[at])) update();
  }

  fields.forEach((field, at) => (field.value = draft.get("try")?.[at] ?? ""));
  form.addEventListener("input", () => {
    update();
    draft.set("try", typed());
  });
  fields[0].focus();
  update();
}

main.addEventListener("shown", () => {
  const form = main.querySelector("#try");
  form ? answerWhileTyping(form) : main.focus({ preventScroll: true });
});

function go() {
  const tab = `#${place().split("?")[0]}`;
  for (const link of document.querySelectorAll("#tabs a")) {
    link.ariaCurrent = link.hash === tab ? "page" : null;
  }
  complain("");
  show();
}

addEventListener("hashchange", go);
go();
