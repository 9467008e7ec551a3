// Clicks, drags and keys on the felt. Each ends as a card and a place, which Python reads as a move.

const DOUBLE_CLICK = 400;  // in milliseconds
const DRAG_FROM = 6;  // in pixels
const SAME_SPOT = 16;  // how many pixels apart the clicks of a double click may be
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// Returns the area that two boxes share.
function overlap(one, other) {
  const along = (start, size) => {
    const end = Math.min(one[start] + one[size], other[start] + other[size]);
    return Math.max(end - Math.max(one[start], other[start]), 0);
  };
  return along("x", "width") * along("y", "height");
}

class FeltInput {
  selected = null;
  drag = null;
  lastClick = { count: 0 };
  stop = null;  // the one piece of the felt that Tab stops at

  constructor(felt, send, redraw) {
    Object.assign(this, { felt, send, redraw });
    const on = (type, listener) => felt.element.addEventListener(type, listener);
    on("click", event => this.click(event));
    on("focusin", event => this.moveStop(event.target));
    on("mousedown", event => {  // The ring round the focused card is for those who play by keyboard.
      event.preventDefault();
      felt.element.closest("[tabindex]").focus({ preventScroll: true });
    });
    on("pointerdown", event => this.hold(event));
    on("pointermove", event => this.pull(event));
    on("pointerup", event => this.release(event));
    on("pointercancel", () => this.reset());
  }

  letGo() {
    this.selected = null;
    this.drag = null;
  }

  reset() {
    this.letGo();
    this.redraw();
  }

  // With null for the place, it asks for the card's obvious move.
  async drop(card, place) {
    this.selected = null;
    await this.send({ type: "drop", card, place });
    this.redraw();
  }

  // The second click of a double click plays the card that the first selected, and otherwise does nothing. Later clicks
  // count singly, so that the stock can be gone through quickly.
  click(event) {
    if (this.hasJustDragged) return;
    const { lastClick } = this;
    const { pageX: x, pageY: y, timeStamp: time } = event;
    const isByKey = event.detail === 0;
    const isRepeated = !isByKey && time - lastClick.time < DOUBLE_CLICK && Math.hypot(x - lastClick.x, y - lastClick.y) < SAME_SPOT;
    const count = isRepeated ? lastClick.count + 1 : 1;
    const piece = event.target.closest("button");
    this.lastClick = { x, y, time, count };
    if (count !== 2) this.lastClick.hasSent = Boolean(this.clickOnce(piece));
    else if (!lastClick.hasSent && piece?.card) this.drop(piece.card, null);
  }

  // Returns a promise if it has sent a message.
  clickOnce(piece) {
    const { card, place } = piece ?? {};
    const { selected, felt } = this;
    if (place === "stock" && !card) {
      this.selected = null;
      return this.send({ type: "move", move: "deal" });
    }
    if (selected && piece) {
      // A click on a small card is for that card instead, unless the selected one can go there.
      const isOwnPlace = [...felt.pieces.values()].some(other => other.card === selected && other.place === place);
      const isAimed = felt.movesOf(selected, place).length > 0 || !piece.matches(".small");
      if (isAimed && !isOwnPlace) return this.drop(selected, place);
    }
    if (card && card !== selected) {
      if (card in felt.board.clicks) return this.drop(card, felt.board.clicks[card]);
      if (!felt.movesOf(card).length) return this.drop(card, null);  // Python says why it cannot move.
    }
    this.selected = card && card !== selected ? card : null;
    this.redraw();
    return null;
  }

  // Takes a key that was pressed anywhere on the table. From outside the felt, an arrow leads into it.
  press(event) {
    const piece = this.felt.element.contains(event.target) ? event.target : null;
    const card = this.selected ?? piece?.card;
    if (event.key === "Escape") this.reset();
    else if (event.key.toLowerCase() === "m" && card) this.drop(card, null);
    else if (event.key in ARROWS) (piece ? this.neighbour(piece, ...ARROWS[event.key]) : this.stop)?.focus();
    else return;
    event.preventDefault();
  }

  get stops() {
    return [...this.felt.pieces.values()].filter(piece => piece.isStop);
  }

