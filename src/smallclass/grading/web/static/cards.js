// A list of grouped cards that can be marked with the mouse or the keyboard.

import { callApi } from "./api.js";
import { createElement as h, formatCount, formatNumber, setLabelHue } from "./dom.js";

const TYPING_TIMEOUT_MILLISECONDS = 900;
const MAX_VISIBLE_LABELS = 11;
const SOURCE_NAMES = { model: "automatic", blank: "automatic", file: "from the file" };
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });

export class CardList {
  /** In display order. A row is a group's header (`isHeader`) or one card. */
  #rows = [];
  #current = null;
  #typed = "";
  #typingTimer = 0;
  /** The end of a label that was chosen by its start, which must not begin the next mark. */
  #untyped = "";

  /** `onDecision` is called once a decision is stored. */
  constructor({ groups, comments }, labels, onDecision) {
    Object.assign(this, { labels, onDecision });
    this.comments = h("datalist", { id: "comments" }, comments.map((value) => h("option", { value })));
    this.element = h("div.cards", {}, groups.map((cards) => this.#renderGroup(cards)), this.comments);
    this.element.classList.toggle("many-labels", labels.length > MAX_VISIBLE_LABELS);
    this.#updateRows();
  }

  get isComplete() {
    return this.#rows.every((row) => row.isHeader || row.cards[0].label);
  }

  focusFirstOpenRow() {
    this.#focusRow(this.#rows.find((row) => this.#isOpen(row)) ?? this.#rows.find((row) => !row.isHeader));
  }

  /** Shows the state after an undo. Returns false if the cards are not in this list. */
  restoreCards(cards) {
    const restored = new Map(cards.map((card) => [card.id, card]));
    const rows = this.#rows.filter((row) => !row.isHeader && restored.has(row.cards[0].id));
    for (const { cards: [card] } of rows) Object.assign(card, restored.get(card.id), { hasOwnMark: card.hasOwnMark && Boolean(restored.get(card.id).label) });
    this.#updateRows();
    this.#focusRow(rows.length > 1 ? rows[0].header : rows[0]);
    return rows.length > 0;
  }

  handleKey(event) {
    const row = this.#current;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const isOnControl = event.target.matches("button, summary") && !this.element.contains(event.target);
    if (!row || (isOnControl && [" ", "Enter"].includes(event.key))) return;
    if (step) this.#focusRow(this.#rows[this.#rows.indexOf(row) + step]);
    else if (this.#typed && event.key === "Enter") this.#commitTyped();
    else if (event.key === "Escape") this.#setTyped("");
    else if (event.key.length !== 1) return;
    else if (event.repeat) return event.preventDefault();
    else if (this.#untyped.startsWith(event.key.toLowerCase())) this.#expectUntyped(this.#untyped.slice(1));
    else if (this.#matchLabels(this.#typed + event.key).length) this.#setTyped(this.#typed + event.key);
    else if (event.key === " ") this.#toggleMembership(row);
    else if (event.key === "/") this.#editComment(row);
    else if (this.#typed) {
      // "2" and then "3", where "2.5" exists too, are two marks.
      this.#commitTyped();
      return this.handleKey(event);
    } else return;
    event.preventDefault();
  }

  #matchLabels(typed) {
    const normalize = (text) => text.toLowerCase().replace(",", ".");
    return this.labels.filter((label) => normalize(label).startsWith(normalize(typed)));
  }

  #setTyped(typed) {
    clearTimeout(this.#typingTimer);
    this.#typed = typed;
    this.#untyped = "";
    this.#current?.choices.setAttribute("data-typed", typed);
    if (!typed) return;
    if (this.#matchLabels(typed).length === 1) this.#commitTyped();
    else this.#typingTimer = setTimeout(() => this.#commitTyped(), TYPING_TIMEOUT_MILLISECONDS);
  }

  #commitTyped() {
    const matches = this.#matchLabels(this.#typed);
    const label = matches.length === 1 ? matches[0] : matches.find(({ length }) => length === this.#typed.length);
    const untyped = label?.slice(this.#typed.length).toLowerCase() ?? "";
    this.#setTyped("");
    if (label) this.#markRow(this.#current, label);
    this.#expectUntyped(untyped);
  }

  #expectUntyped(text) {
    clearTimeout(this.#typingTimer);
    this.#untyped = text;
    this.#typingTimer = setTimeout(() => (this.#untyped = ""), TYPING_TIMEOUT_MILLISECONDS);
  }

  #getTargets(row) {
    return row.isHeader ? row.cards.filter((card) => !card.isPulledOut && !card.hasOwnMark) : row.cards;
  }

  #isOpen(row) {
    return this.#getTargets(row).some((card) => !card.label);
  }

  #markRow(row, label) {
    const targets = this.#getTargets(row);
    if (!targets.length) return;
    // A card with a mark of its own leaves its group, so that the group's mark cannot replace it.
    if (!row.isHeader && row.header) targets[0].hasOwnMark = true;
    this.#saveDecision(targets, { label }, { source: "person" });
    const following = this.#rows.slice(this.#rows.indexOf(row) + 1);
    const findOpen = (rows) => rows.find((other) => this.#isOpen(other));
    this.#focusRow(findOpen(following) ?? findOpen(this.#rows) ?? following.find((other) => other.header !== row) ?? row);
  }

  async #saveDecision(cards, decision, derived = {}) {
    const previous = cards.map((card) => ({ ...card }));
    for (const card of cards) Object.assign(card, decision, derived);
    this.#updateRows();
    try {
      await callApi("decide", { cards: cards.map(({ id }) => id), ...decision });
    } catch (error) {
      this.restoreCards(previous);
      throw error;
    }
    this.onDecision();
  }

  #toggleMembership(row) {
    if (!row.header) return;
    Object.assign(row.cards[0], { isPulledOut: !row.cards[0].isPulledOut, hasOwnMark: false });
    this.#updateRows();
  }

  #editComment(row) {
    const cards = this.#getTargets(row);
    if (!cards.length || row.element.querySelector("input")) return;
    let isCancelled = false;
    const input = h("input.comment-input", {
      list: "comments", dir: "auto", value: cards[0].comment, "aria-label": "Comment",
      placeholder: "Feedback for the student. Press ↓ to reuse an earlier comment, Enter to save.",
      onkeydown: (event) => {
        isCancelled = event.key === "Escape";
        // Deferred, since Enter may first be choosing from the list.
        if (isCancelled || event.key === "Enter") setTimeout(() => row.element.focus());
      },
      onblur: () => {
        const comment = input.value.trim();
        setTimeout(() => input.remove());
        if (isCancelled || cards.every((card) => card.comment === comment)) return;
        const isKnown = [...this.comments.options].some(({ value }) => value === comment);
        if (comment && !isKnown) this.comments.prepend(h("option", { value: comment }));
        this.#saveDecision(cards, { comment });
      },
    });
    row.element.append(input);
    input.focus();
  }

  #focusRow(row) {
    row?.element.focus({ preventScroll: true });
    row?.element.scrollIntoView({ block: "nearest" });
    if (row) this.#selectRow(row);
  }

