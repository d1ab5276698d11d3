// Checks what the application passes in.

import type { Code, ConnectOptions, SendOptions, Transport } from "./api.js";
import { codes, deliveries, priorities } from "./names.js";
import { type Config, newConfig } from "./protocol/config.js";
import { type Bytes, empty, encodeText } from "./protocol/frame.js";
import type { Options } from "./protocol/item.js";

export interface Settings extends Config {
  transport: Transport | "auto";
  /** Zero if the tick is manual. */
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

export function checkText(name: string, value: unknown): string | undefined {
  expect(typeof (value ?? "") === "string", name, "a string");
  return value as string | undefined;
}

export function checkCode(code: Code): Code {
  return typeof code === "number" ? (codes[whole("code", code, 0xffff)] ?? code) : codes[oneOf("code", code, codes)];
}

export function connectSettings(options: ConnectOptions): Settings {
  const { token, params = {}, signal, transport = "auto", tick = 16, ...numbers } = options;
  const settings: Settings = {
    ...newConfig(numbers),
    transport,
    tick: tick === "manual" ? 0 : tick,
    timeout: numbers.timeout || 10_000,
    fallbackDelay: numbers.fallbackDelay ?? 300,
  };
  oneOf("transport", transport, ["auto", "webtransport", "websocket"]);
  expect(tick === "manual" || (tick >= 1 && tick <= 60_000), "tick", 'from 1 to 60000, or "manual"');
  for (const [name, value] of Object.entries(numbers)) {
    expect(name in settings, name, "an option of connect");
    whole(name, value ?? 0, name === "maxMessage" ? 2 ** 28 : 2 ** 30);
  }
  for (const [name, value] of Object.entries(params)) checkText(`params.${name}`, value);
  return settings;
}

export function sendOptions(data: unknown, options: SendOptions = {}): Options {
  const { priority = "high", delivery = "ordered", channel = 0, key = 0, remove, ttl = 0, receipt } = options;
  expect(ttl >= 0, "ttl", "0 or more");
  expect(!remove || delivery === "latest", "delivery", "latest to remove a key");
  expect(!receipt || typeof receipt === "function", "receipt", "a function");
  return {
    data: remove ? empty : copy(data),
    rank: oneOf("priority", priority, priorities),
    delivery: oneOf("delivery", delivery, deliveries),
    channel: whole("channel", channel, 31),
    key: whole("key", key, 0xffffffff),
    removed: remove,
    receipt,
    ttl: +ttl,
  };
}

function copy(data: unknown): Bytes {
  if (typeof data === "string") return encodeText(data);
  const view = data instanceof ArrayBuffer ? new Uint8Array(data) : data;
  expect(ArrayBuffer.isView(view), "data", "a string or bytes");
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength).slice();
}
