
// The viewer: fetches each part when it is first shown, follows the store, and sends changes.

const POLL_MS = 1000, TYPING_MS = 150;
const BUDGETS = [300, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000, 8000, 12000, 16000, 24000, 32000, 64000, 128000, 200000];
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const fields = (form) => Object.fromEntries(new FormData(form));

function address(path, more) {
  return `${path}?${new URLSearchParams({ ...Object.fromEntries(new URLSearchParams(location.search)), ...more })}`;
}

async function ask(path, more = {}, method = "GET") {
  const response = await fetch(address(path, more), { method }).catch(() => {
    throw new Error("The viewer has stopped. Run whatran serve again, and open the URL that it prints.");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

// Redraw, and leave the reader where they were: focus, scrolling, and what they had opened.
function redraw(element, html) {
  const focused = element.contains(document.activeElement) && document.activeElement.getAttribute("href");
  const opened = all("details[data-key]", element).map((details) => [details.dataset.key, details.open]);
  const scrolls = () => [element, ...all(".scroll", element)];
  const positions = scrolls().map((each) => [each.scrollLeft, each.scrollTop]);
  element.innerHTML = html;
  const now = new Map(all("details[data-key]", element).map((details) => [details.dataset.key, details]));
  for (const [key, open] of opened) if (now.has(key)) now.get(key).open = open;
  scrolls().forEach((each, at) => each.scrollTo(...(positions[at] ?? [0, 0])));
  if (focused) one(`[href="${CSS.escape(focused)}"]`, element)?.focus({ preventScroll: true });
  showTimes();
}

// Gives a function that fills an element. One request runs at a time, and of those that wait, only the last is made.
function part(element, path) {
  let wanted, shown, drawn, running;
  async function catchUp() {
    while (shown !== wanted) {
      const query = wanted;
      try {
        const html = await ask(path, JSON.parse(query));
        if (query === wanted && html !== drawn) redraw(element, (drawn = html));
        shown = query;
      } catch (error) {
        if (query !== wanted) continue;
        element.replaceChildren(Object.assign(document.createElement("p"), { className: "empty bad", textContent: error.message }));
        shown = drawn = undefined;
        break;
      }
    }
    running = element.ariaBusy = null;
  }
  return (query, { quietly = false } = {}) => {
    wanted = JSON.stringify(query);
    if (!running && shown !== wanted) {
      if (!quietly) element.ariaBusy = "true";
      running = catchUp();
    }
    return running;
  };
}

async function poll(look) {
  const light = one("#live");
  for (;;) {
    await pause(POLL_MS);
    if (document.hidden) continue;
    const problem = await look().then(() => "", (error) => error.message);
    if (problem && problem !== light.title) say(problem);
    if (problem !== light.title) {
      Object.assign(light, { title: problem, className: problem ? "bad" : "good", textContent: problem ? "not live" : "live" });
    }
  }
}

function watchSessions(form) {
  let drawn, typing;
  async function list() {
    const query = { errors: "", archived: "", ...fields(form) }, sought = address("/", query);
    if (!location.href.endsWith(sought)) history.replaceState(null, "", sought);
    const html = await ask("/sessions");
    if (location.href.endsWith(sought) && html !== drawn) redraw(one("#sessions"), (drawn = html));
  }
  const seek = () => list().catch((error) => say(error.message));
  form.oninput = () => (clearTimeout(typing), (typing = setTimeout(seek, TYPING_MS)));
  form.onsubmit = (event) => event.preventDefault();
  one("#sessions").onclick = ({ target }) => {
    if (target.id === "more") (form.elements.limit.value = target.value), seek();
  };
  poll(list);
}

function watchSession(options) {
  const version = () => one("#version").dataset.version;
  const isArchived = () => one("#version").dataset.archived === "true";
  const step = part(one("#step"), "/session/step");
  const views = Object.fromEntries(
    Object.entries({ code: "#code", graph: "#graph", llm: "#fitted" }).map(([name, at]) => [name, part(one(at), `/session/${name}`)]),
  );
  // A step is fetched again only when its row changes, as it does when the step finishes.
  const units = {};
  content.step = (key) =>
    step({ step: decodeURIComponent(key.slice("step=".length)), units: units[key], row: rowFor(key)?.textContent.slice(-200) });
  content.view = (name, how) => views[name]({ version: version(), ...(name === "llm" && fields(options)) }, how);
  content.text = async () => (await content.view("llm"), one("#text").textContent);

  async function refresh() {
    const html = await ask("/session", { known: version() });
    if (!html) return;
    const page = new DOMParser().parseFromString(html, "text/html"), list = one("#steps");
    const wasAtEnd = list.scrollTop > 0 && list.scrollTop + list.clientHeight >= list.scrollHeight - 4;
    const hadFocus = list.contains(document.activeElement);
    document.title = page.title;
    for (const at of ["#heading", "#archive", "#findings", "#steps"]) redraw(one(at), one(at, page).innerHTML);
    filterSteps();
    if (wasAtEnd && !hadFocus) list.scrollTop = list.scrollHeight;
    const shown = one(".view:not([hidden])").id;
    if (shown !== "timeline") await content.view(shown, { quietly: true });
    if (rowFor(chosen)) await content.step(chosen);
    else if (shown === "timeline") await follow();
  }
  const change = (path, query) => ask(path, query, "POST").then(refresh).catch((error) => say(error.message));

  const dialog = one("#renaming"), title = one("input", dialog);
  one("#archive").onclick = () => change(isArchived() ? "/session/unarchive" : "/session/archive");
  one("#rename").onclick = () => ((title.value = one("h1").textContent), dialog.showModal(), title.select());
  dialog.onreset = () => dialog.close();
  dialog.onsubmit = (event) => (event.preventDefault(), dialog.close(), change("/session/rename", { title: title.value }));

  const slider = Object.assign(one("#slider"), { max: BUDGETS.length - 1, step: 1 }), budget = options.elements.budget;
  function alignSlider() {
    slider.value = BUDGETS.findLastIndex((stop) => stop <= budget.valueAsNumber);
    slider.ariaValueText = `${budget.value} tokens`;
  }
  options.oninput = ({ target }) => {
    if (target === slider) budget.value = BUDGETS[slider.value];
    alignSlider();
    content.view("llm");
  };
  options.onsubmit = (event) => event.preventDefault();
  one("#step").onclick = ({ target }) => {
    if (target.id === "ask") (options.elements.step.value = target.value), (location.hash = "llm");
    if (target.id === "all-units") (units[chosen] = target.value), content.step(chosen);
  };
  alignSlider();
  poll(refresh);
}

if (one("#sought")) watchSessions(one("#sought"));
if (one("#options")) watchSession(one("#options"));
