// The annotation desk in the browser. Text from the kernel is only ever set as text.

const KEYS = { a: "accept", x: "reject", i: "ignore", u: "undo" };
const TAGS = { plain: "span", heading: "strong", mark: "mark" };
const SETTLE = 400; // milliseconds for which a report is on screen before it can be answered
const LEGIBLE = 96; // pixels of a report's text, four lines, that must be in view for an answer
const PATIENCE = 5000; // milliseconds after which the kernel's silence is worth a word
const SILENT =
  "The kernel has not answered yet, so the last step may not be saved. " +
  "If it was restarted, choose Run All Cells.";

const LAYOUT = `
  <div class="settings">
    <label>Label <select class="label" aria-label="Label"></select></label>
    <label>Annotator <input class="annotator" type="text" spellcheck="false"></label>
    <label class="wide">Seed terms
      <input class="terms" type="text" spellcheck="false" placeholder="words, with commas between">
    </label>
    <label class="tick"><input class="review" type="checkbox"><span class="conflicts"></span></label>
  </div>
  <h3 class="question"></h3>
  <div class="buttons">
    <label class="typed"><span></span><input class="value" type="text" spellcheck="false" autocomplete="off"></label>
    <span class="choices"></span>
    <button class="accept" aria-keyshortcuts="A">Accept<kbd aria-hidden="true">A</kbd></button>
    <button class="reject" aria-keyshortcuts="X">Reject<kbd aria-hidden="true">X</kbd></button>
    <button class="ignore" aria-keyshortcuts="I">Ignore<kbd aria-hidden="true">I</kbd></button>
    <button class="undo" aria-keyshortcuts="U">Undo<kbd aria-hidden="true">U</kbd></button>
    <span class="hint">Click the report to use the keys.</span>
  </div>
  <div role="status"><p class="notice"></p><p class="last"></p></div>
  <p class="problem" role="alert"></p>
  <p class="views"></p>
  <div class="report" tabindex="0" role="document" aria-label="Report"><div class="text"></div></div>
  <div class="tally"><p class="counts"></p><div class="score"></div></div>`;

function element(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

// Whether enough of the text lies inside the window, and inside all that scrolls around it.
function isInView(text) {
  const box = text.getBoundingClientRect();
  let [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, window.innerHeight)];
  for (let around = text; around && around !== document.body; around = around.parentElement) {
    if (getComputedStyle(around).overflowY === "visible") continue;
    const frame = around.getBoundingClientRect();
    [top, bottom] = [Math.max(top, frame.top), Math.min(bottom, frame.bottom)];
  }
  return box.height > 0 && bottom - top >= Math.min(box.height - 2, LEGIBLE);
}

