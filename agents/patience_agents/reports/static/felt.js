// Draws a board on the felt. Python says where each card lies, and where each legal move takes a card.
// A `card` is its place and its height there, such as "3:5", since several may have one `name`.

const NARROW_BELOW = 500;  // The narrow layout is for a felt with fewer pixels across than this.
const SMALLEST_SCALE = 0.7;  // to which a layout shrinks in order to fit the height
const LARGEST_SCALE = 1.7;
const USUAL_HEIGHT = 380;  // of a layout whose piles have grown. Room is kept for it, so that the cards seldom change size.
const IN_REACH = "Waste | stock. Dealing would reach any white card.";
const CROWNS = {
  K: "0,10 0,2 5,6 10,0 15,6 20,2 20,10",
  Q: "2,10 0,4 4,7 5,1.5 8,6 10,0 12,6 15,1.5 16,7 20,4 18,10",
  J: "4,10 4,6 7,7 10,3 13,7 16,6 16,10",
};

const SUIT_NAMES = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };
const RANK_NAMES = { A: "ace", T: "10", J: "jack", Q: "queen", K: "king" };
const cardName = ([rank, suit]) => `${RANK_NAMES[rank] ?? rank} of ${SUIT_NAMES[suit]}`;

function pip(suit, kind) {
  const polygons = SUIT_POLYGONS[suit].map(points => svg("polygon", { points }));
  return svg("svg", { class: kind, viewBox: "-.5 -.5 1 1", "aria-hidden": "true" }, polygons);
}

// Returns a layout in the page's pixels, with names for the fields that Python sent in order.
function fitLayout({ wide, narrow }, width, room, isTight) {
  // Piles that wrap are easier to touch, but to look back at a game it matters more that all of it is on the screen.
  const rowsOf = ({ slots }) => new Set(slots.filter(([, group]) => group === "pile").map(([, , , y]) => y)).size;
  const hasRoomForWide = !wide.known.length && wide.width * SMALLEST_SCALE <= width;
  const isTooTall = isTight && (rowsOf(narrow) > rowsOf(wide) || hasRoomForWide) && narrow.height * SMALLEST_SCALE > room;
  const layout = width < NARROW_BELOW && !isTooTall ? narrow : wide;
  const grows = !isTight && layout.slots.every(([, , , , , isOutlined]) => isOutlined);  // Piles that make a shape only shrink.
  const height = Math.max(layout.height, grows ? USUAL_HEIGHT : 0);
  const toFitHeight = Math.max(room / height, SMALLEST_SCALE);
  const scale = Math.min(width / layout.width, toFitHeight, LARGEST_SCALE);
  const left = (width - scale * layout.width) / 2;
  const boxAt = (x, y, size = [0, 0]) => ({ x: left + scale * x, y: scale * y, width: scale * size[0], height: scale * size[1] });
  const cardsOf = (kind, cards, size) => cards.map(([name, place, height, x, y, isCovered]) => ({
    key: `${kind} ${place}:${height} ${name}`, card: name && `${place}:${height}`, name, place, isCovered, box: boxAt(x, y, size),
  }));
  const cards = cardsOf("card", layout.cards, layout.card_size);
  return {
    height: scale * height,
    cardWidth: scale * layout.card_size[0],
    known: cardsOf("known", layout.known, layout.known_size),
    captions: layout.captions.map(([text, place, x, y]) => ({ text, place, box: boxAt(x, y) })),
    slots: layout.slots.map(([place, group, x, y, count, isOutlined]) => ({
      place, group, count, isOutlined, box: boxAt(x, y, layout.card_size), cards: cards.filter(card => card.place === place),
    })),
  };
}

class Felt {
  pieces = new Map();  // The element of each card, slot and caption.
  width = 0;

  constructor(isPlayable) {
    this.isPlayable = isPlayable;
    this.element = html("div", { class: "felt", role: "group", "aria-label": "the cards" });
    const redraw = () => this.board && this.draw(this.board, this.marks);
    if (isPlayable) addEventListener("resize", redraw);
    new ResizeObserver(() => this.element.clientWidth !== this.width && requestAnimationFrame(redraw)).observe(this.element);
  }

