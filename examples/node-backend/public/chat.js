import { connect } from "/static/piggyback.js";

const room = new URLSearchParams(location.search).get("room") || "lobby";
const { enter, say } = document.forms;
const [status, chat, online, lines, typing] = ["[role=status]", "section", "#online", "#lines", "#typing"].map((s) =>
  document.querySelector(s),
);
const typingKey = { delivery: "latest", channel: 1, key: 0 };
const gaps = {
  "backend-absent": "The backend is away, so lines are not delivered.",
  "backend-restored": "The backend is back. Lines sent meanwhile may be missing.",
  "to-backend": "Your last lines may not have arrived.",
  "from-backend": "Some lines may be missing.",
};

/** @param {{ name: string, text: string }} line */
function addLine({ name, text }) {
  const item = lines.appendChild(document.createElement("li"));
  item.appendChild(document.createElement("b")).textContent = `${name}: `;
  item.append(text);
  lines.scrollTop = lines.scrollHeight;
}

/** Runs one session, and resolves with why it ended. @param {string} name @returns {Promise<Error>} */
async function play(name) {
  const session = await connect("/connect", { params: { name, room } });
  status.textContent = `You are ${name}, in “${room}”.`;
  chat.hidden = false;
  say.line.focus();
  /** @type {{ name: string, peer: number }[]} */
  let players = [];
  /** @type {Set<number>} */
  const typists = new Set();

  session.on("message", ({ from, data, removed }) => {
    if (from) {
      // The gateway relayed it from a peer. Only the backend's messages have from 0.
      typists[removed ? "delete" : "add"](from);
    } else {
      const news = JSON.parse(new TextDecoder().decode(data));
      if (news.history) lines.replaceChildren();
      for (const line of news.history ?? (news.line ? [news.line] : [])) addLine(line);
      players = news.online ?? players;
    }
    online.textContent = `Online: ${players
      .map((p) => p.name)
      .sort()
      .join(", ")}`;
    typing.textContent = players.flatMap((p) => (typists.has(p.peer) ? `${p.name} is typing…` : [])).join(" ");
  });
  session.on("gap", ({ reason }) => {
    status.textContent = gaps[reason] ?? status.textContent;
  });

  say.oninput = () => session.send("", { ...typingKey, remove: !say.line.value });
  say.onsubmit = (event) => {
    event.preventDefault();
    session.send(say.line.value);
    say.reset();
    say.oninput();
  };
  return new Promise((resolve) => session.on("close", resolve));
}

enter.onsubmit = async (event) => {
  event.preventDefault();
  enter.hidden = true;
  status.textContent = "Connecting…";
  const why = await play(enter.player.value).catch((refusal) => refusal);
  status.textContent = `Not connected: ${why.reason || why.message}.`;
  [enter.hidden, chat.hidden] = [false, true];
};
