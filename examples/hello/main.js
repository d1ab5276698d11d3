import { connect } from "/static/piggyback.js";

const session = await connect("/connect");
session.on("message", (m) => {
  const line = document.getElementById(m.delivery === "latest" ? "pointer" : "chat");
  line.textContent = `Player ${m.from}: ${new TextDecoder().decode(m.data)}`;
});
// A datagram at the next tick. A newer position replaces it if it is still unsent.
addEventListener("pointermove", (e) => session.send(`${e.x}, ${e.y}`, { delivery: "latest" }));
// Reliable. It rides with the next position, or leaves by itself after a second.
addEventListener("change", (e) => session.send(e.target.value, { priority: "low" }));
