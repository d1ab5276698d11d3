// How far a session has got with closing.

export const phaseOpen = 0;
/** Delivering what was sent before the close. */
export const phaseDraining = 1;
/** The close frame goes with the next poll. */
export const phaseFarewell = 2;
/** Waiting for the peer's answer. */
export const phaseLingering = 3;
/** The session is over, and its connection can go. */
export const phaseDone = 4;
