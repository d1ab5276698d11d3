// The least backend: it answers heartbeats, and returns each message to its sender.
import { connect, headers } from "@nats-io/transport-node";

const nats = await connect({ servers: process.env.NATS_URL });
nats.subscribe("piggyback.v1.event.*.heartbeat", { callback: (_, msg) => msg.respond() });
nats.subscribe("piggyback.v1.event.*.message.*", {
  callback(_, msg) {
    const options = headers();
    for (const name of ["Priority", "Delivery", "Channel"]) options.set(name, msg.headers.get(name));
    nats.publish(`piggyback.v1.session.${msg.headers.get("Session")}.send`, msg.data, { headers: options });
  },
});
await nats.flush();
console.log(`The backend is on NATS at ${nats.getServer()}`);