  #selectRow(row) {
    if (row === this.#current) return;
    if (this.#typed) this.#commitTyped();
    this.#current?.element.classList.remove("current");
    this.#current?.element.setAttribute("tabindex", -1);
    this.#current = row;
    row.element.classList.add("current");
    row.element.tabIndex = 0;
  }

  #renderGroup(cards) {
    const isMixed = cards.some(({ label }) => label !== cards[0].label);
    for (const card of cards) card.hasOwnMark = isMixed && ["person", "file"].includes(card.source);
    const header = cards.length > 1 ? this.#addRow({ cards, isHeader: true }, []) : null;
    const splitText = (text) => Array.from(segmenter.segment(text));
    const wordSets = cards.map(({ text }) => new Set(splitText(text).map(({ segment }) => segment.toLowerCase())));
    // Words that half of the group lacks are highlighted, so that an odd answer stands out.
    const isRare = (word) => 2 * wordSets.filter((words) => words.has(word.toLowerCase())).length <= cards.length;
    const renderText = (text) => splitText(text).map(({ segment }) =>
      segment.trim() && segment !== "." && isRare(segment) ? h("mark", {}, segment) : segment);
    const rows = cards.map((card) =>
      this.#addRow({ cards: [card], header }, card.text ? renderText(card.text) : h("em", {}, "(no answer)")));
    return h(header ? "section.group.multiple" : "section.group", {}, header?.element, rows.map((row) => row.element));
  }

  #addRow(row, content) {
    const createButton = (selector, text, onclick) => h(selector, { tabindex: -1, onclick }, text);
    row.text = h("div.text", { dir: "auto" }, content);
    row.note = h("div.note", { dir: "auto" });
    row.source = h("small.source");
    row.toggle = row.header && createButton("button.link", "", () => this.#toggleMembership(row));
    row.buttons = this.labels.map((label) =>
      setLabelHue(createButton("button.choice", h("bdi", {}, label), () => this.#markRow(row, label)), this.labels, label));
    row.choices = h("div.choices", {}, row.buttons);
    const { count } = row.cards[0];
    row.element = h(row.isHeader ? "div.row.header" : "div.row.card", { tabindex: -1, role: "group", onfocusin: () => this.#selectRow(row) },
      !row.isHeader && h(count > 1 ? "span.count.repeated" : "span.count", { title: formatCount(count, "student") }, `${formatNumber(count)}×`),
      h("div.content", {}, row.text, row.note),
      h("div.actions", {}, row.toggle, createButton("button.link", "Comment", () => this.#editComment(row))),
      row.source,
      row.choices);
    this.#rows.push(row);
    return row;
  }

  #updateRows() {
    for (const row of this.#rows) {
      const cards = this.#getTargets(row);
      const label = cards.every((card) => card.label === cards[0].label) ? cards[0]?.label : "";
      row.buttons.forEach((button, index) => (button.ariaPressed = String(this.labels[index] === label)));
      row.element.classList.toggle("marked", Boolean(label));
      if (row.isHeader) {
        row.text.textContent = cards.length === row.cards.length ? `Mark these ${cards.length} together`
          : cards.length ? `Mark the other ${cards.length}` : "Similar answers";
        for (const button of row.buttons) button.disabled = !cards.length;
        continue;
      }
      const [{ comment, source, isPulledOut = false }] = cards;
      row.note.textContent = comment;
      row.source.textContent = SOURCE_NAMES[source] ?? "";
      row.element.classList.toggle("pulled-out", isPulledOut);
      if (row.toggle) row.toggle.textContent = isPulledOut ? "Put back" : "Pull out";
    }
  }
}
