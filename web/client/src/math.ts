export const { abs, max, min, trunc } = Math;

export const times = <T>(length: number, make: () => T): T[] => Array.from({ length }, make);