  // Returns the next piece in a direction. Sideways, that is the next place's top card, since most moves are of those.
  neighbour(from, across, down) {
    const slotOf = piece => this.felt.layout.slots.find(slot => slot.place === piece.place);
    const boxOf = piece => (across && !piece.matches(".small") ? slotOf(piece).box : piece.box);
    const distance = piece => {
      const x = boxOf(piece).x - boxOf(from).x;
      const y = boxOf(piece).y - boxOf(from).y;
      const ahead = x * across + y * down;
      if (ahead <= 1) return Infinity;
      return ahead + (across ? 40 * Math.abs(y) - piece.style.zIndex / 1e4 : 0.6 * Math.abs(x));
    };
    return this.stops.filter(piece => distance(piece) < Infinity).sort((one, other) => distance(one) - distance(other))[0];
  }

  moveStop(piece) {
    if (this.stop) this.stop.tabIndex = -1;
    this.stop = piece;
    piece.tabIndex = 0;
  }

  // If the card that had the focus has gone, the one that it uncovered takes over.
  restoreStop(hadFocus) {
    const { stop, stops } = this;
    const inItsPlace = stops.filter(piece => piece.place === stop?.place).sort((one, other) => other.style.zIndex - one.style.zIndex);
    const next = stops.includes(stop) ? stop : inItsPlace[0] ?? stops[0];
    if (!next) return;
    this.moveStop(next);
    if (hadFocus) next.focus({ preventScroll: true });
  }

  hold(event) {
    const piece = event.target.closest("button");
    this.drag = piece?.card && event.isPrimary && !event.button ? { piece, x: event.pageX, y: event.pageY } : null;
  }

  pull(event) {
    const { drag } = this;
    if (!drag || !event.buttons) return;
    drag.by = { x: event.pageX - drag.x, y: event.pageY - drag.y };
    if (!drag.run) {
      if (Math.hypot(drag.by.x, drag.by.y) < DRAG_FROM) return;
      this.felt.element.setPointerCapture(event.pointerId);
      this.selected = drag.piece.card;
      this.redraw();
      drag.run = drag.piece.matches(".small") ? [drag.piece] : [...this.felt.element.querySelectorAll(".card.selected:not(.small)")];
    }
    this.carry();
  }

  // Moves the dragged cards to the pointer, above all others.
  carry() {
    for (const piece of this.drag?.run ?? []) {
      piece.classList.add("dragged");
      piece.style.translate = `${piece.box.x + this.drag.by.x}px ${piece.box.y + this.drag.by.y}px`;
      piece.style.zIndex = 10000 + Math.round(piece.box.y);
    }
  }

  async release(event) {
    const { drag } = this;
    this.drag = null;
    if (!drag?.run) return;
    this.hasJustDragged = true;  // A click event follows, and is to be ignored.
    setTimeout(() => (this.hasJustDragged = false));
    const place = this.placeAimedAt(drag, event);
    if (place === undefined || place === drag.piece.place) this.reset();
    else await this.drop(drag.piece.card, place);
  }

  // A legal place that the card overlaps comes first, and then the one that has most of the card and the pointer.
  placeAimedAt({ piece: { box, card }, by }, event) {
    const held = { ...box, x: box.x + by.x, y: box.y + by.y };
    const edge = this.felt.element.getBoundingClientRect();
    const pointer = { x: event.clientX - edge.left, y: event.clientY - edge.top, width: 1, height: 1 };
    const candidates = this.felt.layout.slots.flatMap(({ place, cards, isOutlined, box: slot }) => {
      const area = { ...slot, height: (cards.at(-1)?.box ?? slot).y + slot.height - slot.y };
      const share = overlap(held, area) / (box.width * box.height) + overlap(pointer, area);
      const isLegal = this.felt.movesOf(card, place).length > 0;
      const isShown = isOutlined || cards.length > 0 || isLegal;
      const layer = slot.y / slot.height / 3;  // Where places overlap, the lower one lies on top.
      return isShown && share > 0.25 ? [{ place, fit: share + layer + (isLegal ? 10 : 0) }] : [];
    });
    return candidates.sort((one, other) => other.fit - one.fit)[0]?.place;
  }
}
