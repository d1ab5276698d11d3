// Checks what the application passes in.

import type { Code, ConnectOptions, SendOptions, Transport } from "./api.js";
import { codes, deliveries, priorities } from "./names.js";
import { type Config, newConfig } from "./protocol/config.js";
import { type Bytes, empty, encodeText } from "./protocol/frame.js";
import { deliveryLatest } from "./protocol/item.js";
import type { Options } from "./protocol/send.js";

export interface Settings extends Config {
  transport: Transport | "auto";
  /** Infinite if the tick is manual. */
  tick: number;
  timeout: number;
  fallbackDelay: number;
}

export function expect(ok: unknown, name: string, wanted: string): asserts ok {
  if (!ok) throw new TypeError(`${name} must be ${wanted}`);
}

export function oneOf<T>(name: string, value: T, names: T[]): number {
  const index = names.indexOf(value);
  if (index < 0) expect(false, name, `one of ${names.join(", ")}, not ${value}`);
  return index;
}

export function whole(name: string, value: unknown, max = 2 ** 30): number {
  if (!Number.isInteger(value) || (value as number) < 0 || (value as number) > max) {
    expect(false, name, `a whole number from 0 to ${max}, not ${value}`);
  }
  return value as number;
}

export function checkToken(token: unknown): string | undefined {
  expect(typeof (token ?? "") === "string", "token", "a string");
  return (token ?? undefined) as string | undefined;
}

export function checkCode(code: Code): Code {
  return typeof code === "number" ? (codes[whole("code", code, 0xffff)] ?? code) : codes[oneOf("code", code, codes)];
}

export function connectSettings(options: ConnectOptions): Settings {
  const { token, params = {}, signal, transport = "auto", tick = 16, ...numbers } = options;
  const settings: Settings = {
    ...newConfig(numbers),
    transport,
    tick: tick === "manual" ? Infinity : tick,
    timeout: numbers.timeout || 10_000,
    fallbackDelay: numbers.fallbackDelay ?? 300,
  };
  oneOf("transport", transport, ["auto", "webtransport", "websocket"]);
  expect(typeof settings.tick === "number" && settings.tick >= 1, "tick", 'at least 1, or "manual"');
  for (const [name, value] of Object.entries(numbers)) {
    expect(name in settings, name, "an option of connect");
    whole(name, value ?? 0, name === "maxMessage" ? 2 ** 28 : 2 ** 30);
  }
  for (const [name, value] of Object.entries(params)) {
    expect(typeof (value ?? "") === "string", `params.${name}`, "a string");
  }
  return settings;
}

export function sendOptions(options: SendOptions): Options {
  const { priority = "high", delivery = "ordered", channel = 0, key = 0, remove, ttl = 0, receipt } = options;
  const o: Options = {
    rank: oneOf("priority", priority, priorities),
    delivery: oneOf("delivery", delivery, deliveries),
    channel: whole("channel", channel, 31),
    key: whole("key", key, 0xffffffff),
    remove: !!remove,
    ttl: Math.ceil(ttl),
    receipt,
  };
  expect(ttl >= 0, "ttl", "0 or more");
  expect(!remove || o.delivery === deliveryLatest, "delivery", "latest to remove a key");
  expect(!receipt || typeof receipt === "function", "receipt", "a function");
  return o;
}

/** Returns a copy of data, or nothing for a removal. */
export function payload(data: unknown, remove: boolean): Bytes {
  if (remove) return empty;
  if (typeof data === "string") return encodeText(data);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
  expect(data instanceof ArrayBuffer, "data", "a string, an ArrayBuffer or a typed array");
  return new Uint8Array(data.slice());
}
