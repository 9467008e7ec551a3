// Draws a board on the felt. Python says where each card lies, and where each legal move takes a card.

const NARROW_BELOW = 500;  // The narrow layout is for a felt with fewer pixels across than this.
const LARGEST_SCALE = 1.4;
const AROUND_THE_FELT = 170;  // how much of the window's height is left for what lies above and below the felt
const IN_REACH = "Waste | stock. Play any bright card: dealing would reach it.";

const SUIT_NAMES = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const RANK_NAMES = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };
const cardName = card => `${RANK_NAMES[card[0]] ?? card[0]} of ${SUIT_NAMES[card[1]]}`;

function pip(suit, kind) {
  const polygons = SUIT_POLYGONS[suit].map(points => svg("polygon", { points }));
  return svg("svg", { class: kind, viewBox: "-.5 -.5 1 1", "aria-hidden": "true" }, polygons);
}

// Returns a layout in the page's pixels, with names for the fields that Python sent in order.
function fitLayout({ wide, narrow }, width) {
  const layout = width < NARROW_BELOW ? narrow : wide;
  const toFitHeight = Math.max((innerHeight - AROUND_THE_FELT) / layout.height, 1);
  const scale = Math.min(width / layout.width, toFitHeight, LARGEST_SCALE);
  const left = (width - scale * layout.width) / 2;
  const boxAt = (x, y, size = [0, 0]) => ({ x: left + scale * x, y: scale * y, width: scale * size[0], height: scale * size[1] });
  const cardsOf = (cards, size) => cards.map(([card, place, x, y, isCovered]) => ({ card, place, isCovered, box: boxAt(x, y, size) }));
  const cards = cardsOf(layout.cards, layout.card_size);
  return {
    height: scale * layout.height,
    cardWidth: scale * layout.card_size[0],
    known: cardsOf(layout.known, layout.known_size),
    captions: layout.captions.map(([text, place, x, y]) => ({ text, place, box: boxAt(x, y) })),
    slots: layout.slots.map(([place, group, x, y, count, isOutlined]) => ({
      place, group, count, isOutlined, box: boxAt(x, y, layout.card_size), cards: cards.filter(card => card.place === place),
    })),
  };
}

class Felt {
  pieces = new Map();  // The element of each card, slot and caption. A card keeps its own, and so glides when it moves.
  width = 0;

  constructor(isPlayable) {
    this.isPlayable = isPlayable;
    this.element = html("div", { class: "felt", role: "group", "aria-label": "the cards" });
    const redraw = () => this.board && this.draw(this.board, this.marks);
    new ResizeObserver(() => this.element.clientWidth !== this.width && requestAnimationFrame(redraw)).observe(this.element);
  }

  // `marks` has each agent's `badges` by move, any `selected` card, and the name of any move to `point` out.
  draw(board, marks) {
    this.board = board;
    this.marks = marks;
    if (!this.element.clientWidth) return;
    this.element.classList.toggle("still", this.element.clientWidth !== this.width);
    this.width = this.element.clientWidth;
    this.layout = fitLayout(board.layouts, this.width);
    this.element.style.height = `${this.layout.height}px`;
    this.element.style.setProperty("--card", `${this.layout.cardWidth}px`);

    this.drawn = new Set();
    for (const { text, place, box } of this.layout.captions) {
      const isAboveKnownCards = place === null;
      this.piece(`caption ${place}`, "span", "caption", box).textContent = isAboveKnownCards && board.reach ? IN_REACH : text;
    }
    this.layout.slots.forEach(slot => this.drawPlace(slot));
    this.layout.known.forEach(known => this.drawKnown(known));
    for (const [key, piece] of this.pieces) {
      if (this.drawn.has(key)) continue;
      piece.remove();
      this.pieces.delete(key);
    }
  }

  // Returns the legal moves of a card or, given a place, those that take it there.
  movesOf(card, place) {
    return this.board.moves.filter(({ routes }) => card in routes && (place === undefined || routes[card].includes(place)));
  }

  // Puts an element in a box, above all that have been drawn so far.
  piece(key, tag, kind, { x, y, width, height }, content = () => []) {
    if (!this.pieces.has(key)) this.pieces.set(key, this.element.appendChild(html(tag, {}, content())));
    const piece = this.pieces.get(key);
    this.drawn.add(key);
    piece.className = kind;
    Object.assign(piece.style, { translate: `${x}px ${y}px`, zIndex: this.drawn.size });
    if (width) Object.assign(piece.style, { width: `${width}px`, height: `${height}px` });
    return piece;
  }