function render({ model, el }) {
  const desk = document.createElement("div");
  desk.className = "clinembed-desk";
  desk.innerHTML = LAYOUT;
  el.append(desk);
  const part = (name) => desk.querySelector(`.${name}`);
  const report = part("report");
  let token = null; // of the report that is drawn
  let settled = false; // it has been on screen for long enough to be seen
  let unanswered = 0; // messages to which the kernel has not replied
  let leaving = false; // one of them may replace the report
  let form = null; // the keys and the field of a class or a number
  let settling, waiting;

  function canAnswer(action) {
    return settled && !leaving && (action === "undo" || Boolean(model.get("view").pieces));
  }

  function drawButtons() {
    // A disabled button would lose the focus, and the next key would go to JupyterLab.
    for (const action of Object.values(KEYS)) {
      part(action).setAttribute("aria-disabled", !canAnswer(action));
    }
    for (const button of part("choices").children) {
      button.setAttribute("aria-disabled", !canAnswer("value"));
    }
  }

  function send(action, value) {
    unanswered += 1;
    leaving ||= action !== "annotator" && action !== "terms";
    drawButtons();
    clearTimeout(waiting);
    waiting = setTimeout(() => warn(SILENT), PATIENCE);
    model.send({ action, value, token, annotator: part("annotator").value });
  }

  function bringIntoView() {
    desk.scrollIntoView(); // a report is read from its top, and the buttons keep their place
    if (!isInView(part("text"))) report.scrollIntoView(); // the window is too low for both
  }

  function answer(action, value) {
    if (!isInView(part("text"))) {
      bringIntoView();
      letSettle();
    } else if (canAnswer(action)) send(action, value);
  }

  function warn(problem) {
    part("problem").textContent = problem;
    part("problem").scrollIntoView({ block: "nearest" });
  }

  function letSettle() {
    settled = false;
    drawButtons();
    clearTimeout(settling);
    // A hidden tab draws no frame, so the wait starts only once the report can be seen.
    requestAnimationFrame(() => {
      clearTimeout(settling);
      settling = setTimeout(() => {
        settled = true;
        drawButtons();
      }, SETTLE);
    });
  }

  function drawForm(view) {
    if (JSON.stringify(form) === JSON.stringify(view.form) && token) return;
    form = view.form;
    const buttons = (form?.keys ?? []).map(([key, name]) => {
      const button = element("button", name);
      button.append(element("kbd", key.toUpperCase()));
      button.onclick = (event) => event.detail < 2 && answer("value", name);
      return button;
    });
    part("choices").replaceChildren(...buttons);
    part("accept").hidden = part("reject").hidden = Boolean(form);
    part("typed").hidden = !form?.field;
    part("typed").firstChild.textContent = form?.field ?? "";
  }

  function drawReport(view) {
    part("value").value = "";
    if (document.activeElement === part("value")) report.focus({ preventScroll: true });
    token = view.token;
    const pieces = view.pieces?.map(([kind, text]) => element(TAGS[kind], text));
    part("text").replaceChildren(...(pieces ?? [element("em", view.instead || "–")]));
    if (desk.contains(document.activeElement)) bringIntoView();
    letSettle();
  }

  function draw() {
    const view = model.get("view");
    const titles = new Map(view.labels);
    const title = titles.get(view.label);
    part("question").textContent = view.form
      ? `What does this report give for ${title}?`
      : `Is this report positive for ${title}?`;
    part("terms").parentElement.hidden = Boolean(view.form);
    drawForm(view);
    for (const name of ["views", "problem", "notice", "last", "counts"]) {
      part(name).textContent = view[name];
    }
    part("conflicts").textContent = `Review conflicts (${view.conflicts})`;
    if (!part("label").length) {
      part("label").append(...view.labels.map(([name, title]) => new Option(title, name)));
    }
    unanswered = Math.max(unanswered - 1, 0);
    if (!unanswered) {
      leaving = false;
      clearTimeout(waiting);
      part("label").value = view.label;
      part("review").checked = view.reviewing;
      for (const name of ["annotator", "terms"]) {
        if (part(name) !== document.activeElement && !view.problem) part(name).value = view[name];
      }
    }
    if (view.token !== token) drawReport(view);
    if (view.problem) warn(view.problem);
    drawButtons();
  }

  function drawScore() {
    part("score").replaceChildren(...model.get("score").map((line) => element("p", line)));
  }

  // It listens on the window, on the way down, and so hears a key before JupyterLab does.
  function onKey(event) {
    const key = event.key.toLowerCase();
    const choice = form?.keys.find(([own]) => own === key && !(form.field && /\d/.test(key)))?.[1];
    const action = choice ? "value" : form && "ax".includes(key) ? undefined : KEYS[key];
    const types = form?.field && /^\S$/.test(key); // any other character starts an answer there
    const onCell = (action || (types && /\d/.test(key))) && event.target === el.closest(".jp-Cell");
    if (!(desk.contains(event.target) || onCell) || event.ctrlKey || event.metaKey) return;
    event.stopImmediatePropagation();
    if (event.target === part("value") && event.key === "Enter") {
      if (!event.repeat) answer("value", part("value").value);
    } else if (event.target.matches("select, input[type=text]")) {
      const done = event.key === "Escape" || (event.key === "Enter" && event.target.matches("input"));
      if (done) report.focus();
    } else if (event.repeat && (action || event.key === "Enter")) {
      event.preventDefault();
    } else if (action && !event.altKey) {
      event.preventDefault();
      report.focus({ preventScroll: true });
      answer(action, choice);
    } else if (types || (form?.field && event.key === "Enter" && event.target === report)) {
      if (!types) event.preventDefault();
      part("value").focus();
    }
  }

  for (const action of Object.values(KEYS)) {
    part(action).onclick = (event) => event.detail < 2 && answer(action); // not a double click
  }
  for (const name of ["annotator", "terms"]) {
    part(name).onchange = () => send(name, part(name).value);
  }
  for (const [name, property] of [["label", "value"], ["review", "checked"]]) {
    part(name).onchange = () => {
      send(name, part(name)[property]);
      report.focus({ preventScroll: true });
    };
  }
  desk.tabIndex = -1; // a click anywhere on it takes the keys from JupyterLab
  window.addEventListener("keydown", onKey, true);
  // The desk is attached some time after it is rendered. It takes the keys then, unless someone types.
  const attached = new ResizeObserver(() => {
    if (!desk.offsetHeight) return;
    attached.disconnect();
    if (document.activeElement?.closest("input, textarea, [contenteditable=true]")) return;
    report.focus({ preventScroll: true });
    bringIntoView();
  });
  attached.observe(desk);
  model.on("change:view", draw);
  model.on("change:score", drawScore);
  draw();
  drawScore();

  return () => {
    window.removeEventListener("keydown", onKey, true);
    attached.disconnect();
  };
}

export default { render };
