// The game's messages. wire.go is the server's side of this file, and gives the reason for each route.

import type { SendOptions } from "/static/piggyback.js";

export const mapSize = 4000;
export const maxView = 1280;
export const fullHealth = 4;

export const routes = {
  chat: { priority: "low", delivery: "ordered", channel: 0 },
  input: { delivery: "ordered", channel: 1 },
  control: { delivery: "ordered", channel: 2 },
} satisfies Record<string, SendOptions>;

export interface Point {
  x: number;
  y: number;
}

export interface Description {
  name: string;
  kind: "player" | "bot" | "drone";
}

export interface State extends Point {
  heading: number;
  health: number;
  armed: boolean;
}

export interface ChatLine {
  name: string;
  text: string;
}

export interface Score {
  name: string;
  points: number;
}

export interface Settings {
  policy: "exact" | "flag";
  bots: number;
}

export interface Notice {
  type: "welcome" | "death" | "refused";
  id: number;
  text: string;
}

const decoder = new TextDecoder();

export function parseJSON<T>(data: Uint8Array): T {
  return JSON.parse(decoder.decode(data));
}

export function parsePoint(data: Uint8Array): Point {
  return { x: (data[0] | (data[1] << 8)) / 8, y: (data[2] | (data[3] << 8)) / 8 };
}

/** Reads a value of package interest. Without a description, the one that came before still holds. */
export function parseEntity(data: Uint8Array): { description?: Description; state: State } {
  const start = data[0] ? 3 + (data[1] | (data[2] << 8)) : 1;
  const state = data.subarray(start);
  return {
    description: data[0] ? parseJSON<Description>(data.subarray(3, start)) : undefined,
    state: { ...parsePoint(state), heading: (state[4] / 128) * Math.PI, health: state[5], armed: state[6] > 0 },
  };
}

function aim(input: number, { x, y }: Point): Int8Array {
  const scale = 127 / (Math.hypot(x, y) || 1);
  return Int8Array.of(input, x * scale, y * scale);
}

export const moveInput = (direction: Point): Int8Array => aim(0, direction);
export const fireInput = (direction: Point): Int8Array => aim(1, direction);
export const viewInput = (size: Point): Int8Array => Int8Array.of(2, Math.ceil(size.x / 16), Math.ceil(size.y / 16));
