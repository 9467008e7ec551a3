// The table's home in the browser. The game lives in Python, so a reload loses nothing.

const LOST = "The table's program has stopped. Start it again, and open the address that it prints.";
const token = encodeURIComponent(new URLSearchParams(location.search).get("token"));

const table = startTable(document.querySelector("main"), async message => {
  try {
    const { state, error } = await (await fetch(`/message?token=${token}`, { method: "POST", body: JSON.stringify(message) })).json();
    table.show(state);
    return error;
  } catch {
    return LOST;
  }
});

addEventListener("beforeprint", () => (document.querySelector(".rules").open = true));

for (let revision = "", isLost = false; ; ) {
  const answer = await fetch(`/state?token=${token}&after=${revision}`).then(response => response.json()).catch(() => null);
  if (isLost !== !answer) table.report((isLost = !answer) ? LOST : "");
  if (answer) {
    table.show(answer.state);
    revision = answer.state.revision;
    document.title = answer.state.title;
  } else {
    await new Promise(resolve => setTimeout(resolve, 2000));
  }
}
