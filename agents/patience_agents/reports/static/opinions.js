// What one or two agents think of a position: as badges for the cards, and as a list of the legal moves.

const CHANCE = "chance of winning";

function shownValue(value, unit, isBrief = false) {
  const [figure, mark] = unit === CHANCE ? [100 * value, "%"] : [value, ""], size = Math.abs(figure);
  const decimals = mark ? (size < 10 ? 2 : 1) : size < 2 ? 3 : size < 100 ? 2 : 1;
  return figure.toFixed(decimals - isBrief) + mark;
}

function shownChange(change, unit) {
  const size = shownValue(Math.abs(change), unit);
  return (parseFloat(size) ? (change < 0 ? "−" : "+") : "") + size.replace("%", " points");
}

const shownProbability = probability =>
  probability > 0 && probability < 0.005 ? "<1%" : `${Math.round(100 * probability)}%`;

// An agent that takes no chances says more by its values.
const showsValues = ({ probabilities, action_values }) =>
  action_values && Object.values(probabilities ?? {}).every(probability => probability === 0 || probability === 1);

function badgesOf(opinion) {
  if (!opinion) return {};
  const byValue = showsValues(opinion), figures = byValue ? opinion.action_values : opinion.probabilities;
  if (!figures) return { [opinion.choice]: { figure: 1, text: "✓" } };
  const text = figure => (byValue ? shownValue(figure, opinion.unit, true) : shownProbability(figure));
  return Object.fromEntries(Object.entries(figures).map(([move, figure]) => [move, { figure, text: text(figure) }]));
}

function describeOpinion(name, opinion, agent) {
  const heading = html("b", { class: `badge agent-${agent}` }, name);
  if (!opinion) return html("p", { class: "opinion" }, heading, " is thinking…");
  const onCards = showsValues(opinion) ? "values" : opinion.probabilities ? "probabilities" : "choice";
  return html("p", { class: "opinion" }, heading, " ",
    opinion.value === null ? "gives the position no value. " : [
      html("strong", { class: "value" }, shownValue(opinion.value, opinion.unit)), ` ${opinion.unit}. `],
    opinion.choice && `Its ${onCards} ${onCards === "choice" ? "is" : "are"} on the cards.`,
    opinion.sees_all_cards && html("em", {}, " It sees the hidden cards."));
}

// `onMove` makes each move a button.
function listMoves(moves, names, opinions, onMove) {
  if (!moves.length) return null;
  const columns = opinions.flatMap((opinion, agent) => {
    const column = (heading, figures, text) => figures && { agent, heading, figures, text };
    const hasOdds = opinion?.probabilities && !showsValues(opinion);
    const own = [
      hasOdds && column("probability", opinion.probabilities, shownProbability),
      column("value", opinion?.action_values, figure => shownValue(figure, opinion.unit)),
    ].filter(Boolean);
    return (own.length ? own : [column("choice", {}, () => "")]).map((one, at) => ({ ...one, choice: !at && opinion?.choice }));
  });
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
