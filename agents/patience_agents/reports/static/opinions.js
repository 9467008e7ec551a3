// What one or two agents think of a position: as badges for the cards, and as a list of the legal moves.

const CHANCE = "chance of winning";

function shownValue(value, unit, isBrief = false) {
  const size = Math.abs(value);
  const fewer = isBrief ? 1 : 0;
  if (unit === CHANCE) return `${(100 * value).toFixed((size < 0.1 ? 2 : 1) - fewer)}%`;
  if (size < 2) return value.toFixed(3 - fewer);
  return value.toFixed((size < 100 ? 2 : 1) - fewer);
}

function shownChange(change, unit) {
  const size = shownValue(Math.abs(change), unit);
  const sign = change < 0 ? "−" : "+";
  return (parseFloat(size) ? sign : "") + size.replace("%", " points");
}

const shownProbability = probability =>
  probability > 0 && probability < 0.005 ? "<1%" : `${Math.round(100 * probability)}%`;

// An agent whose probabilities are all 0 or 1 says more by its values.
const showsValues = ({ probabilities, action_values }) =>
  action_values && Object.values(probabilities ?? {}).every(probability => probability === 0 || probability === 1);

// Returns the badge of each move, by its name.
function badgesOf(opinion) {
  if (!opinion) return {};
  const byValue = showsValues(opinion);
  const figures = byValue ? opinion.action_values : opinion.probabilities;
  if (!figures) return { [opinion.choice]: { figure: 1, text: "✓" } };
  const text = figure => (byValue ? shownValue(figure, opinion.unit, true) : shownProbability(figure));
  return Object.fromEntries(Object.entries(figures).map(([move, figure]) => [move, { figure, text: text(figure) }]));
}

function describeOpinion(name, opinion, agent) {
  const heading = html("b", { class: `badge agent-${agent}` }, name);
  if (!opinion) return html("p", { class: "opinion" }, heading, " is thinking…");
  let onCards = opinion.probabilities ? "probabilities are" : "choice is";
  if (showsValues(opinion)) onCards = "values are";
  const value = opinion.value === null
    ? "gives the position no value. "
    : [html("strong", { class: "value" }, shownValue(opinion.value, opinion.unit)), ` ${opinion.unit}. `];
  return html("p", { class: "opinion" }, heading, " ", value,
    opinion.choice && `Its ${onCards} on the cards.`,
    opinion.sees_all_cards && html("em", {}, " It sees the hidden cards."));
}

// Returns an agent's columns in the list of moves. The first of them ticks its choice.
function columnsOf(opinion, agent) {
  const columns = [];
  if (opinion?.probabilities && !showsValues(opinion)) {
    columns.push({ agent, heading: "probability", figures: opinion.probabilities, text: shownProbability });
  }
  if (opinion?.action_values) {
    columns.push({ agent, heading: "value", figures: opinion.action_values, text: value => shownValue(value, opinion.unit) });
  }
  if (!columns.length) columns.push({ agent, heading: "choice", figures: {} });
  columns[0].choice = opinion?.choice;
  return columns;
}

// Lists the legal moves, with the first agent's best at the top. Given `onMove`, each move is a button.
function listMoves(moves, names, opinions, onMove) {
  if (!moves.length) return null;
  const columns = opinions.flatMap(columnsOf);
  const rank = move => columns[0]?.figures[move.name] ?? Number(columns[0]?.choice === move.name);
  const rows = [...moves].sort((one, other) => rank(other) - rank(one)).map(move => html("tr", { "data-move": move.name },
    html("th", { scope: "row" }, onMove ? button(move.label, () => onMove(move.name), { "data-key": move.name }) : move.label),
    columns.map(({ figures, text, choice }) => html("td", {},
      choice === move.name && html("span", { role: "img", "aria-label": "its choice", title: "its choice" }, "✓ "),
      move.name in figures && text(figures[move.name])))));
  const headings = columns.map(({ agent, heading }) =>
    html("th", { scope: "col", "aria-label": `${names[agent]}: ${heading}` }, html("span", { class: `badge agent-${agent}` }, heading)));
  return html("table", { class: "moves" },
    html("thead", {}, html("tr", {}, html("th", { scope: "col" }, "legal move"), headings)), html("tbody", {}, rows));
}