  // `marks` has the `badges` of each agent from `badgesOf`, any `selected` card, the name of any move to `point` out,
  // and `isTight` to keep no room for the piles to grow.
  draw(board, marks) {
    this.board = board;
    this.marks = marks;
    if (!this.element.clientWidth) return;
    this.element.classList.toggle("still", this.element.clientWidth !== this.width);
    this.width = this.element.clientWidth;
    // The style sheet knows what else must fit on the screen, and gives the rest to the felt.
    const room = parseFloat(getComputedStyle(this.element).maxHeight);
    this.layout = fitLayout(board.layouts, this.width, room, marks.isTight);
    this.element.style.minHeight = `${this.layout.height}px`;
    this.element.style.setProperty("--card", `${this.layout.cardWidth}px`);

    this.follow("card", this.layout.slots.flatMap(slot => slot.cards));
    this.follow("known", this.layout.known);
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

  // A card that is new to its place takes the element of one with its name that has gone from another, and so glides.
  follow(kind, cards) {
    const keys = new Set(cards.map(({ key }) => key));
    for (const { key, card, name } of cards) {
      const wasFaceDown = this.pieces.has(`${kind} ${card} null`);
      if (!name || wasFaceDown || this.pieces.has(key)) continue;
      const gone = [...this.pieces.keys()].find(old => old.startsWith(kind) && old.endsWith(name) && !keys.has(old));
      if (!gone) continue;
      this.pieces.set(key, this.pieces.get(gone));
      this.pieces.delete(gone);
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

  // Draws a slot or a card, with the badges for `moves`. The keyboard skips one that has no label.
  control(key, kind, { box, place, card, name }, { content, label, moves = [], flags = {} }) {
    const piece = this.piece(key, this.isPlayable ? "button" : "div", kind, box, content);
    for (const [flag, isSet] of Object.entries(flags)) piece.classList.toggle(flag, Boolean(isSet));
    Object.assign(piece, { box, place, card, isStop: Boolean(label) });
    Object.assign(piece.dataset, card ? { place, card, name } : { place });
    const note = flags.target ? ", the selected card can go here" : "";
    piece.ariaLabel = label ? label + note : null;
    piece.ariaHidden = label ? null : "true";
    if (this.isPlayable) Object.assign(piece, { tabIndex: -1, ariaPressed: card ? String(Boolean(flags.selected)) : null });
    else piece.role = "img";

    piece.querySelector(".badges")?.remove();
    const badges = this.marks.badges.map(badgeFor => badgeFor(moves));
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
        this.control(laid.key, "card back", laid, { label: !over && `face-down card, ${name}` });
      } else if (over && group !== "pile") {
        // It cannot be played from here, and any mark on it would seem to be the top card's.
        const fanned = cards[height + 1].box.x > laid.box.x;
        const label = fanned && `${cardName(laid.name)}, ${name}, under ${plural(over, "card")}`;
        this.control(laid.key, `card suit-${laid.name[1]}`, laid, { content: () => faceOf(laid.name), label, flags: { buried: true, fanned } });
      } else {
        const cover = over ? `under ${plural(over, "card")}` : laid.isCovered && "covered";
        const label = present([cardName(laid.name), name, cover, down > 0 && height === down && `on ${down} face down`]).join(", ");
        const isTurnedUp = !this.pieces.has(laid.key) && this.board.arrived.includes(laid.card);
        this.drawCard(laid, label, over ? [] : arriving, {
          turning: isTurnedUp,
          covered: laid.isCovered,
          arrived: this.board.arrived.includes(laid.card),
          selected: lifted >= 0 && height >= lifted && (group === "pile" || laid.card === selected),
          ...(!over && marks),
        });
      }
    });
  }

  drawKnown(known) {
    const { card, name, place } = known;
    const { reach } = this.board;
    const dim = reach && !reach.includes(card);
    let label = `${cardName(name)}, in the ${place === "stock" ? "stock" : "waste"}`;
    if (reach) label += dim ? ", out of reach" : ", in reach";
    this.drawCard(known, label, [], { small: true, dim, selected: card === this.marks.selected });
  }

  drawCard(laid, label, arriving, flags) {
    const own = this.movesOf(laid.card);
    this.control(laid.key, `card suit-${laid.name[1]}`, laid, {
      content: () => faceOf(laid.name),
      label,
      moves: this.marks.selected ? arriving : own,
      flags: { ...flags, movable: own.length, pointed: own.some(move => move.name === this.marks.point) },
    });
  }
}

function faceOf([rank, suit]) {
  const crown = rank in CROWNS && svg("svg", { class: "crown", viewBox: "0 0 20 10", "aria-hidden": "true" }, svg("polygon", { points: CROWNS[rank] }));
  return [html("span", { class: "rank" }, rank.replace("T", "10")), pip(suit, "corner"), crown, pip(suit, "centre")];
}
