// Clicks, drags and keys on the felt. Each ends as a card and a place, which Python reads as a move.

const DOUBLE_CLICK = 400, DRAG_FROM = 6;  // in milliseconds, and pixels
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function overlap(one, other) {
  const along = (start, size) => Math.max(Math.min(one[start] + one[size], other[start] + other[size]) - Math.max(one[start], other[start]), 0);
  return along("x", "width") * along("y", "height");
}

class FeltInput {
  constructor(felt, send, redraw) {
    Object.assign(this, { felt, send, redraw, selected: null, drag: null, last: {}, stop: null });
    const on = (type, listener) => felt.element.addEventListener(type, listener);
    on("click", event => this.click(event));
    on("keydown", event => this.press(event));
    on("focusin", event => this.moveStop(event.target));
    on("pointerdown", event => this.hold(event));
    on("pointermove", event => this.pull(event));
    on("pointerup", event => this.release(event));
    on("pointercancel", () => this.reset());
  }

  reset() {
    this.drag = this.selected = null;
    this.redraw();
  }

  async drop(card, place) {
    this.selected = null;
    await this.send({ type: "drop", card, place });
    this.redraw();
  }

  click(event) {
    if (this.hasJustDragged) return;
    const { card, place } = event.target.closest("button") ?? {}, { selected, last } = this;
    const isDouble = card && card === last.card && event.timeStamp - last.time < DOUBLE_CLICK && last.board === this.felt.board;
    const isOwnPlace = [...this.felt.pieces.values()].some(piece => piece.card === selected && piece.place === place);
    this.last = { card, time: isDouble ? -Infinity : event.timeStamp, board: this.felt.board };
    if (isDouble) return this.drop(card, null);
    if (place === "stock" && !card) {
      this.selected = null;
      return this.send({ type: "move", move: "deal" });
    }
    const isAimed = this.felt.routes(selected).some(route => route.places.includes(place));
    const isInList = event.target.closest(".small");
    if (selected && place !== undefined && !isOwnPlace && (isAimed || !isInList)) return this.drop(selected, place);
    this.selected = card && card !== selected ? card : null;
    this.redraw();
  }

  press(event) {
    const piece = event.target;
    if (event.key === "Escape") this.reset();
    else if (event.key === "m" && piece.card && !event.ctrlKey && !event.metaKey) this.drop(piece.card, null);
    else if (event.key in ARROWS) this.neighbour(piece, ...ARROWS[event.key])?.focus();
    else return;
    event.preventDefault();
  }

  get stops() {
    return [...this.felt.pieces.values()].filter(piece => piece.isStop);
  }

  // Sideways it goes from one pile's top card to the next's, since most moves are between those.
  neighbour(from, across, down) {
    const baseOf = piece => piece.matches(".small") ? piece.box : this.felt.layout.places.find(place => place.id === piece.place);
    const distance = piece => {
      const [one, other] = across ? [baseOf(from), baseOf(piece)] : [from.box, piece.box];
      const [x, y] = [other.x - one.x, other.y - one.y], ahead = x * across + y * down;
      return ahead > 1 ? ahead + (across ? 40 * Math.abs(y) - piece.style.zIndex / 1e4 : 0.6 * Math.abs(x)) : Infinity;
    };
    return this.stops.filter(piece => distance(piece) < Infinity).sort((one, other) => distance(one) - distance(other))[0];
  }

  moveStop(piece) {
    if (this.stop) this.stop.tabIndex = -1;
    this.stop = piece;
    piece.tabIndex = 0;
  }

  // The felt is one stop for Tab. If the card that had the focus has gone, what it uncovered takes over.
  restoreStop(hadFocus) {
    const { stop, stops } = this, inItsPlace = stops.filter(piece => piece.place === stop?.place);
    const next = stops.includes(stop) ? stop : inItsPlace.sort((one, other) => other.style.zIndex - one.style.zIndex)[0] ?? stops[0];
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
    drag.by = [event.pageX - drag.x, event.pageY - drag.y];
    if (!drag.run && Math.hypot(...drag.by) < DRAG_FROM) return;
    if (!drag.run) {
      this.felt.element.setPointerCapture(event.pointerId);
      this.selected = drag.piece.card;
      this.redraw();
      const isAlone = drag.piece.matches(".small");
      drag.run = isAlone ? [drag.piece] : [...this.felt.element.querySelectorAll(".card.selected:not(.small)")];
    }
    this.carry();
  }

  carry() {
    for (const piece of this.drag?.run ?? []) {
      piece.classList.add("dragged");
      piece.style.translate = `${piece.box.x + this.drag.by[0]}px ${piece.box.y + this.drag.by[1]}px`;
      piece.style.zIndex = 10000 + Math.round(piece.box.y);
    }
  }

  // A legal place that the card overlaps is preferred to the one under the pointer.
  async release(event) {
    const { drag } = this;
    this.drag = null;
    if (!drag?.run) return;
    this.hasJustDragged = true;
    setTimeout(() => (this.hasJustDragged = false));
    const { box, card } = drag.piece, held = { ...box, x: box.x + drag.by[0], y: box.y + drag.by[1] };
    const edge = this.felt.element.getBoundingClientRect();
    const pointer = { x: event.clientX - edge.left, y: event.clientY - edge.top, width: 1, height: 1 };
    const legal = this.felt.routes(card).flatMap(route => route.places);
    const showing = this.felt.layout.places.filter(place => !place.layer || place.cards.length || legal.includes(place.id));
    const share = place => overlap(held, place) / (box.width * box.height) + overlap(pointer, place);
    const fit = place => share(place) + place.layer / 10 + (legal.includes(place.id) ? 10 : 0);
    const [place] = showing.filter(one => share(one) > 0.25).sort((one, other) => fit(other) - fit(one));
    if (place && place.id !== drag.piece.place) await this.drop(card, place.id);
    else this.reset();
  }
}
