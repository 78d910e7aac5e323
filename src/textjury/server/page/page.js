// Texts and labels reach the page only as text nodes, never as markup.

const LISTED = 8; // labels, besides any others that were given or chosen
const byId = (id) => document.getElementById(id);
const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A failure that may pass by itself, so that the page asks again.
class Outage extends Error {}

// A number cannot hold a label of 19 digits.
const readDigits = (key, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && context ? BigInt(context.source) : value;
const writeDigits = (key, value) => (typeof value === "bigint" ? JSON.rawJSON(value) : value);

async function call(path, signal, body) {
  const key = byId("key").value.trim();
  let response, answer;
  try {
    response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${encodeKey(key)}` }) },
      body: JSON.stringify(body, writeDigits),
      signal,
    });
    answer = JSON.parse(await response.text(), readDigits);
  } catch {
    const problem = response?.ok === false ? `cannot be reached (HTTP ${response.status})` : "does not answer";
    throw new Outage(`The server ${problem}. Trying again…`);
  }
  if (response.status === 401) {
    byId("key-field").hidden = false;
    throw new Error(key ? "That API key is wrong." : "This server needs its API key.");
  }
  if (response.status > 500) throw new Outage(`The server cannot be reached (HTTP ${response.status}). Trying again…`);
  if (!response.ok) throw new Error(answer.error ?? `The request was refused (HTTP ${response.status}).`);
  return answer;
}

// Keys are ASCII, and fetch refuses a header that is not.
const encodeKey = (key) => key.replace(/[^!-~]/g, "?");

let shown = { version: null, classes: [] };

// The menu's first entry follows the text. Any other stays chosen.
const chosenLabel = () => shown.classes[byId("explained").selectedIndex - 1];

function choose(label) {
  byId("explained").selectedIndex = shown.classes.indexOf(label) + 1;
}

function showModel(model) {
  const { classes, summary, version } = model;
  if (version === shown.version) return;
  const metric = summary.metric === "micro_f1" ? "micro-F1" : "accuracy";
  const score = summary.score === null ? "" : ` · ${percent(summary.score)} validation ${metric}`;
  byId("model").textContent = `${classes.length} classes${score} · version ${version}`;
  const chosen = chosenLabel();
  shown = model;
  byId("explained").replaceChildren(new Option("the likeliest label"));
  for (const label of classes) byId("explained").append(new Option(String(label)));
  choose(chosen);
}

function showLabels(prediction, explanation) {
  const given = [prediction.label ?? []].flat();
  const names = given.flatMap((label, place) => [place ? ", " : "", element("bdi", {}, String(label))]);
  byId("answer").replaceChildren(...(given.length ? names : [element("i", {}, "No label")]));
  byId("unfamiliar").hidden = !prediction.unfamiliar;

  const listed = prediction.top.filter(({ label }, place) => place < LISTED || given.includes(label));
  if (explanation.spans && !listed.some(({ label }) => label === explanation.label)) listed.push(explanation);
  const focused = byId("labels").contains(document.activeElement);
  const rows = listed.map(({ label, probability }) => {
    const button = element(
      "button",
      {
        className: given.includes(label) && !prediction.unfamiliar ? "given" : "",
        ariaPressed: String(label === explanation.label),
        onclick() {
          choose(label === chosenLabel() ? undefined : label);
          refresh();
        },
      },
      element("bdi", {}, String(label)),
      element("span", {}, percent(probability)),
    );
    button.style.setProperty("--share", percent(probability));
    return element("li", {}, button);
  });
  byId("labels").replaceChildren(...rows);
  if (focused) byId("labels").querySelector("[aria-pressed=true]")?.focus();
}

function showEvidence(text, { spans, message }) {
  byId("evidence").className = spans ? "" : "warning";
  if (!spans) return byId("evidence").replaceChildren(message);
  const characters = Array.from(text); // offsets count code points, which string indices do not
  const strongest = Math.max(...spans.map((span) => Math.abs(span.weight)));
  const parts = [];
  let at = 0;
  for (const span of spans.toSorted((one, other) => one.start - other.start)) {
    const title = `${span.weight > 0 ? "+" : ""}${span.weight.toFixed(2)} log-odds`;
    const mark = element("mark", { className: span.weight > 0 ? "for" : "against", title }, span.text);
    mark.style.setProperty("--strength", Math.abs(span.weight) / strongest);
    parts.push(characters.slice(at, span.start).join(""), mark);
    at = span.end;
  }
  byId("evidence").replaceChildren(...parts, characters.slice(at).join(""));
}

function showProblem(message) {
  byId("result").hidden = true;
  byId("problem").textContent = message;
}

async function ask(signal) {
  const text = byId("text").value;
  const model = await call("model", signal);
  signal.throwIfAborted();
  showModel(model);
  if (text.trim()) {
    const [answer, explanation] = await Promise.all([
      call("predict", signal, { text, top_k: 100 }),
      call("explain", signal, { text, label: chosenLabel() }).catch((error) => {
        if (error instanceof Outage) throw error;
        return error; // the label stands without its evidence
      }),
    ]);
    signal.throwIfAborted();
    showLabels(answer.predictions[0], explanation);
    showEvidence(text, explanation);
  }
  byId("result").hidden = !text.trim();
  byId("result").ariaBusy = "false";
  byId("problem").textContent = "";
}

let current = new AbortController();
let overdue;

async function refresh(pause = 0) {
  current.abort();
  const { signal } = (current = new AbortController());
  byId("result").ariaBusy = "true";
  await new Promise((resume) => setTimeout(resume, pause));
  if (signal.aborted) return;
  overdue ??= setTimeout(showProblem, 2000, "Waiting for the server…");
  const failure = await ask(signal).catch((error) => error);
  if (signal.aborted) return; // the text has changed since
  clearTimeout(overdue);
  overdue = null;
  if (failure) showProblem(failure.message);
  if (failure instanceof Outage) refresh(1000);
}

document.addEventListener("input", () => refresh(120));
refresh();
