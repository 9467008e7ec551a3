// A review: the curve of the value, what each choice cost and what the cards did, and where two agents disagree.

const CURVE = { width: 340, height: 120, left: 44, top: 10, bottom: 20 };

const changeUnit = unit => (unit === CHANCE ? "percentage points of winning chance" : unit);
const shownSize = (change, unit) => shownValue(Math.abs(change), unit).replace("%", "");

function shownChange(change, unit) {
  const size = shownSize(change, unit);
  const sign = change < 0 ? "−" : "+";
  return parseFloat(size) ? sign + size : "0";
}

// Returns the size of a difference with its unit, or null if it is too small to show.
function shownDifference(change, unit) {
  const size = shownSize(change, unit);
  if (!parseFloat(size)) return null;
  return unit === CHANCE ? `${size} ${changeUnit(unit)}` : `${size} (${unit})`;
}

// Each point of the curve is the position just before a move.
function drawCurve({ values, turns, unit, worst }, at, onJump) {
  const { width, height, left, top, bottom } = CURVE;
  const afterChoice = turns.map(turn => turn.value - turn.cost);
  const low = Math.min(...values, ...afterChoice);
  const high = Math.max(...values, ...afterChoice);
  const step = (width - left - 8) / turns.length;
  const x = count => left + count * step;
  const y = value => top + (high > low ? (high - value) / (high - low) : 0.5) * (height - top - bottom);
  const line = (kind, x1, from, x2, to) => svg("line", { class: kind, x1, y1: y(from), x2, y2: y(to) });
  const label = (text, labelX, labelY, anchor) => svg("text", { x: labelX, y: labelY, "text-anchor": anchor }, text);
  const points = turns.flatMap((turn, index) => [[x(index), y(turn.value)], [x(index), y(afterChoice[index])]]);
  const onclick = event => {
    const shown = event.currentTarget.getBoundingClientRect();
    const clickedX = ((event.clientX - shown.left) * width) / shown.width;
    const count = Math.round((clickedX - left) / step);
    onJump(Math.min(Math.max(count, 0), turns.length));
  };
  const description = `The value went from ${shownValue(values[0], unit)} to ${shownValue(values.at(-1), unit)}.`;
  return svg("svg", { class: "curve", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description, onclick },
    [low, high].map(value => [line("rule", left, value, x(turns.length), value), label(shownValue(value, unit, true), left - 4, y(value) + 4, "end")]),
    label("before move 1", left, height - 4, "start"),
    label(`after move ${turns.length}`, x(turns.length), height - 4, "end"),
    at !== null && svg("line", { class: "now", x1: x(at), x2: x(at), y1: 0, y2: height - bottom + 4 }),
    svg("polyline", { points: [...points, [x(turns.length), y(values.at(-1))]].join(" ") }),
    turns.map((turn, index) => [
      turn.luck !== 0 && line("luck", x(index), afterChoice[index], x(index + 1), values[index + 1]),
      turn.cost > 0 && line("cost", x(index), turn.value, x(index), afterChoice[index]),
    ]),
    worst !== null && svg("circle", { cx: x(worst), cy: y(afterChoice[worst]), r: 4 }));
}

// Says what was played in the position before a move, and what the judge makes of it.
function describeTurn({ judge, unit, turns }, at) {
  if (!turns[at]) return null;
  const { labels: [label, bestLabel], value, cost, luck } = turns[at];
  const played = [html("b", {}, `Move ${at + 1}: ${label}. `), `With it, ${judge}'s ${unit} is ${shownValue(value - cost, unit)}. `];
  const [better, own] = [value, value - cost].map(figure => parseFloat(shownValue(figure, unit)) / (unit === CHANCE ? 100 : 1));  // so that they add up
  const verdict = cost > 0
    ? ["Better was ", html("b", {}, bestLabel), ` (${shownValue(value, unit)}), by ${shownDifference(better - own, unit) ?? "next to nothing"}.`]
    : "Nothing was better.";
  const cards = shownDifference(luck, unit) && ` The cards then made it ${shownValue(value - cost + luck, unit)}.`;
  return html("p", { class: "turn" }, played, verdict, cards);
}

function describeCurve(review, at, onJump) {
  const { judge, unit, turns, worst } = review;
  if (!judge) return html("p", {}, "No agent here gives each move a value, so there is no curve.");
  if (!turns.length) return null;
  const total = part => turns.reduce((sum, turn) => sum + turn[part], 0);
  const entry = (kind, text, change) => html("li", { class: kind }, `${text} ${shownChange(change, unit)}`);
  return [
    html("p", {}, html("b", {}, judge), `'s ${unit}`, review.sees_all_cards && ", which sees the unseen cards"),
    drawCurve(review, at, onJump),
    html("p", { class: "aside" }, `In all, in ${changeUnit(unit)}:`),
    html("ul", { class: "legend" },
      entry("cost", "choices", -total("cost")), entry("luck", "cards turned up", total("luck")),
      entry("revision", "its changes of mind", total("revision"))),
    worst === null ? html("p", {}, "No choice cost anything.")
      : button(`Worst choice: move ${worst + 1}`, () => onJump(worst), { class: "worst", "data-key": "worst" }),
  ];
}

function listDisagreements({ compared, disagreements, unit }, onJump) {
  if (!compared) return null;
  const howFarApart = ({ gap, distance }) => {
    if (gap !== null) return ` They differ by ${shownDifference(gap, unit)}.`;
    return distance !== null && ` Their preferences differ by ${shownPreference(distance)} out of 100.`;
  };
  const items = disagreements.map(({ moves_before: count, labels, ...sizes }) => html("li", {},
    button(`Move ${count + 1}`, () => onJump(count), { "data-key": `disagreement ${count}` }),
    html("span", {}, `${compared[0]}: ${labels[0]}; ${compared[1]}: ${labels[1]}.`, howFarApart(sizes))));
  return [
    html("p", {}, html("b", {}, items.length ? "Where they disagree most" : `${compared.join(" and ")} never disagree where it matters.`)),
    html("ol", { class: "disagreements" }, items),
  ];
}
