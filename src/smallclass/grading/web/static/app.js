// The page's frame: tabs, the list of questions, overall progress, undo and errors.

import { callApi } from "./api.js";
import { createElement as h, formatCount, formatNumber, getQuestionTitle } from "./dom.js";
import { renderMarking } from "./marking.js";
import { renderResults } from "./results.js";
import { renderReview } from "./review.js";
import { renderSetup } from "./setup.js";

const SCREENS = {
  setup: { title: "Set up", render: renderSetup },
  mark: { title: "Mark", render: renderMarking, hasCards: true },
  review: { title: "Review", render: renderReview, hasCards: true },
  results: { title: "Results", render: renderResults },
};
const POLL_MILLISECONDS = 300;
const getElement = (id) => document.getElementById(id);

class App {
  status = null;
  screen = "setup";
  questionName = null;
  /** The visible CardList, if any. */
  cardList = null;
  #navigation = new AbortController();
  #pollTimer = 0;

  get question() {
    const { questions } = this.status;
    return questions.find(({ name }) => name === this.questionName) ?? questions[0];
  }

  /** A screen's `signal` is aborted when another navigation starts. */
  async navigate(screen, questionName = this.questionName, options = {}) {
    this.#navigation.abort();
    const { signal } = (this.#navigation = new AbortController());
    Object.assign(this, { screen, questionName, cardList: null });
    await this.refreshStatus();
    if (signal.aborted) return;
    const content = await SCREENS[screen].render(this, { ...options, signal });
    if (!content || signal.aborted) return;
    this.showContent(content);
    if (!options.keepFocus) this.cardList?.focusFirstOpenRow();
  }

  showContent(content) {
    getElement("view").replaceChildren(content);
    getElement("view").scrollTop = 0;
    this.#renderFrame();
  }

  async refreshStatus() {
    this.status = await callApi("status");
    this.#renderFrame();
    if (this.status.planning) this.scheduleRefresh();
  }

  scheduleRefresh() {
    this.#pollTimer ||= setTimeout(() => {
      this.#pollTimer = 0;
      this.refreshStatus();
    }, POLL_MILLISECONDS);
  }

  async undo() {
    const { cards } = await callApi("undo");
    if (!cards.length) return;
    if (this.cardList?.restoreCards(cards)) this.scheduleRefresh();
    else await this.navigate("mark", cards[0].question, { restoredCards: cards });
  }

  #renderFrame() {
    const { title, done, total, remaining, warning, questions, confirmed } = this.status;
    const { hasCards } = SCREENS[this.screen];
    document.title = `${title} · smallclass`;
    getElement("title").textContent = title;
    Object.assign(getElement("progress"), { max: total, value: done });
    getElement("progress-text").replaceChildren(
      h("strong", {}, `${formatNumber(done)} of ${formatCount(total, "answer")} done`),
      remaining ? ` · ${this.status.is_upper_bound ? "at most" : "about"} ${formatCount(remaining, "decision")} left` : "",
    );
    showNotice("warning", warning && `${warning} You can go on marking by hand.`);
    getElement("undo").disabled = !confirmed;
    replaceButtons("tabs", Object.entries(SCREENS).map(([screen, { title }]) =>
      h("button", {
        "aria-current": screen === this.screen && "page",
        disabled: !confirmed && screen !== "setup",
        onclick: () => this.navigate(screen),
      }, title)));
    getElement("questions").hidden = !hasCards || questions.length < 2;
    replaceButtons("questions", questions.map((question) => this.#renderQuestionButton(question)));
    getElement("keys").hidden = !hasCards || (this.screen === "mark" && !remaining);
    const { labels } = this.question;
    const markKeys = labels.length > 6 ? [labels[0], "…", labels.at(-1)] : labels;
    const hints = [[markKeys, "type the mark"], [["↑", "↓"], "move"], [["Space"], "pull out of a group"], [["/"], "comment"], [["Ctrl", "Z"], "undo"]];
    getElement("keys").replaceChildren(
      ...hints.map(([keys, action]) => h("span", {}, keys.map((key) => h("kbd", {}, key)), action)));
  }

  #renderQuestionButton(question) {
    const { name, done, total, requested } = question;
    const state = done === total ? "Done" : requested ? `${formatNumber(requested)} to mark now` : "Waiting";
    return h("button", {
      "aria-current": question === this.question && "true",
      onclick: () => this.navigate(this.screen, name, { stay: true }),
    },
    h("span.name", { dir: "auto" }, getQuestionTitle(question)),
    h("progress", { max: total, value: done, "aria-hidden": "true" }),
    h("small", {}, h("span", {}, state), h("span", {}, `${formatNumber(done)} / ${formatNumber(total)}`)));
  }
}

/** Updates the buttons in place where possible, so that a refresh keeps focus and clicks. */
function replaceButtons(id, buttons) {
  const parent = getElement(id);
  const key = buttons.map((button) => button.firstChild.textContent).join("\n");
  if (parent.dataset.key !== key) {
    parent.dataset.key = key;
    parent.replaceChildren(...buttons);
    return;
  }
  buttons.forEach((button, index) => {
    const existing = parent.children[index];
    if (existing.isEqualNode(button)) return;
    Object.assign(existing, { ariaCurrent: button.ariaCurrent, disabled: button.disabled });
    existing.replaceChildren(...button.childNodes);
  });
}

function showNotice(id, message) {
  Object.assign(getElement(id), { textContent: message, hidden: !message });
}

const app = new App();
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  showNotice("error", event.reason.message);
});
for (const type of ["pointerup", "keydown"]) {
  addEventListener(type, () => setTimeout(showNotice, 0, "error", ""), { capture: true });
}
getElement("undo").addEventListener("click", () => app.undo());
addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea, select")) return;
  const isShortcut = event.ctrlKey || event.metaKey;
  // `code` covers layouts without Latin letters, such as Hebrew.
  const isZ = /^[a-z]$/i.test(event.key) ? event.key === "z" : event.code === "KeyZ";
  if (isShortcut && isZ && app.status?.confirmed) {
    event.preventDefault();
    app.undo();
  } else if (!isShortcut) app.cardList?.handleKey(event);
});
app.refreshStatus().then(() => {
  const { confirmed, stage } = app.status;
  return app.navigate(!confirmed ? "setup" : stage === "finished" ? "results" : "mark");
});