  // Draws a slot or a card, with the badges of the best of `moves`. The keyboard skips one that has no label.
  control(key, kind, { box, place, card }, { content, label, moves = [], flags = {} }) {
    const piece = this.piece(key, this.isPlayable ? "button" : "div", kind, box, content);
    for (const [name, isSet] of Object.entries(flags)) piece.classList.toggle(name, Boolean(isSet));
    Object.assign(piece, { box, place, card, isStop: Boolean(label) });
    Object.assign(piece.dataset, card ? { place, card } : { place });
    const note = flags.target ? ", the selected card can go here" : "";
    piece.ariaLabel = label ? label + note : null;
    piece.ariaHidden = label ? null : "true";
    if (this.isPlayable) Object.assign(piece, { tabIndex: -1, ariaPressed: card ? String(Boolean(flags.selected)) : null });
    else piece.role = "img";

    piece.querySelector(".badges")?.remove();
    const badges = this.marks.badges.map((own, agent) => {
      const [best] = moves.map(move => own[move.name]).filter(Boolean).sort((one, other) => other.figure - one.figure);
      return best && html("span", { class: `badge agent-${agent}` }, best.text);
    });
    if (badges.some(Boolean)) piece.append(html("span", { class: "badges" }, badges));
    return piece;
  }

  drawPlace(slot) {
    const { place, group, count, cards } = slot;
    const { selected, point } = this.marks;
    const fellows = this.layout.slots.filter(other => other.group === group);
    let name = group === "discard" ? "discards" : group;
    if (fellows.length > 1) name += ` ${fellows.indexOf(slot) + 1}`;

    // The marks of a place go on its top card or, if it has none, on its slot.
    const arriving = this.movesOf(selected, place);
    const deals = place === "stock" && !cards.length ? this.board.moves.filter(move => move.name === "deal") : [];
    const pointedRoutes = Object.values(this.board.moves.find(move => move.name === point)?.routes ?? {});
    const isDestination = pointedRoutes.length === 1 && pointedRoutes[0][0] === place;  // A pair has two rings instead.
    const marks = { target: arriving.length, "pointed-to": isDestination || (deals.length && point === "deal") };

    const isShown = slot.isOutlined || (!cards.length && arriving.length);
    const piece = this.control(`place ${place}`, `slot ${group}`, slot, {
      content: () => html("span", { class: "count" }),
      label: isShown && !cards.length && `${name}, ${count ? plural(count, "card") : "empty"}`,
      moves: selected && !cards.length ? arriving : deals,
      flags: { back: place === "stock" && count > cards.length, spent: !isShown, ...(!cards.length && marks) },
    });
    const redeal = deals.length ? "↻" : "";
    piece.querySelector(".count").textContent = cards.length ? "" : count || redeal;

    const down = cards.filter(({ card }) => !card).length;
    const lifted = cards.findIndex(({ card }) => card && card === selected);
    cards.forEach((laid, height) => {
      const over = cards.length - 1 - height;
      if (!laid.card) {
        this.control(`back ${place} ${height}`, "card back", laid, { label: !over && `face-down card, ${name}` });
      } else if (over && group !== "pile") {
        // It lies squarely under another card, so any mark on it would seem to be that one's.
        this.control(laid.card, `card suit-${laid.card[1]}`, laid, { content: () => faceOf(laid.card), flags: { covered: true } });
      } else {
        const cover = over ? `under ${plural(over, "card")}` : laid.isCovered && "covered";
        const label = present([cardName(laid.card), name, cover, down > 0 && height === down && `on ${down} face down`]).join(", ");
        this.drawCard(laid.card, laid, label, over ? [] : arriving, {
          covered: laid.isCovered,
          arrived: this.board.arrived.includes(laid.card),
          selected: lifted >= 0 && height >= lifted && (group === "pile" || laid.card === selected),
          ...(!over && marks),
        });
      }
    });
  }

  drawKnown(known) {
    const { card, place } = known;
    const { reach } = this.board;
    const dim = reach && !reach.includes(card);
    let label = `${cardName(card)}, in the ${place === "stock" ? "stock" : "waste"}`;
    if (reach) label += dim ? ", out of reach" : ", in reach";
    this.drawCard(`known ${card}`, known, label, [], { small: true, dim, selected: card === this.marks.selected });
  }

  drawCard(key, laid, label, arriving, flags) {
    const own = this.movesOf(laid.card);
    this.control(key, `card suit-${laid.card[1]}`, laid, {
      content: () => faceOf(laid.card),
      label,
      moves: this.marks.selected ? arriving : own,
      flags: { ...flags, movable: own.length, pointed: own.some(move => move.name === this.marks.point) },
    });
  }
}

function faceOf([rank, suit]) {
  return [html("span", { class: "rank" }, rank.replace("T", "10")), pip(suit, "corner"), pip(suit, "centre")];
}
