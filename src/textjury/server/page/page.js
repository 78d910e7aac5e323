// Texts and labels reach the page only as text nodes, never as markup.
const byId = (id) => document.getElementById(id);
const percent = (fraction) => `${(100 * fraction).toFixed(1)}%`;

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

async function call(path, body) {
  const key = byId("key").value.trim();
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${encodeKey(key)}` }) },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.status === 401) {
    byId("key-field").hidden = false;
    throw new Error(key ? "That API key is wrong." : "This server needs its API key.");
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Keys are ASCII, and fetch refuses a header that is not.
const encodeKey = (key) => key.replace(/[^!-~]/g, "?");

function showModel({ classes, summary, version }) {
  const metric = summary.metric === "micro_f1" ? "micro-F1" : "accuracy";
  const score = summary.score === null ? "" : ` · ${percent(summary.score)} validation ${metric}`;
  byId("model").textContent = `${classes.length} classes${score} · version ${version}`;
}

function showLabels(prediction, explained) {
  const focused = byId("labels").contains(document.activeElement);
  const rows = prediction.top.map(({ label, probability }) => {
    const button = element(
      "button",
      {
        className: [prediction.label].flat().includes(label) ? "chosen" : "",
        ariaPressed: String(label === explained),
        onclick: () => refresh(label),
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

function showEvidence(text, { label, spans }) {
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
  byId("explained").textContent = String(label);
}

let latest = 0;

async function refresh(label) {
  const turn = ++latest;
  const text = byId("text").value.toWellFormed();
  const asked = text.trim() ? [call("predict", { text, top_k: 8 }), call("explain", { text, label })] : [];
  try {
    const [model, answer, explanation] = await Promise.all([call("model"), ...asked]);
    if (turn !== latest) return; // the text has changed since
    showModel(model);
    if (answer) {
      showLabels(answer.predictions[0], explanation.label);
      showEvidence(text, explanation);
    }
    byId("result").hidden = !answer;
    byId("problem").textContent = "";
  } catch (error) {
    if (turn !== latest) return;
    byId("result").hidden = true;
    byId("problem").textContent = error.message;
  }
}

let pause;
document.addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(refresh, 120);
});
refresh();
