// The session view: which view and step are shown, the keys, the graph's highlights and copying.
// What is shown follows the URL's fragment, so that links, reloads and the back button work.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const keyed = (key, within) => one(`[data-key="${CSS.escape(key)}"]`, within);
const rowFor = (key) => one(`.row[href="#${CSS.escape(key)}"]`);
const shownRows = () => all("li:not([hidden]) > .row");
const keyOf = (link) => link.getAttribute("href").slice(1);

// Where the content comes from. A file has it all; the viewer replaces these with requests.
const content = {
  async view(name) {},
  async step(key) {
    for (const article of all("#step > article")) article.hidden = article.id !== key;
    const place = one("#step > article:not([hidden]) > .borrows:empty");
    const units = place?.dataset.units.split(" ").map((unit) => keyed(unit, one("#code"))).filter(Boolean) ?? [];
    if (units.length) {
      const heading = Object.assign(document.createElement("h3"), { textContent: "Code" });
      place.append(heading, ...units.map((unit) => unit.cloneNode(true)));
    }
  },
  text: async () => one("#text").textContent,
};

let toastTimer;
function say(words) {
  one("#toast").textContent = words;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (one("#toast").textContent = ""), 5000);
}

let chosen = "";
function markChosen() {
  // The list is one stop for the Tab key: the chosen step, or if a filter hides that, the first that shows.
  const shown = shownRows(), stop = shown.find((row) => keyOf(row) === chosen) ?? shown[0];
  for (const row of all(".row")) {
    row.tabIndex = row === stop ? 0 : -1;
    row.ariaCurrent = keyOf(row) === chosen ? "step" : null;
  }
}

async function showStep(key) {
  if (key === chosen) return;
  chosen = key;
  markChosen();
  const row = rowFor(key)?.parentElement, list = one("#steps");
  if (row && (row.offsetTop < list.scrollTop || row.offsetTop + row.offsetHeight > list.scrollTop + list.clientHeight)) {
    list.scrollTop = row.offsetTop - list.clientHeight / 2;
  }
  await content.step(key);
  one("#step").scrollTop = 0;
}

function showUnit(key) {
  const unit = keyed(key, one("#code"));
  if (!unit) return say("The source of that unit is not in this page.");
  one(".unit.chosen")?.classList.remove("chosen");
  unit.classList.add("chosen");
  unit.open = true;
  unit.scrollIntoView();
  one(".line.trouble", unit)?.scrollIntoView({ block: "nearest" });
  one("summary", unit).focus({ preventScroll: true });
}

async function follow() {
  const key = location.hash.slice(1), kind = key.split("=")[0];
  const views = all(".view");
  const name = kind === "unit" ? "code" : views.some((view) => view.id === kind) ? kind : "timeline";
  for (const view of views) view.hidden = view.id !== name;
  for (const tab of all(".tabs a")) tab.ariaCurrent = keyOf(tab) === name ? "page" : null;
  if (name === "timeline") {
    const row = rowFor(key) ?? rowFor(chosen) ?? one(".row[data-subject]") ?? all(".row").at(-1);
    if (row) await showStep(keyOf(row));
  } else {
    await content.view(name);
    if (kind === "unit") showUnit(key);
  }
}

function filterSteps() {
  const words = one("#filter").value.toLowerCase().split(/\s+/), problems = one("#problems").checked;
  for (const item of all("#steps li")) {
    const text = item.textContent.toLowerCase();
    item.hidden = !words.every((word) => text.includes(word)) || (problems && !one(".bad, .warn", item));
  }
  one("#no-steps").hidden = Boolean(one("#steps li:not([hidden])"));
  markChosen();
}

function move(by) {
  const rows = shownRows(), at = rows.indexOf(one(".row:focus") ?? rowFor(chosen));
  const row = rows[at < 0 ? 0 : at + by];
  row?.focus();
  if (row && one("#steps")) location.replace(row.href);
}

async function copy() {
  const text = content.text();
  try {
    // The item is handed over before its text has come, or Safari would forget that a user asked for it.
    const blob = text.then((words) => new Blob([words], { type: "text/plain" }));
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
    say(`Copied ${one("#size").textContent}.`);
  } catch {
    location.hash = "llm";
    await follow();
    if (!one("#text")) return;
    getSelection().selectAllChildren(one("#text"));
    say("The browser refused to copy. The text is selected: copy it with the keyboard.");
  }
}

function highlightAround({ target }) {
  const node = target.closest(".node")?.dataset.node;
  for (const part of all("#graph .near")) part.classList.remove("near");
  for (const link of node ? all(`.link[data-from="${node}"], .link[data-to="${node}"]`) : []) {
    link.classList.add("near");
    for (const end of [link.dataset.from, link.dataset.to]) one(`.node[data-node="${end}"]`).classList.add("near");
  }
}

function showTimes() {
  for (const time of all("time")) {
    const when = new Date(time.dateTime), today = when.toDateString() === new Date().toDateString();
    time.textContent = when.toLocaleString([], today ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
  }
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || one("dialog[open]")) return;
  const typing = event.target.matches("input:not([type=checkbox], [type=range]), select");
  const inList = event.target.matches(".row, [type=search]");
  const tab = all(".tabs a")[event.key - 1];
  const anywhere = {
    j: () => move(1),
    k: () => move(-1),
    c: () => one("#copy")?.click(),
    "/": async () => {
      if (one("#timeline")?.hidden) (location.hash = "timeline"), await follow();
      one("[type=search]")?.focus();
    },
    ...(tab && { [event.key]: () => tab.click() }),
  };
  const action =
    (inList && { ArrowDown: () => move(1), ArrowUp: () => move(-1) }[event.key]) || (!typing && anywhere[event.key]);
  if (action) event.preventDefault(), action();
  else if (typing && event.key === "Escape") event.target.blur();
});

showTimes();
if (one(".tabs")) {
  addEventListener("hashchange", follow);
  one("#copy").onclick = copy;
  one("#filter").oninput = one("#problems").oninput = filterSteps;
  one("#graph").onpointerover = highlightAround;
  one("#graph").addEventListener("focusin", highlightAround);
  queueMicrotask(follow); // after whatever script follows this one
}
