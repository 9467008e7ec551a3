// Where the places and cards of a board lie, in pixels, for a given width.

const WIDEST_PITCH = 84, NARROWEST_PITCH = 41, MOST_COLUMNS = 12, MARGIN = 6, LABEL = 17, CAPTION = 60;
const ROW_ORDER = ["stock", "waste", "reserve", "cell", "foundation", "discard"];

function inRows(items, most) {
  const each = Math.ceil(items.length / Math.ceil(items.length / most));
  return Array.from({ length: Math.ceil(items.length / each) || 0 }, (_, row) => items.slice(row * each, (row + 1) * each));
}

// `heights` remembers the room that each row has had, so that the rows below it do not jump about.
function layOut(board, width, heights, agents) {
  const piles = board.places.filter(place => place.group === "pile");
  const others = ROW_ORDER.flatMap(group => board.places.filter(place => place.group === group));
  const room = width - 2 * MARGIN, hasSpots = board.spots.length > 0;
  const most = Math.max(Math.min(Math.floor(room / NARROWEST_PITCH), MOST_COLUMNS), 4);
  const pileRows = inRows(piles, most), otherRows = inRows(others, most);
  const [firstX, firstY] = [0, 1].map(axis => Math.min(...board.spots.map(spot => spot[axis])));
  const pileColumns = hasSpots ? Math.max(...board.spots.map(([x]) => x)) - firstX + 1 : pileRows[0].length;
  const columns = Math.max(pileColumns, otherRows[0]?.length ?? 0, 4);
  const pitch = Math.min(room / columns, WIDEST_PITCH), cardWidth = pitch * 0.9, cardHeight = cardWidth * 1.38;
  const fan = Math.max(cardWidth * 0.36, 20), left = (width - columns * pitch + pitch - cardWidth) / 2;
  const places = [], known = [], captions = [];
  let y = MARGIN;

  const grown = (row, height) => (heights[row] = Math.max(heights[row] ?? 0, height));
  function put(place, x, top, label, layer = 0) {
    let reach = 0;
    const offsets = place.cards.map((card, height) => {
      if (height && place.group === "pile") reach += place.cards[height - 1] ? fan : fan * 0.35;
      return reach;
    });
    places.push({ ...place, x, y: top, offsets, label, layer, width: cardWidth, height: cardHeight + reach });
    return top + cardHeight + reach;
  }

  function putOthers() {
    for (const row of otherRows) {
      const keepsLeft = row.filter(place => !["foundation", "discard"].includes(place.group));
      const isCentred = hasSpots || row.length === 1 && !keepsLeft.length;
      const apart = row.length <= 3 && columns > 6 ? Math.max(1, CAPTION / pitch) : 1;
      row.forEach((place, at) => {
        const isAtRight = at >= keepsLeft.length && (place.group === "discard" || row.length - keepsLeft.length > 1);
        const centred = (columns - 1) / 2 + (at - (row.length - 1) / 2) * apart;
        const x = left + pitch * (isCentred ? centred : isAtRight ? columns - row.length + at : at * apart);
        const fellows = row.filter(other => other.group === place.group);
        const name = place.group + (fellows.length > 1 || place.group === "discard" ? "s" : "");
        put(place, x, y + LABEL);
        if (place !== fellows[0]) return;
        const text = place.group === "stock" && place.cards[0] ? `stock ${place.count}` : name;
        captions.push({ text, x: x + ((fellows.length - 1) / 2) * pitch + cardWidth / 2, y, isCentred: true });
      });
      y += LABEL + cardHeight + MARGIN * 1.5;
    }
  }

  function putPiles() {
    if (hasSpots) {
      const top = y + MARGIN, indent = (columns - pileColumns) / 2 - firstX;
      const bottoms = piles.map(pile => {
        const [x, down] = board.spots[pile.id];
        const label = board.numbered ? pile.id + 1 : null;
        return put(pile, left + (x + indent) * pitch, top + (down - firstY) * cardHeight, label, 1 + Math.round(4 * (down - firstY)));
      });
      y += grown("piles", Math.max(...bottoms) - y) + MARGIN;
      return;
    }
    pileRows.forEach((row, index) => {
      const top = y + (board.numbered ? LABEL : MARGIN), indent = (columns - pileColumns) / 2;
      const bottoms = row.map((pile, at) => put(pile, left + (at + indent) * pitch, top, board.numbered ? pile.id + 1 : null));
      y += grown(index, Math.max(...bottoms, top + cardHeight + fan) - y) + MARGIN;
    });
  }

  function putKnown() {
    if (!board.known) return;
    const { waste, stock, reach } = board.known, span = Math.max(columns * pitch - pitch + cardWidth, 0), split = 10;
    const each = span >= 24 * 24 ? 24 : 12, step = Math.min((span - split) / each, 34), high = 36, cards = [...waste, ...stock];
    const rowHeight = high + 3 + 11 * agents;  // with their badges
    const text = reach ? "Waste | stock. Play any bright card: dealing would reach it." : "Waste | seen in the stock";
    if (cards.length) captions.push({ text, x: left, y });
    cards.forEach((card, at) => {
      const row = Math.floor(at / each), isPastSplit = at >= waste.length && waste.length > row * each;
      const x = left + (at % each) * step + (isPastSplit ? split : 0), group = at < waste.length ? "waste" : "stock";
      const isInReach = reach ? reach.includes(card) : null;
      known.push({ card, group, isInReach, x, y: y + LABEL + row * rowHeight, width: step - 2, height: high });
    });
    y += LABEL + grown("known", Math.max(Math.ceil(cards.length / each), 1) * rowHeight) + MARGIN;
  }

  (hasSpots ? [putPiles, putOthers, putKnown] : [putOthers, putKnown, putPiles]).forEach(step => step());
  for (const { label, x, y: top } of places) {
    if (label) captions.push({ text: `${label}`, x: x + cardWidth / 2, y: top - LABEL, isCentred: true });
  }
  return { places, known, captions, cardWidth, cardHeight, height: y + MARGIN };
}
