// What one or two agents think of a position: as badges for the cards, and as a list of the legal moves.
// Only a chance of winning is written with a percent sign, so that no other figure is taken for one.

const CHANCE = "chance of winning";
const PREFERENCE = "preference, out of 100";

function shownValue(value, unit, isBrief = false) {
  const size = Math.abs(value);
  const fewer = isBrief ? 1 : 0;
  if (unit === CHANCE) return `${(100 * value).toFixed((size && size < 0.01 ? 2 : 1) - fewer)}%`;
  if (size < 2) return value.toFixed(3 - fewer);
  return value.toFixed((size < 100 ? 2 : 1) - fewer);
}

const shownPreference = probability => (probability > 0 && probability < 0.005 ? "<1" : `${Math.round(100 * probability)}`);
const agentTag = (agent, ...content) => html("b", { class: `badge agent-${agent}` }, ...content);

// Where all of an agent's probabilities are 0 or 1, its tick says all that they do. A page sets `hasPreferences` on the
// opinions of an agent that has ever been in doubt, so that its columns stay the same from move to move.
const isInDoubt = opinion => Object.values(opinion?.probabilities ?? {}).some(probability => probability > 0 && probability < 1);

// Returns each kind of figure that an agent gives the moves. The first is the one that it chooses by.
function figuresOf(opinion) {
  const { probabilities, action_values: values, unit, hasPreferences } = opinion ?? {};
  const kinds = [];
  if (hasPreferences) kinds.push({ meaning: PREFERENCE, figures: probabilities ?? {}, text: shownPreference });
  if (values) kinds.push({ meaning: unit, figures: values, text: (value, isBrief) => shownValue(value, unit, isBrief) });
  return kinds;
}

// Returns a function that gives the badge for some moves of one card. Each agent ticks its choice, and only the first
// adds a figure, so that all the figures on the cards mean the same.
function badgesOf(opinion, agent) {
  const [{ figures = {}, text } = {}] = agent === 0 ? figuresOf(opinion) : [];
  return moves => {
    const names = moves.map(move => move.name);
    const isChosen = names.includes(opinion?.choice);
    const best = isChosen ? opinion.choice : names.filter(name => name in figures).sort((one, other) => figures[other] - figures[one])[0];
    return best && html("span", { class: `badge agent-${agent}${isChosen ? " chosen" : ""}` },
      isChosen && "✓", best in figures && html("span", { class: "figure" }, text(figures[best], true)));
  };
}

// Says what the badges on the cards mean.
function describeBadges(names, opinions) {
  const [first] = figuresOf(opinions[0]);
  return [
    names.map((name, agent) => html("span", {}, agentTag(agent, "✓"), ` ${name}'s move`, opinions[agent]?.sees_all_cards && " (it sees the unseen cards)")),
    first && html("span", {}, `Figures: ${names[0]}'s ${first.meaning}`),
  ];
}

function describeOpinion(name, opinion, agent) {
  const heading = agentTag(agent, name);
  if (!opinion) return html("p", { class: "opinion" }, heading, " is thinking…");
  if (opinion.value === null) return html("p", { class: "opinion" }, heading, " gives the position no value.");
  const figure = opinion.choice ? html("strong", { class: "value" }, shownValue(opinion.value, opinion.unit)) : "…";
  return html("p", { class: "opinion" }, heading, ` ${opinion.unit}: `, figure);
}

// Lists the legal moves, with the first agent's best at the top. Two agents get one column each.
// Given `onMove`, each move is a button.
function listMoves(moves, names, opinions, onMove) {
  if (!moves.length) return null;
  const byAgent = opinions.map(opinion => {
    const [first = { meaning: "its move", figures: {} }, ...others] = figuresOf(opinion);
    return [{ ...first, choice: opinion?.choice }, ...(opinions.length === 1 ? others : [])];
  });
  const columns = byAgent.flat();
  const rank = ({ name }) => (columns[0]?.choice === name ? Number.MAX_VALUE : columns[0]?.figures[name] ?? -Number.MAX_VALUE);
  const rows = [...moves].sort((one, other) => rank(other) - rank(one)).map(move => html("tr", { "data-move": move.name },
    html("th", { scope: "row" }, onMove ? button(move.label, () => onMove(move.name), { "data-key": move.name }) : move.label),
    columns.map(({ figures, text, choice }) => html("td", {},
      choice === move.name && html("span", { role: "img", "aria-label": "its choice", title: "its choice" }, "✓ "),
      move.name in figures && text(figures[move.name])))));
  const agents = byAgent.map((own, agent) => html("th", { scope: "col", colspan: own.length, title: names[agent] }, agentTag(agent, names[agent])));
  const head = columns.length > 0 && html("thead", {},
    html("tr", {}, html("th", { scope: "col", rowspan: 2 }, "move"), agents),
    html("tr", { class: "meanings" }, columns.map(({ meaning }) => html("th", { scope: "col" }, meaning))));
  return [
    html("table", { class: "moves" }, head, html("tbody", {}, rows)),
    columns.some(({ meaning }) => meaning === PREFERENCE) &&
      html("p", { class: "aside" }, "Preference is how strongly an agent favours a move. It is not a chance of winning."),
  ];
}
